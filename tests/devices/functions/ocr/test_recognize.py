"""The operation `recognize`, on many kinds of page image."""

import dataclasses
import io
import random

import numpy as np
import pikepdf
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageOps

from oakgall.devices.formats.words.page import PageWords, TextLine, Word, iter_words
from oakgall.devices.functions.ocr import FUNCTION, tessdata
from oakgall.devices.functions.ocr.fast import layout, pipeline, traineddata
from oakgall.devices.functions.ocr.quality import _has_illegible_line
from oakgall.model.limits import Limits
from tests.devices.functions.ocr import scans
from tests.devices.functions.ocr.scans import (
    ENGLISH,
    GERMAN,
    SIMPLIFIED,
    TRADITIONAL,
    likeness,
    picture,
    recognized,
    scan,
    transcript,
    words,
)
from tests.workbench import CORPUS, needs_corpus


def page_of(workbench, document, number=1):
    return PageWords.decode(workbench.store.path(document.annexes[f"page/{number}/words"].sha256).read_bytes())


def text_of(page):
    return "\n".join(line.text for block in page.blocks for line in block)


def fast_text(workbench, pdf, **params):
    page = page_of(workbench, recognized(workbench, pdf, **params))
    assert page.engine == "fast"
    return text_of(page)


@pytest.mark.parametrize(("engine", "used"), [("auto", "fast"), ("tesseract", "tesseract")])
@pytest.mark.parametrize(
    ("language", "text"),
    [("eng", ENGLISH), ("deu", GERMAN), ("chi_sim", SIMPLIFIED), ("chi_tra", TRADITIONAL)],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_languages(workbench, language, text, engine, used):
    result = recognized(workbench, scan(picture(text)), language=language, engine=engine)
    page = page_of(workbench, result)
    assert page.engine == used
    assert likeness(text_of(page), text) > 0.95
    assert 0.85 < result.facts["confidence"] <= 1
    assert (" " in text_of(page)) == (" " in text)


@pytest.mark.parametrize(("language", "other"), [("eng+deu", GERMAN), ("deu+eng", GERMAN), ("eng+chi_sim", SIMPLIFIED)])
def test_mixed_languages(workbench, language, other):
    text = fast_text(workbench, scan(picture(f"{ENGLISH} {other}")), language=language)
    assert likeness(text, f"{ENGLISH} {other}") > 0.97


def test_a_missing_language_names_its_package(workbench):
    [result] = workbench.run("recognize", [scans.document(workbench, scan())], language="eng+xyz_abc")
    assert result.failure.code == "missing-language"
    assert "tesseract-ocr-xyz-abc" in result.failure.remedy


def test_the_survey_lists_the_languages_of_a_named_folder(tmp_path):
    assert "tesseract-ocr-eng" in FUNCTION.survey({"tessdata": str(tmp_path)}).missing
    for name in "deu", "osd":
        (tmp_path / f"{name}.traineddata").symlink_to(tessdata.installed_models({})["deu"])
    assert FUNCTION.survey({"tessdata": str(tmp_path)}).languages == {"deu"}


@pytest.mark.parametrize("engine", ["auto", "tesseract"])
def test_a_damaged_model_is_a_system_failure(workbench, tmp_path, engine):
    (tmp_path / "eng.traineddata").write_text("<!DOCTYPE html><title>The page that offers the download</title>")
    workbench.settings["tessdata"] = str(tmp_path)
    [result] = workbench.run("recognize", [scans.document(workbench, scan())], engine=engine)
    assert (result.failure.code, result.failure.blame) == ("damaged-language", "system")


def test_tesseract_runs_a_model_that_the_fast_engine_cannot(workbench, tmp_path):
    (tmp_path / "eng_vert.traineddata").symlink_to(tessdata.installed_models({})["eng"])
    with pytest.raises(traineddata.UnsupportedModel):
        traineddata.read_model(tmp_path / "eng_vert.traineddata")
    workbench.settings["tessdata"] = str(tmp_path)
    page = page_of(workbench, recognized(workbench, scan(), language="eng_vert"))
    assert (page.engine, words(text_of(page))) == ("tesseract", words(ENGLISH))


def test_tesseract_takes_over_if_the_fast_engine_fails(workbench, monkeypatch, capsys):
    monkeypatch.setattr(pipeline, "analyse_layout", None)
    page = page_of(workbench, result := recognized(workbench, scan()))
    assert (page.engine, words(text_of(page))) == ("tesseract", words(ENGLISH))
    assert [(finding.code, finding.page) for finding in result.findings] == [("fast-ocr-failed", 1)]
    assert "TypeError: 'NoneType' object is not callable" in capsys.readouterr().err


def test_tesseract_takes_over_if_the_fast_engine_misses_lines(workbench, monkeypatch):
    def careless(ink, skew):
        found = layout.analyse_layout(ink, skew)
        return dataclasses.replace(found, blocks=[block[:1] for block in found.blocks])

    monkeypatch.setattr(pipeline, "analyse_layout", careless)
    page = page_of(workbench, recognized(workbench, scan()))
    assert (page.engine, words(text_of(page))) == ("tesseract", words(ENGLISH))


def test_a_drawing_does_not_swallow_the_text_beside_it(workbench):
    sheet = ImageOps.expand(picture(), (900, 0, 0, 0), fill=255)
    pen, chance = ImageDraw.Draw(sheet), random.Random(1)
    for x in range(20, 900, 9):
        y = 170 + chance.randrange(20)
        pen.line([(x, y + 130), (x + 20, y)], fill=0, width=2)
    assert set(words(fast_text(workbench, scan(sheet)))) >= set(words(ENGLISH))


def shaded(image):
    return Image.fromarray((np.asarray(image) * np.linspace(0.45, 1, image.width)).astype(np.uint8))


def speckled(image):
    pixels = np.array(image)
    pixels[np.random.default_rng(1).random(pixels.shape) < 0.004] = 0
    return Image.fromarray(pixels)


def partly_pale(image):
    pixels = np.array(image)
    pixels[270:] = 170 + pixels[270:] // 3
    return Image.fromarray(pixels)


def skewed(degrees):
    return lambda image: image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


@pytest.mark.parametrize(
    "spoil",
    [
        *map(skewed, (1.2, -4, 12, 183, 87)),
        ImageOps.invert,
        shaded,
        speckled,
        partly_pale,
        lambda image: image.point(lambda grey: 170 + grey // 4),
        lambda image: ImageOps.expand(image, 200, fill=20),
        lambda image: image.point(lambda grey: 255 * (grey > 128), "1"),
    ],
)
def test_degraded_images(workbench, spoil):
    assert words(fast_text(workbench, scan(spoil(picture())))) == words(ENGLISH)


@pytest.mark.parametrize(
    ("dpi", "claimed"),
    [((204, 98), None), ((100, 100), None), ((1200, 1200), None), ((300, 300), (72, 72)), ((300, 300), (2400, 2400))],
)
def test_odd_resolutions(workbench, dpi, claimed):
    image = picture(dpi=1200).resize((420 * dpi[0] // 72, 200 * dpi[1] // 72), Image.Resampling.BOX)
    assert likeness(fast_text(workbench, scan(image, dpi=claimed or dpi)), ENGLISH) > 0.96


@pytest.mark.parametrize(("mode", "format"), [("RGB", "JPEG"), ("CMYK", "JPEG"), ("L", "JPEG2000"), ("P", "PNG")])
def test_image_encodings(workbench, mode, format):
    assert words(fast_text(workbench, scan(picture().convert(mode), format=format))) == words(ENGLISH)


def test_text_that_is_only_in_a_mask(workbench):
    pdf = pymupdf.open()
    page = pdf.new_page(width=420, height=200)
    ink = Image.new("RGB", picture().size, "navy")
    page.insert_image(page.rect, stream=scans.encoded(ink, "JPEG"), mask=scans.encoded(ImageOps.invert(picture())))
    assert words(fast_text(workbench, pdf)) == words(ENGLISH)


def test_columns_are_read_one_after_the_other(workbench):
    shuffled = [" ".join(random.Random(seed).sample(words(ENGLISH), 30)) for seed in range(3)]
    sheet = Image.new("L", (2250, 1400), 255)
    sheet.paste(picture("<h1>Notes from the harbour office</h1>", width=540, height=80), (0, 0))
    for index, text in enumerate(shuffled):
        column = picture(f"<p style='text-align: justify'>{text}</p>", width=200, height=240)
        sheet.paste(column.crop((75, 75, 760, 1000)), (30 + 730 * index, 260))
    expected = ["Notes from the harbour office", *shuffled]
    assert words(fast_text(workbench, scan(sheet))) == words(" ".join(expected))


@pytest.mark.parametrize("border", ["1px solid black", "none"])
def test_a_table_is_read_row_by_row_with_its_white_on_black_head(workbench, border):
    rows = [
        ("Item", "Article", "Count", "Total"),
        *(
            (str(n), f"Barrel of {name}", str(n * 3), f"{n * 41}.50")
            for n, name in enumerate(("pepper", "salt", "herring", "flour"), 2)
        ),
    ]
    styles = ["background-color: black; color: white", *[""] * 4]
    cells = (
        "".join(f"<td style='border: {border}; padding: 4px 14px; {style}'>{cell}</td>" for cell in row)
        for row, style in zip(rows, styles, strict=True)
    )
    html = f"<table style='border-collapse: collapse'><tr>{'</tr><tr>'.join(cells)}</tr></table>"
    assert fast_text(workbench, scan(picture(html))).splitlines() == [" ".join(row) for row in rows]


@pytest.mark.parametrize("turn", [90, 270])
def test_a_line_up_the_margin(workbench, turn):
    sheet = ImageOps.expand(picture(), (200, 0, 0, 0), fill=255)
    sheet.paste(picture("Received on Monday", width=190, height=60).rotate(turn, expand=True), (0, 0))
    content = scans.searchable(workbench, scan(sheet))
    assert words(scans.mupdf_text(content)) == words(f"{ENGLISH} Received on Monday")


@pytest.mark.parametrize("text", ["Appendix", "7", "Total 1,250.00"])
def test_a_page_with_hardly_any_text(workbench, text):
    result = recognized(workbench, scan(picture(text)))
    assert (text_of(page_of(workbench, result)), result.findings) == (text, ())


def test_a_last_line_of_small_letters(workbench):
    assert fast_text(workbench, scan(picture(f"{ENGLISH}<br>cows"))).splitlines()[-1] == "cows"


def test_a_blurred_word_lowers_its_own_and_the_documents_confidence(workbench):
    image = picture().copy()
    left, top, right, bottom = (round(each * 300 / 72) for each in scans.typeset(ENGLISH).search_for("pepper")[0])
    image.paste(
        image.crop((left, top, right, bottom)).resize((14, 5)).resize((right - left, bottom - top)), (left, top)
    )
    clean, blotted = (recognized(workbench, scan(each)) for each in (picture(), image))
    worst = min(iter_words(page_of(workbench, blotted).blocks), key=lambda word: word.confidence)
    assert worst.confidence < 0.8
    assert left < (worst.box[0] + worst.box[2]) / 2 < right
    assert blotted.facts["confidence"] < clean.facts["confidence"]


@pytest.mark.parametrize("grain", [0, 6])
def test_a_blank_page_is_fine(workbench, grain):
    paper = np.random.default_rng(1).normal(235, grain, (1200, 900)).clip(0, 255).astype(np.uint8)
    result = recognized(workbench, scan(Image.fromarray(paper)))
    assert (page_of(workbench, result).blocks, result.findings, result.facts["confidence"]) == ([], (), 1)


RUSSIAN = "Начальник порта записывал каждое судно, которое приходило до полудня."
FRENCH = "Le capitaine avait noté chaque navire arrivé avant midi, mais personne ne savait pourquoi ils manquaient."


def codes(document):
    return [finding.code for finding in document.findings]


@pytest.mark.parametrize("text", [SIMPLIFIED, SIMPLIFIED[:3], RUSSIAN], ids=["Chinese", "three characters", "Russian"])
def test_a_page_in_another_script_is_reported_as_illegible(workbench, text):
    result = recognized(workbench, scan(picture(text)), language="eng")
    assert result.facts["confidence"] < 0.9
    assert codes(result) == ["page-illegible"]


@pytest.mark.parametrize("engine", ["auto", "tesseract"])
@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (f"{ENGLISH * 2}<br>{RUSSIAN}", "eng", ["page-illegible"]),
        (FRENCH, "eng", ["other-language"]),
        (GERMAN, "eng", ["other-language"]),
        (GERMAN, "eng+deu", []),
        ("Okonkwo Szabo Virtanen Nakagawa Oyelaran Kowalczyk Petrossian Achterberg Ferrandis", "eng", []),
        ("<br>".join(f"{name}@example.com" for name in ENGLISH.split()[:12]).lower(), "eng", []),
    ],
    ids=["one Russian line", "French", "German", "German expected", "names", "addresses"],
)
def test_another_language_is_a_finding_even_with_high_confidence(workbench, text, language, expected, engine):
    assert codes(recognized(workbench, scan(picture(text)), language=language, engine=engine)) == expected


def test_one_doubtful_word_is_not_an_illegible_line():
    heading, junk = (
        [[TextLine([Word(word, (0, 0, 9, 9), 0.5) for word in text.split()])]]
        for text in ("|Inhaltsverzeichnis", "HayanbHuk nopta 3anucbiBan")
    )
    assert (_has_illegible_line(heading), _has_illegible_line(junk)) == (False, True)


def test_the_grain_of_a_photograph_stays_out_of_the_lines_beside_it(workbench):
    sheet = ImageOps.expand(picture(), (0, 0, 700, 0), fill=0)
    pen, chance = ImageDraw.Draw(sheet), random.Random(4)
    for y in range(100, 340, 60):
        for x in 1850, 2150:
            pen.line([(x + chance.randrange(40), y + chance.randrange(40)) for _ in range(6)], fill=255, width=3)
    assert words(fast_text(workbench, scan(sheet))) == words(ENGLISH)


def damaged(format, damage):
    pdf = pikepdf.open(io.BytesIO(scan(picture(), picture(GERMAN), format=format).tobytes(deflate=True)))
    [image] = pdf.pages[1].Resources.XObject.values()
    image.write(damage(image.read_raw_bytes()), filter=image.Filter)
    pdf.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "JPEG2000"])
