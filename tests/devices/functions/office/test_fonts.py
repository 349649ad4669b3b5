import io
import subprocess

import pymupdf
import pypdfium2
import pytest
from PIL import Image

from oakgall.devices.formats.fonts import have_same_metrics
from tests.samples.files import codes, converted, docx, needs_office, text_of
from tests.samples.office_objects import saved_as, with_markup


@pytest.mark.parametrize(
    ("font", "substitute", "same"),
    [
        ("Arial", "BAAAAA+LiberationSans-Bold", True),
        ("Arial,BoldItalic", "Helvetica", True),
        ("TimesNewRomanPS-BoldMT", "NimbusRoman-Regular", True),
        ("Times#20New#20Roman", "Times-Roman", True),
        ("Courier New CYR", "Nimbus Mono PS", True),
        ("Calibri", "Carlito", True),
        ("Arial Narrow", "LiberationSansNarrow", True),
        ("Arial Narrow", "Liberation Sans", False),
        ("Arial-Black", "Helvetica-Bold", False),
        ("Calibri", "Helvetica", False),
        ("Verdana", "Tahoma", False),
    ],
)
def test_fonts_with_the_same_metrics_are_known_by_any_of_their_names(font, substitute, same):
    assert have_same_metrics(font, substitute) is same


def in_fonts(**texts):
    """A Word file with a paragraph in each font."""
    runs = (
        f'<w:p><w:r><w:rPr><w:rFonts w:ascii="{font}" w:hAnsi="{font}"/></w:rPr>'
        f'<w:t xml:space="preserve">{text}</w:t></w:r></w:p>'
        for font, text in ((font.replace("_", " "), text) for font, text in texts.items())
    )
    return with_markup(docx(font="Only Listed"), "word/document.xml", "</w:body>", "".join(runs))


@needs_office
@pytest.mark.parametrize("export_filter", ["MS Word 2007 XML", "MS Word 97", "Rich Text Format", "writer8"])
def test_only_a_substitute_that_changes_the_look_of_a_page_is_a_finding(workbench, tmp_path, export_filter):
    installed = dict.fromkeys(["Arial", "Calibri", "Cambria", "Times_New_Roman", "Courier_New"], "Words")
    installed["Absent_Spaces"] = "   "
    assert codes(converted(workbench, "a", saved_as(tmp_path, in_fonts(**installed), export_filter))) == []
    content = saved_as(tmp_path, in_fonts(**installed, Calibri_Light="Title"), export_filter)
    (finding,) = converted(workbench, "a", content).findings
    assert finding.code == "font-substituted" and finding.message.endswith("replaced: Calibri Light by Carlito.")


def drawn_by_mupdf(content):
    return pymupdf.open("pdf", content)[0].get_pixmap(dpi=144).pil_image()


def drawn_by_pdfium(content):
    return pypdfium2.PdfDocument(content)[0].render(scale=2).to_pil()


def drawn_by_poppler(content):
    picture = subprocess.run(["pdftoppm", "-r", "144", "-"], input=content, capture_output=True, check=True).stdout
    return Image.open(io.BytesIO(picture))


@needs_office
@pytest.mark.parametrize("draw", [drawn_by_mupdf, drawn_by_pdfium, drawn_by_poppler])
def test_emoji_are_drawn_in_colour_and_stay_text(workbench, draw):
    result = converted(workbench, "a", docx("Checked ✅", "Rejected ❌", font="Calibri"))
    assert (text_of(workbench, result), codes(result)) == ("Checked ✅ Rejected ❌", [])
    colours = draw(workbench.read(result)).convert("RGB").getcolors(1 << 20)
    assert sum(count for count, (red, green, _) in colours if green > red + 40) > 100
    assert sum(count for count, (red, green, _) in colours if red > green + 100) > 50


@needs_office
def test_a_character_that_no_font_has_is_named_wherever_it_stands(workbench):
    content = rb"{\rtf1{\header \u-9344?\u-8925?\par}Signs \u10003? \u937? \u233? \u1081?\u1083? \u8203? \u8195?}"
    (finding,) = converted(workbench, "a", content).findings
    assert finding.code == "glyph-missing" and finding.message.endswith(": U+F0123.")
