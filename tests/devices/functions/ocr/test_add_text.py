"""The operation `add-text` puts each word in the right position, and changes nothing else."""

import io
import re

import pikepdf
import pymupdf
import pypdfium2
import pytest
from msgspec.structs import replace
from pikepdf import Dictionary, Name
from PIL import Image

from oakgall.devices.formats.pdf.page_contents import lacks_text
from oakgall.devices.formats.words.page import PageWords, TextLine
from tests.devices.functions.ocr import scans
from tests.devices.functions.ocr.scans import (
    ENGLISH,
    READERS,
    SIMPLIFIED,
    mupdf_text,
    picture,
    recognized,
    scan,
    searchable,
    words,
)


def mupdf_place(content, word):
    [box] = pymupdf.open(stream=content)[0].search_for(word)
    return box


def poppler_place(content, word):
    found = re.search(f'xMin="(.*)" yMin="(.*)" xMax="(.*)" yMax="(.*)">{word}<', scans.poppler_text(content, "-bbox"))
    return pymupdf.Rect(*map(float, found.groups())) * pymupdf.open(stream=content)[0].derotation_matrix


def pdfium_place(content, word):
    page = pypdfium2.PdfDocument(content)[0]
    text, height = page.get_textpage(), page.get_mediabox()[3]
    start, count = text.search(word).get_next()
    lefts, bottoms, rights, tops = zip(*(text.get_charbox(start + index) for index in range(count)), strict=True)
    return pymupdf.Rect(min(lefts), height - max(tops), max(rights), height - min(bottoms))


def assert_lands(found, true, within=4):
    assert max(abs(a - b) for a, b in zip(found, true, strict=True)) < within, (found, true)


def true_place(text, word, degrees=0):
    """Returns a word's box on the page of an image that was rotated anticlockwise."""
    page, turn = scans.typeset(text), pymupdf.Matrix(-degrees)
    box = scans.place_of(word, text)
    corner = (page.rect * turn).top_left
    return box * turn * pymupdf.Matrix(1, 0, 0, 1, -corner.x, -corner.y)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_search_lands_on_the_word_whichever_way_the_page_is_turned(workbench, turn, rotate):
    pdf = scan(picture().rotate(turn, expand=True), format="JPEG" if (turn + rotate) % 180 else "PNG")
    pdf[0].set_rotation(rotate)
    content = searchable(workbench, pdf)
    assert pymupdf.open(stream=content)[0].rotation == rotate
    for read in READERS:
        assert sorted(words(read(content))) == sorted(words(ENGLISH))
    for place in mupdf_place, poppler_place, pdfium_place:
        assert_lands(place(content, "warehouse"), true_place(ENGLISH, "warehouse", turn))


@pytest.mark.parametrize("engine", ["auto", "tesseract"])
@pytest.mark.parametrize("degrees", [1, -5, 93])
def test_words_of_a_skewed_page_stay_whole_and_in_place(workbench, degrees, engine):
    image = picture().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    content = searchable(workbench, scan(image), engine=engine)
    for read in READERS:
        assert sorted(words(read(content))) == sorted(words(ENGLISH))
    assert_lands(mupdf_place(content, "warehouse"), true_place(ENGLISH, "warehouse", degrees), within=6)


def test_a_cropped_turned_page(workbench):
    pdf = scan()
    pdf[0].set_cropbox(pymupdf.Rect(10, 15, 415, 150))
    pdf[0].set_rotation(90)
    assert_lands(pdfium_place(searchable(workbench, pdf), "warehouse"), true_place(ENGLISH, "warehouse"))


@pytest.mark.parametrize("engine", ["auto", "tesseract"])
def test_chinese_has_no_spaces(workbench, engine):
    content = searchable(
        workbench, scan(picture(SIMPLIFIED).rotate(0.5, fillcolor=255)), language="chi_sim", engine=engine
    )
    for read in READERS:
        assert "我们今天在图书馆学习计算机系统的基本知识" in read(content)
    for place in mupdf_place, pdfium_place:
        assert_lands(place(content, "计算机"), true_place(SIMPLIFIED, "计算机"), within=4 if engine == "auto" else 12)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_rotate_turns_the_page_upright(workbench, turn):
    pdf = scan(picture().rotate(turn, expand=True))
    pdf[0].set_rotation(90)
    [result] = workbench.run("add-text", [recognized(workbench, pdf)], rotate=True)
    assert pymupdf.open(stream=workbench.read(result))[0].rotation == turn


def test_everything_but_the_text_is_unchanged(workbench):
    pdf = scan(picture(), picture(), format="JPEG")
    pdf.set_toc([[1, "Second", 2]])
    pdf.set_metadata({"title": "Harbour log", "author": "The master"})
    pdf.set_xml_metadata('<x:xmpmeta xmlns:x="adobe:ns:meta/"/>')
    pdf.embfile_add("note.txt", b"kept")
    pdf[0].insert_link({"kind": pymupdf.LINK_GOTO, "from": pymupdf.Rect(0, 0, 50, 50), "page": 1})
    field = pymupdf.Widget()
    field.field_type, field.field_name, field.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "clerk", "Ann"
    field.rect = pymupdf.Rect(20, 150, 120, 170)
    pdf[0].add_widget(field)
    before = pdf.tobytes(deflate=True)
    after = searchable(workbench, before)

    def parts(content):
        pdf = pymupdf.open(stream=content)
        page = pdf[0]
        return (
            (pdf.get_toc(), pdf.metadata, pdf.get_xml_metadata(), pdf.embfile_get("note.txt")),
            ([link["page"] for link in page.get_links()], [widget.field_value for widget in page.widgets()]),
            (pdf.xref_stream_raw(page.get_images()[0][0]), page.get_pixmap().samples),
        )

    assert parts(after) == parts(before)
    assert words(mupdf_text(after)) == [*words(ENGLISH), "Ann", *words(ENGLISH)]
    assert len(after) - len(before) < 3500