@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: bytes(len(data)), lambda data: b""])
def test_a_page_that_cannot_be_decoded_fails_its_document_by_name(workbench, format, damage):
    documents = [scans.document(workbench, content) for content in (damaged(format, damage), scan())]
    failed, good = workbench.run("recognize", documents)
    assert failed.failure.code == "page-failed"
    assert "Page 2 of 'scan.pdf'" in failed.failure.message
    assert good.failure is None


def test_half_an_image_is_a_finding(workbench):
    result = recognized(workbench, damaged("JPEG", lambda data: data[: len(data) // 2]))
    assert [(finding.code, finding.message[:6]) for finding in result.findings] == [("page-damaged", "Page 2")]


def test_an_image_past_the_limit_is_refused(workbench):
    workbench.limits = Limits(megapixels=1)
    [result] = workbench.run("recognize", [scans.document(workbench, scan())])
    assert result.failure.code == "limit-exceeded"


@needs_corpus
@pytest.mark.parametrize("name", ["jbig2", "rotated_skew"])
def test_real_scans(workbench, name):
    text = transcript(workbench, (CORPUS / "scans" / "odd" / f"{name}.pdf").read_bytes())
    assert likeness(text, (CORPUS / "scans" / "linn.gt.txt").read_text()) > 0.97


def test_the_edge_of_a_dark_band_is_not_read_as_a_stroke(workbench):
    band = "<div style='background-color: black; color: white; padding: 5px; font-family: sans-serif'>Item Price</div>"
    assert fast_text(workbench, scan(picture(band + ENGLISH))).splitlines()[0] == "Item Price"
