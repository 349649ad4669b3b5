import pymupdf
import pytest
from lxml import etree

from tests.devices.functions.ocr import scans
from tests.devices.functions.ocr.scans import ENGLISH, GERMAN, SIMPLIFIED, picture, scan, transcript, words


@pytest.fixture
def mixed():
    """A scan that lies on its side, then a digital page."""
    pdf = scan()
    pdf[0].set_rotation(90)
    pdf.insert_pdf(scans.typeset(f"{GERMAN} &lt;b&gt;&amp;").parent)
    return pdf


def place(pdf, number, text, word):
    return scans.place_of(word, text) * pdf[number].rotation_matrix * pymupdf.Matrix(300 / 72, 300 / 72)


def test_text_parts_pages_with_a_form_feed(workbench, mixed):
    first, second = transcript(workbench, mixed).split("\f")
    assert (words(first), second.split()) == (words(ENGLISH), [*GERMAN.split(), "<b>&"])


def test_hocr(workbench, mixed):
    root = etree.fromstring(transcript(workbench, mixed, "hocr").encode())
    first, second = root.iterfind(".//*[@class='ocr_page']")
    assert "".join(second.itertext()).split() == [*GERMAN.split(), "<b>&"]
    [word] = first.xpath(".//*[@class='ocrx_word'][. = 'warehouse']")
    box, confidence = (part.split()[1:] for part in word.get("title").split(";"))
    assert list(map(int, box)) == pytest.approx(list(place(mixed, 0, ENGLISH, "warehouse")), abs=16)
    assert 90 < int(*confidence) <= 100


def test_alto(workbench, mixed):
    root = etree.fromstring(transcript(workbench, mixed, "alto").encode())
    assert root.tag == "{http://www.loc.gov/standards/alto/ns-v4#}alto"
    strings = {string.get("CONTENT"): string for string in root.iterfind(".//{*}Page//{*}String")}
    assert "<b>&" in strings
    for number, text, word in (0, ENGLISH, "warehouse"), (1, GERMAN, "Schüler"):
        true = place(mixed, number, text, word)
        found = [int(strings[word].get(name)) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
        assert found == pytest.approx([true.x0, true.y0, true.width, true.height], abs=28)


def test_chinese_has_no_spaces_in_hocr(workbench):
    root = etree.fromstring(transcript(workbench, scan(picture(SIMPLIFIED)), "hocr", language="chi_sim").encode())
    assert "学习计算机系统" in "".join(root.itertext())


def test_a_sidecar_comes_beside_the_pdf(workbench):
    pdf, text = workbench.run("add-text", [scans.recognized(workbench, scan())], sidecar="text")
    assert [(each.name, each.media_type) for each in (pdf, text)] == [
        ("scan.pdf", "application/pdf"),
        ("scan.txt", "text/plain"),
    ]
    assert words(workbench.read(text).decode()) == words(ENGLISH)