def test_a_page_with_text_is_left_alone(workbench):
    before = scans.typeset(ENGLISH).parent.tobytes()
    assert not lacks_text(scans.typeset(ENGLISH))
    assert searchable(workbench, before) == searchable(workbench, before, redo=True) == before


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_stamped_scan_is_read_and_its_stamp_is_not_doubled(workbench, format):
    pdf = scan(format=format)
    pdf[0].insert_text((20, 180), "Received by the customs office", fontsize=14)
    pdf[0].insert_text((100, 60), "COPY", fontsize=50, color=(1, 0, 0))
    assert lacks_text(pdf[0])
    expected = words(f"{ENGLISH} Received by the customs office COPY")
    assert words(mupdf_text(searchable(workbench, pdf))) == expected
    assert sorted(words(scans.transcript(workbench, pdf))) == sorted(expected)


def test_a_long_footer_does_not_keep_a_scan_from_being_read_but_a_body_of_text_does():
    page = scan()[0]
    page.insert_text((20, 185), f"{ENGLISH}\n" * 4, fontsize=3)
    assert lacks_text(page)
    page.insert_text((20, 120), f"{ENGLISH}\n" * 4, fontsize=3)
    assert not lacks_text(page)


def test_a_word_that_is_both_scanned_and_digital_comes_once(workbench):
    pdf = scan()
    box = true_place(ENGLISH, "warehouse")
    pdf[0].insert_text((box.x0, box.y1 - 3), "warehouse", fontsize=12)
    assert sorted(words(mupdf_text(searchable(workbench, pdf)))) == sorted(words(ENGLISH))


def invisible(page):
    page.insert_text((20, 30), "stale guess", render_mode=3)


def in_a_form(page):
    layer = pymupdf.open()
    invisible(layer.new_page(width=420, height=200))
    page.show_pdf_page(page.rect, layer)


def underneath(page):
    page.insert_text((60, 30), "stale guess\n" * 60, fontsize=2, overlay=False)


@pytest.mark.parametrize("old_layer", [invisible, in_a_form, underneath])
def test_only_redo_replaces_an_old_layer(workbench, old_layer):
    pdf = scan()
    old_layer(pdf[0])
    before = pdf.tobytes()
    assert searchable(workbench, before) == before
    assert words(mupdf_text(searchable(workbench, before, redo=True))) == words(ENGLISH)
    assert words(scans.transcript(workbench, before, redo=True)) == words(ENGLISH)


def test_redo_replaces_a_transparent_layer_and_keeps_a_stamp(workbench):
    pdf = scan()
    pdf[0].insert_text((20, 30), "stale guess", fill_opacity=0)
    pdf[0].insert_text((20, 180), "Paid")
    assert words(mupdf_text(searchable(workbench, pdf, redo=True))) == [*words(ENGLISH), "Paid"]


def test_redo_replaces_our_own_layer_and_keeps_a_stamp(workbench):
    pdf = scan()
    pdf[0].insert_text((20, 180), "Paid")
    twice = searchable(workbench, searchable(workbench, pdf), redo=True)
    assert words(mupdf_text(twice)) == [*words(ENGLISH), "Paid"]


def test_corrected_words_reach_the_layer(workbench):
    read = recognized(workbench, scan())
    page = PageWords.decode(workbench.store.path(read.annexes["page/1/words"].sha256).read_bytes())
    first = page.blocks[0][0].words[0]
    corrected = replace(page, blocks=[[TextLine([replace(first, text="Ærø)\\𠮷")])]])
    annex = {"page/1/words": workbench.store.put(corrected.encode())}
    [result] = workbench.run("add-text", [read.with_annexes(annex)])
    assert [read(workbench.read(result)).strip() for read in READERS] == ["Ærø)\\𠮷"] * 3


def signed(content):
    pdf = pikepdf.open(io.BytesIO(content))
    value = Dictionary(Type=Name.Sig, Filter=Name("/Adobe.PPKLite"), ByteRange=[0, 1, 2, 3], Contents=b"\0" * 8)
    widget = Dictionary(FT=Name.Sig, T="Seal", V=pdf.make_indirect(value), Subtype=Name.Widget, Rect=[0, 0, 0, 0])
    pdf.pages[0].Annots = [field := pdf.make_indirect(widget)]
    pdf.Root.AcroForm = Dictionary(Fields=[field], SigFlags=3)
    pdf.Root.Perms = Dictionary(DocMDP=field.V)
    pdf.save(file := io.BytesIO())
    return file.getvalue()


def test_the_result_of_a_signed_scan_is_marked_as_an_unsigned_copy(workbench):
    [copy] = workbench.run("add-text", [recognized(workbench, signed(scan().tobytes()))])
    assert (copy.name, copy.facts["signed"]) == ("scan.unsigned-copy.pdf", False)
    assert [finding.code for finding in copy.findings] == ["signature-removed"]
    pdf = pikepdf.open(io.BytesIO(workbench.read(copy)))
    assert not any(isinstance(each, Dictionary) and Name.ByteRange in each for each in pdf.objects)
    assert "not signed" in str(pdf.docinfo["/DerivedFrom"])


def test_a_signed_pdf_that_gains_no_text_stays_signed(workbench):
    before = signed(scan(Image.new("L", (400, 400), 255)).tobytes())
    assert searchable(workbench, before) == before
