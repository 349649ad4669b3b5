import subprocess

import pytest

from tests.samples.files import codes, converted, epub, opened, text_of, zip_of
from tests.samples.office_objects import members_of, with_replaced


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<span style="font-variant: small-caps">Joseph Conrad</span>', "Joseph Conrad"),
        ("مرحبا بالعالم", "مرحبا بالعالم"),
        ("नमस्ते", "नमस्ते"),
        ("Let 𝒦 smile 😀", "Let 𝒦 smile 😀"),
    ],
    ids=["small capitals", "joined letters", "conjuncts", "beyond 16 bits"],
)
def test_every_glyph_of_a_book_has_its_text(workbench, markup, text):
    result = converted(workbench, "a", epub(markup))
    read = subprocess.run(["pdftotext", "-", "-"], input=workbench.read(result), capture_output=True, check=True)
    assert text in read.stdout.decode()
    assert codes(result) == [] and not opened(workbench, result)[0].get_images()


WORDS = [f"Word{number}x" for number in range(30)]


@pytest.mark.parametrize(
    ("markup", "is_wider"),
    [
        (f"<pre>{' '.join(WORDS)}</pre>", False),
        ("".join(WORDS), False),
        (f"<table><tr>{''.join(f'<td>{word}</td>' for word in WORDS)}</tr></table>", True),
    ],
    ids=["code", "one long word", "table"],
)
def test_nothing_runs_off_the_page_of_a_book(workbench, markup, is_wider):
    result = converted(workbench, "a", epub(markup))
    assert (text_of(workbench, result).replace(" ", ""), codes(result)) == ("".join(WORDS), [])
    usual = opened(workbench, converted(workbench, "a", epub("Short")))[0].rect.width
    assert (opened(workbench, result)[0].rect.width > usual) is is_wider


@pytest.mark.parametrize(
    ("markup", "named"),
    [('<img src="lost.png"/>', "lost.png"), ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "equations")],
)
def test_what_cannot_be_drawn_in_a_book_is_named(workbench, markup, named):
    (finding,) = converted(workbench, "a", epub(f"See {markup}")).findings
    assert finding.code == "object-not-drawn" and named in finding.message


def test_a_missing_chapter_is_named_and_a_book_without_any_is_refused(workbench):
    book = with_replaced(epub("One"), "book.opf", "</manifest>", '<item id="d" href="two.xhtml"/></manifest>')
    book = with_replaced(book, "book.opf", "</spine>", '<itemref idref="d"/></spine>')
    (finding,) = converted(workbench, "a", book).findings
    assert finding.code == "text-missing" and "two.xhtml" in finding.message
    empty = {name: content for name, content in members_of(book).items() if name != "c.xhtml"}
    assert converted(workbench, "a", zip_of(empty)).failure.code == "damaged-file"
