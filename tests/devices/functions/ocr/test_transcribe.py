"""The operation `transcribe`: plain text, hOCR and ALTO, of recognised and of digital text."""

import pymupdf
import pytest
from lxml import etree

from oakgall.devices.formats.pdf.page_contents import lacks_text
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


def test_text_separates_pages_with_a_form_feed(workbench, mixed):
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


def test_hocr_can_be_parsed_as_html(workbench):
    root = etree.HTML(transcript(workbench, scans.typeset(GERMAN).parent, "hocr").encode())
    assert [word.text for word in root.iterfind("body//span[@class='ocrx_word']")] == GERMAN.split()


def test_an_encrypted_pdf_is_refused(workbench):
    content = scan().tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    [result] = workbench.run("transcribe", [workbench.document("scan.pdf", content, media_type="application/pdf")])
    assert result.failure.code == "password-required"
    assert "'scan.pdf'" in result.failure.message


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


def with_mapping(text, mapping):
    """A digital page in an embedded font, whose ToUnicode map has only the given characters."""
    pdf, font = pymupdf.open(), pymupdf.Font("tiro")
    page = pdf.new_page(width=420, height=200)
    xref = page.insert_font("embedded", fontbuffer=font.buffer)
    page.insert_textbox((20, 20, 400, 180), text, fontname="embedded", fontsize=12)
    pairs = [f"<{font.has_glyph(ord(old)):04x}> <{new.encode('utf-16-be').hex()}>" for old, new in mapping.items()]
    cmap = f"1 begincodespacerange <0000> <ffff> endcodespacerange {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar"
    pdf.update_stream(int(pdf.xref_get_key(xref, "ToUnicode")[1].split()[0]), f"begincmap {cmap} endcmap".encode())
    return pymupdf.open(stream=pdf.tobytes())


def transcribed(workbench, pdf):
    [result] = workbench.run("transcribe", [scans.recognized(workbench, pdf)])
    return workbench.read(result).decode(), [finding.code for finding in result.findings]


def test_a_page_whose_font_garbles_its_text_is_read_from_its_picture_and_only_once(workbench):
    pdf = with_mapping(ENGLISH, {each: each for each in " 14"})
    assert lacks_text(pdf[0])
    text, codes = transcribed(workbench, pdf)
    assert (text.split(), codes) == (ENGLISH.split(), ["text-undecodable"])
    searchable = pymupdf.open(stream=scans.searchable(workbench, pdf))
    assert searchable[0].search_for("warehouse") and not lacks_text(searchable[0])
    assert searchable[0].get_pixmap().samples == pdf[0].get_pixmap().samples


def test_a_few_undecodable_characters_are_a_finding(workbench):
    text, codes = transcribed(workbench, with_mapping(ENGLISH, {each: each for each in ENGLISH if each != "4"}))
    assert (text.split(), codes) == (ENGLISH.replace("4", "\ufffd").split(), ["text-undecodable"])


def test_glyphs_that_stand_for_no_text_give_none(workbench):
    text, codes = transcribed(workbench, with_mapping("abc " * 30, {"a": "whole", "b": "", "c": "", " ": " "}))
    assert (text.split(), codes) == (["whole"] * 30, [])


def test_words_that_touch_and_run_in_opposite_directions_stay_apart(workbench):
    text, _ = transcribed(workbench, with_mapping("abxy", {"a": "ש", "b": "ם", "x": "o", "y": "k"}))
    assert [word for word in text.split() if word.isascii()] == ["ok"]


def test_no_space_comes_between_a_hebrew_word_and_its_comma(workbench):
    assert transcript(workbench, scans.typeset("<p dir=rtl>שלום, עולם</p>").parent).split()[0] == "שלום,"
