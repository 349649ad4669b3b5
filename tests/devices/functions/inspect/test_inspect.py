import gzip

import pytest
from PIL import Image

from oakgall.model.limits import Limits
from tests.samples import files
from tests.samples.files import codes, converted, inspected, text_of

KINDS = {
    "application/pdf": (files.pdf("a"), ""),
    "image/png": (files.image("PNG"), "compose"),
    "image/svg+xml": (b'<?xml version="1.0"?>\n<!-- x --><svg xmlns="http://www.w3.org/2000/svg"/>', "compose"),
    "text/html": (b"<!DOCTYPE html>\n<title>a</title>", "compose"),
    "text/xml": ("<Order><a/></Order>".encode("utf-16"), "compose"),
    "text/csv": (b"a;b;c\n1;2;3\n4;5;6\n", "compose"),
    "text/plain": ("Note: one, two, three\n第二行".encode("gbk"), "compose"),
    "text/rtf": (rb"{\rtf1\ansi a}", "office"),
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": (files.docx("a"), "office"),
    "application/epub+zip": (files.epub("a"), "compose"),
    "application/zip": (files.zip_of({"word/document.xml": "a"}), "unpack"),
    "application/x-tar": (files.tar_of({"a.pdf": files.pdf("a")}), "unpack"),
    "application/gzip": (gzip.compress(b"a"), "unpack"),
    "message/rfc822": (b"X-Spam: no\n" + bytes(files.mail()), "unpack"),
    "application/vnd.ms-outlook": (files.outlook("a", "b"), "unpack"),
}


@pytest.mark.parametrize("media_type", KINDS)
def test_the_content_and_not_the_name_picks_the_route(workbench, media_type):
    content, route = KINDS[media_type]
    facts = inspected(workbench, "misnamed.jpg", content).facts
    assert (facts["media_type"], facts["route"]) == (media_type, route)


@pytest.mark.parametrize(
    "text", ["BM is short for bench mark.\n", "x", "\x1b[32mok\x1b[0m", "MZ 2024\nreport", "P1 is the first phase\n"]
)
def test_text_that_starts_like_another_format_is_text(workbench, text):
    assert inspected(workbench, "note", text.encode()).media_type == "text/plain"


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("README.MD", b"# Title\n\n- one", "text/markdown"),
        ("logo.markdown", b'<p align="center">Logo</p>\n\n# Title', "text/markdown"),
        ("notes.txt", b"# Title\n\n- one", "text/plain"),
        ("misnamed.md", files.pdf("a"), "application/pdf"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_its_name_makes_a_text_markdown(workbench, name, content, media_type):
    assert inspected(workbench, name, content).media_type == media_type


def test_the_facts_of_a_pdf(workbench):
    facts = inspected(workbench, "a", files.pdf("one", "", "three")).facts
    assert (facts["page_count"], facts["pages_without_text"], facts["signed"]) == (3, 1, False)
    assert inspected(workbench, "a", files.signed_pdf("one")).facts["signed"]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"", "empty-file", "is empty"),
        (files.pdf(*"abcdefgh")[:-700], "damaged-file", "cut short"),
        (b"%PDF-1.4\nnothing\n%%EOF", "damaged-file", "damaged PDF"),
        (files.image("JPEG")[:-300], "damaged-file", "damaged image"),
        (files.image("PNG")[:-300], "damaged-file", "damaged image"),
        (files.image("JPEG2000")[:-300], "damaged-file", "damaged image"),
        (files.image("TIFF", files.noise("1"), compression="group4")[:-100], "damaged-file", "damaged image"),
        (files.zip_of({"a.txt": "a"})[:-30], "damaged-file", "cut short"),
        (files.tar_of({"a.png": files.image("PNG")}, "gz")[:-900], "damaged-file", "damaged tar"),
        (files.outlook("a", "b")[:1000], "damaged-file", "damaged"),
        (files.pdf("a").replace(b"/Kids[4 0 R]", b"/Kids[2 0 R]"), "damaged-file", "page tree"),
        (b"From: a\nContent-Type: text/plain; name*=a; name*1=b\n\n", "damaged-file", "parameter twice"),
        (b'<svg xmlns="http://www.w3.org/2000/svg" width="2;cm"/>', "damaged-file", "damaged SVG"),
        (b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x44\xac\0\0", "unsupported-type", "audio/x-wav"),
        (bytes(5000), "unsupported-type", "application/octet-stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_an_error_that_names_what_it_is(workbench, content, code, words):
    failure = converted(workbench, "input", content).failure
    assert (failure.code, failure.blame) == (code, "input")
    assert words in failure.message


def test_a_pdf_with_a_broken_table_is_repaired_and_says_so(workbench):
    result = converted(workbench, "a.pdf", b"Sent by a gateway\n" + files.pdf("kept").replace(b"startxref", b"x"))
    assert (text_of(workbench, result), codes(result)) == ("kept", ["pdf-repaired"])


def test_an_encrypted_pdf_needs_its_password(workbench):
    content = files.locked_pdf("secret words", "pässword")
    assert converted(workbench, "a.pdf", content).failure.code == "password-required"
    wrong = converted(workbench, "a.pdf", content, password="guess").failure
    assert wrong.code == "wrong-password" and "guess" not in repr(wrong)
    result = converted(workbench, "a.pdf", content, password="pässword")
    assert (text_of(workbench, result), codes(result)) == ("secret words", ["encryption-removed"])


def test_limits_refuse_before_anything_is_decoded(workbench):
    workbench.limits = Limits(pages=2, megapixels=1)
    for name, content in {
        "pages": files.pdf("a", "b", "c"),
        "megapixels": files.image("PNG", Image.new("1", (2000, 2000)))[:200],
    }.items():
        assert f"limit '{name}'" in inspected(workbench, "big", content).failure.message


@pytest.mark.parametrize(
    ("pages", "expected"),
    [("", [(1, 5)]), ("2", [(2, 2)]), (" 4- , 1–2;last", [(4, 5), (1, 2), (5, 5)]), ("3-99", [(3, 5)])],
)
def test_select_narrows_a_pdf(workbench, pages, expected):
    chosen = workbench.run("select", [workbench.document("a.pdf", files.pdf(*"abcde"))], pages=pages)
    assert [each.pages for each in chosen] == expected


@pytest.mark.parametrize(("pages", "code"), [("3", "no-such-page"), ("0", "no-such-page"), ("2-1", "bad-parameter")])
def test_select_refuses_pages_that_are_not_there(workbench, pages, code):
    (result,) = workbench.run("select", [workbench.document("a.pdf", files.pdf("a", "b"))], pages=pages)
    assert result.failure.code == code
