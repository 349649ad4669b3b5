"""What a PDF holds beside its pages must survive merging: tags, an e-invoice's label, and a form's data."""

import io

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name

from oakgall.model.failure import Fault
from tests.samples import files, pdfs
from tests.samples.files import codes, converted, pdf


def merged(workbench, *contents, **params):
    sources = [converted(workbench, f"{number}.pdf", content) for number, content in enumerate(contents, 1)]
    (result,) = workbench.run("export", sources, **params)
    return result, pikepdf.open(io.BytesIO(workbench.read(result)))


def kids(element):
    found = element.get("/K", Array())
    return list(found) if isinstance(found, Array) else [found]


def outline(document):
    """Each element's type with the page of its content. Also checks that the content points back at the element."""
    parents = pikepdf.NumberTree(document.Root.StructTreeRoot.ParentTree)

    def walk(element):
        for kid in kids(element):
            if kid.get("/Type") == Name.MCR:
                assert parents[kid.Pg.StructParents][kid.MCID].objgen == element.objgen
            elif kid.get("/Type") == Name.OBJR:
                assert parents[kid.Obj.StructParent].objgen == element.objgen
                assert kid.Obj.objgen in [each.objgen for each in kid.Pg.Annots]
            else:
                assert kid.P.objgen == element.objgen
                yield from walk(kid)
                continue
            yield str(element.S), str(element.get("/T", "")), pikepdf.Page(kid.Pg).index + 1

    return list(walk(document.Root.StructTreeRoot))


def headings(document):
    return [(title, page) for kind, title, page in outline(document) if kind == "/H1"]


@pytest.mark.parametrize("format", ["pdf", "pdfa-2b"])
def test_tags_survive_merging_and_a_page_without_them_is_not_skipped(workbench, format):
    sources = pdfs.tagged("One", "Two"), pdf("Untagged"), pdfs.tagged("Three")
    result, document = merged(workbench, *sources, format=format)
    assert codes(result) == []
    assert headings(document) == [("One", 1), ("Two", 2), ("Three", 4)]
    assert ("/Div", "", 3) in outline(document)
    assert {page for kind, _, page in outline(document) if kind == "/Link"} == {1, 2, 4}
    assert document.Root.MarkInfo.Marked


def test_tags_follow_the_pages_that_are_chosen_and_leave_nothing_of_the_others(workbench):
    _, document = merged(workbench, pdfs.tagged("One", "Two", "Three"), pages="3,1")
    assert headings(document) == [("Three", 1), ("One", 2)]
    assert not any(each.get("/T") == "Two" for each in document.objects if isinstance(each, pikepdf.Dictionary))


def test_a_cell_still_names_its_own_table_s_header(workbench):
    _, document = merged(workbench, pdfs.tagged("One"), pdfs.tagged("Two"))
    identified = pikepdf.NameTree(document.Root.StructTreeRoot.IDTree)
    cells = [each for each in document.objects if isinstance(each, pikepdf.Dictionary) and each.get("/S") == Name.TD]
    assert len(cells) == 4  # The empty ones too.
    for cell in cells:
        (header,) = (identified[str(id)] for attributes in cell.A for id in attributes.get("/Headers", ()))
        assert header.P.P.P.objgen == cell.P.P.P.objgen


@pytest.mark.parametrize("format", ["pdf", "pdfa-3b"])
def test_an_e_invoice_keeps_its_label_and_its_xml_s_name_among_other_pages(workbench, format):
    cover = pdf("Cover", edit=lambda made: made.embfile_add("factur-x.xml", b"<other/>"))
    result, document = merged(workbench, cover, pdfs.invoice(), format=format)
    assert codes(result) == []
    assert b"<fx:DocumentFileName>factur-x.xml<" in document.Root.Metadata.read_bytes()
    assert (b"pdfaid:part" in document.Root.Metadata.read_bytes()) == (format != "pdf")
    assert document.attachments["factur-x.xml"].get_file().read_bytes() == b"<a/>"
    assert (str(document.Root.AF[0].UF), document.Root.AF[0].EF.F.read_bytes()) == ("factur-x.xml", b"<a/>")


def test_two_e_invoices_in_one_result_are_both_attached_and_reported(workbench):
    result, document = merged(workbench, pdfs.invoice(b"<first/>"), pdfs.invoice(b"<second/>"))
    assert codes(result) == ["several-e-invoices"]
    attached = {file.filename: file.get_file().read_bytes() for file in document.attachments.values()}
    assert attached == {"factur-x.xml": b"<first/>", "factur-x (2).xml": b"<second/>"}


