import io

import pikepdf
import pymupdf
import pytest
from msgspec.structs import replace

from oakgall.devices.formats.pdf.saving import save_verified
from oakgall.model.failure import Fault
from tests.samples import files
from tests.samples.files import codes, inspected, opened, pdf, text_of


def exported(workbench, inputs, **params):
    return workbench.run("export", [inspected(workbench, name, content) for name, content in inputs.items()], **params)


def test_one_pdf_with_nothing_to_do_keeps_its_bytes(workbench):
    content = files.signed_pdf("a")
    assert workbench.read(*exported(workbench, {"a.pdf": content})) == content


def test_merging_keeps_bookmarks_links_forms_and_attachments(workbench):
    def furnish(made):
        made.set_toc([[1, "Start", 1], [2, "End", 2]])
        made[0].insert_link({"kind": pymupdf.LINK_GOTO, "page": 1, "from": pymupdf.Rect(0, 0, 9, 9)})
        made.embfile_add("data.txt", b"data")

    book, form = pdf("b", "c", edit=furnish), files.form_pdf("Alice")
    (result,) = exported(workbench, {"form.pdf": form, "book.pdf": book, "book.PDF": book, "again.pdf": form})
    merged = opened(workbench, result)
    assert text_of(workbench, result) == "Form Alice b c b c Form Alice"
    assert merged.get_toc() == [
        [1, "form", 1],
        *([1, "book", 2], [2, "Start", 2], [3, "End", 3]),
        *([1, "book", 4], [2, "Start", 4], [3, "End", 5]),
        [1, "again", 6],
    ]
    assert [merged[number].get_links()[0]["page"] for number in (1, 3)] == [2, 4]
    assert len({field.field_name for page in merged for field in page.widgets()}) == 2
    assert {merged.embfile_get(name) for name in merged.embfile_names()} == {b"data"}


def test_pages_count_through_all_inputs_and_split_cuts_the_result(workbench):
    results = exported(workbench, {"a.pdf": pdf("1", "2", "3"), "b.pdf": pdf("4", "5")}, pages="last,1,3-4,1", split=2)
    expected = {"a-1.pdf": "5 1", "a-2.pdf": "3 4", "a-3.pdf": "1"}
    assert {each.name: text_of(workbench, each) for each in results} == expected


def test_a_document_that_is_a_range_gives_only_its_pages(workbench):
    document = replace(inspected(workbench, "a.pdf", pdf("1", "2", "3")), pages=(2, 3))
    assert text_of(workbench, *workbench.run("export", [document])) == "2 3"


def test_pages_that_are_left_out_leave_nothing_behind(workbench):
    def share(source):
        source.pages[0].Resources = source.pages[1].Resources
        source.pages[0].Annots = [{"/Subtype": pikepdf.Name.Link, "/Dest": [source.pages[1].obj, pikepdf.Name.Fit]}]

    photo = files.image("JPEG")
    content = files.edited(pdf("1", "2", edit=lambda made: made[1].insert_image((0, 0, 9, 9), stream=photo)), share)
    assert photo in content and photo not in workbench.read(*exported(workbench, {"a.pdf": content}, pages="1"))


def test_metadata(workbench):
    given = {"title": "Größe <&> 报告", "author": "Ann", "subject": "Tests", "keywords": "a, b"}
    (result,) = exported(workbench, {"a.pdf": pdf("a")}, **given)
    assert opened(workbench, result).metadata.items() >= given.items()


def test_a_changed_copy_is_not_passed_off_as_signed(workbench):
    (result,) = exported(workbench, {"a.pdf": files.signed_pdf("a"), "b.pdf": pdf("b")})
    assert codes(result) == ["signature-removed"]
    assert not inspected(workbench, "a.pdf", workbench.read(result)).facts["signed"]


def test_what_the_inputs_share_is_stored_once(workbench):
    logo = files.image("JPEG")
    letters = {name: pdf(name, edit=lambda made: made[0].insert_image((0, 0, 9, 9), stream=logo)) for name in "abc"}
    (result,) = exported(workbench, letters)
    assert workbench.read(result).count(logo) == 1
    assert [len(page.get_image_info()) for page in opened(workbench, result)] == [1, 1, 1]


@pytest.mark.parametrize(("written", "code"), [(["a"], "pages-lost"), (["a", "other"], "text-lost")])
def test_a_result_that_differs_from_what_went_in_is_refused(tmp_path, monkeypatch, written, code):
    source = pikepdf.open(io.BytesIO(pdf("a", "b")))
    monkeypatch.setattr(pikepdf.Pdf, "save", lambda self, target, **settings: target.write_bytes(pdf(*written)))
    with pytest.raises(Fault) as raised:
        save_verified(source, tmp_path / "out.pdf", "a.pdf")
    assert raised.value.failure.code == code


def test_merging_bare_pdfs_keeps_links_between_their_pages(workbench):
    link = {"kind": pymupdf.LINK_GOTO, "page": 1, "from": pymupdf.Rect(0, 0, 9, 9)}
    content = pdf("a", "b", edit=lambda made: made[0].insert_link(link))
    (result,) = exported(workbench, {"one.pdf": content, "two.pdf": content})
    assert (text_of(workbench, result), result.facts["page_count"]) == ("a b a b", 4)
    assert [opened(workbench, result)[number].get_links()[0]["page"] for number in (0, 2)] == [1, 3]


@pytest.mark.parametrize("split", [1, 2])
def test_attachments_go_only_into_the_first_file_of_a_split(workbench, split):
    content = pdf("a", "b", edit=lambda made: made.embfile_add("data.txt", b"data"))
    first, *others = exported(workbench, {"a.pdf": content}, pages="1-2,1", split=split)
    assert opened(workbench, first).embfile_names() == ["data.txt"]
    assert [opened(workbench, each).embfile_count() for each in others] == [0] * (3 - split)


def test_two_page_ranges_of_one_file_bring_its_attachments_once(workbench):
    content = pdf("a", "b", "c", edit=lambda made: made.embfile_add("data.txt", b"data"))
    ranges = inspected(workbench, "a.pdf", content).page_ranges([range(1, 2), range(3, 4)])
    assert opened(workbench, *workbench.run("export", list(ranges))).embfile_names() == ["data.txt"]