def bound(workbench, *attachments, **params):
    mail = files.inspected(workbench, "order.eml", files.mail(attachments=attachments).as_bytes())
    parts = [each for part in workbench.run("unpack", [mail], **params) for each in files.routed(workbench, part)]
    return workbench.run("bind", parts)[0]


def test_an_e_invoice_in_a_mail_keeps_its_label_for_as_long_as_it_keeps_its_xml(workbench):
    whole = bound(workbench, ("invoice.pdf", pdfs.invoice()))
    (result,) = workbench.run("export", [whole], format="pdfa-3b")
    assert "<fx:DocumentFileName>" in files.opened(workbench, result).get_xml_metadata()
    (result,) = workbench.run("export", [whole], format="pdfa-2b")
    assert codes(result) == ["attachments-removed"]
    assert "fx:" not in files.opened(workbench, result).get_xml_metadata()


def test_a_dynamic_form_in_a_mail_keeps_its_data(workbench):
    (result,) = workbench.run("export", [bound(workbench, ("claim.pdf", pdfs.xfa_form(True)))], format="pdfa-3b")
    assert codes(result) == ["xfa-form", "xfa-removed"]
    assert "Claimant: Zoë Quill" in files.text_of(workbench, result)
    assert files.opened(workbench, result).embfile_get("xfa-form.xml") == pdfs.XFA.encode()


def test_pdfa_2_drops_a_file_within_a_mail_s_pdf_only_if_that_file_has_pages(workbench):
    holder = "cover.pdf", pdf("Cover", edit=lambda made: made.embfile_add("terms.txt", b"Net 30 days"))
    with pytest.raises(Fault, match=r"terms\.txt"):
        workbench.run("export", [bound(workbench, holder, embedded="keep")], format="pdfa-2b")
    (result,) = workbench.run("export", [bound(workbench, holder, embedded="convert")], format="pdfa-2b")
    assert codes(result) == ["attachments-removed"]
    assert "Net 30 days" in files.text_of(workbench, result)


def test_a_page_tree_that_lists_an_empty_branch_twice_is_repaired(workbench):
    def add_branches(made):
        branch, tree = made.get_new_xref(), int(made.xref_get_key(made.pdf_catalog(), "Pages")[1].split()[0])
        made.update_object(branch, f"<</Type/Pages/Count 0/Kids[]/Parent {tree} 0 R>>")
        made.xref_set_key(tree, "Kids", f"[{made[0].xref} 0 R {branch} 0 R {branch} 0 R]")

    result, _ = merged(workbench, pdf("Left over", edit=add_branches), format="pdfa-2b")
    assert (codes(result), files.text_of(workbench, result)) == (["pdf-repaired"], "Left over")


def test_a_form_merges_although_its_list_of_annotations_has_a_gap(workbench):
    form = files.edited(files.form_pdf("Alice"), lambda source: source.pages[0].Annots.append(None))
    _, result = merged(workbench, form, form, form)
    fields = [page.Annots[0].Parent for page in result.pages]
    assert [str(field.T) for field in fields] == ["name", "name+1", "name+2"]
    assert [field.objgen for field in result.Root.AcroForm.Fields] == [field.objgen for field in fields]


LINKS = {
    "name in an unsorted tree": {"Dest": "a"},
    "name that is not UTF-8": {"Dest": pikepdf.Object.parse(b"/Gr#F6sse")},
    "index of a page": {"Dest": [1, Name.Fit]},
    "action with a malformed type": {"A": Dictionary(S=Dictionary(), D="a")},
}


@pytest.mark.parametrize("kind", LINKS)
def test_a_link_and_a_bookmark_lead_to_the_page_of_their_own_source(workbench, kind):
    def link(source):
        def target():
            return pikepdf.Object.parse(Dictionary(**LINKS[kind]).unparse())

        second = [source.pages[1].obj, Name.Fit]
        source.Root.Names = Dictionary(Dests=Dictionary(Names=["z", second, "y", second, "a", second]))
        source.Root.Dests = Dictionary()
        source.Root.Dests[pikepdf.Object.parse(b"/Gr#F6sse")] = second
        annotation, bookmark = source.make_indirect(target()), source.make_indirect(target())
        annotation.Subtype, annotation.Rect, bookmark.Title = Name.Link, [0, 0, 9, 9], "Second"
        source.pages[0].Annots, source.Root.Outlines = [annotation], Dictionary(First=bookmark, Last=bookmark)

    content = files.edited(pdf("a", "b"), link)
    result = files.opened(workbench, merged(workbench, content, content)[0])
    assert [result[number].get_links()[0]["page"] for number in (0, 2)] == [1, 3]
    assert [page for _, title, page in result.get_toc() if title == "Second"] == [2, 4]
