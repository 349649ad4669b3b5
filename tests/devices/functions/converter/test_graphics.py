"""SmartArt, charts and vector pictures in office files."""

import base64
import struct

import pytest

from tests.devices.functions.converter import office_objects as made
from tests.devices.functions.converter.office_objects import saved_as
from tests.devices.functions.converter.samples import codes, converted, docx, flat_odf, needs_office, opened, text_of

pytestmark = needs_office


def with_graphic(folder, kind, graphic, parts):
    if kind == "word":
        return made.docx_with_graphic(docx("Host"), graphic, parts)
    if kind == "xl":
        return made.xlsx_with_graphic(saved_as(folder, made.sheet("Host"), "Calc MS Excel 2007 XML"), graphic, parts)
    host = saved_as(folder, made.slides(made.text_box(["Host"])), "Impress MS PowerPoint 2007 XML")
    return made.pptx_with_graphic(host, graphic, parts)


@pytest.mark.parametrize("kind", ["word", "xl", "ppt"])
def test_smartart_is_drawn_in_its_proportions(workbench, tmp_path, kind):
    result = converted(workbench, "a", with_graphic(tmp_path, kind, made.SMARTART, made.smartart_parts(kind, "Step")))
    assert "Step" in text_of(workbench, result) and codes(result) == []
    (square,) = [each["rect"] for each in opened(workbench, result)[0].get_drawings() if each["fill"] == (1, 0, 0)]
    assert (square.width, square.height) == pytest.approx((72, 72), abs=3)


def test_a_chart_that_cannot_be_drawn_is_named(workbench, tmp_path):
    newer = "http://schemas.microsoft.com/office/drawing/2014/chartex"
    graphic = f'<a:graphic><a:graphicData uri="{newer}"><chart xmlns="{newer}" r:id="r0"/></a:graphicData></a:graphic>'
    chart = f'<chartSpace xmlns="{newer}"><series layoutId="waterfall"/></chartSpace>'.encode()
    content = with_graphic(tmp_path, "xl", graphic, [("chartEx", "xl/charts/chartEx1.xml", chart)])
    (finding,) = converted(workbench, "a", content).findings
    assert finding.code == "object-not-drawn" and "waterfall" in finding.message


def metafile(text):
    """A Windows metafile with one line of text, and the width of each letter [MS-WMF]."""

    def record(function, body):
        return struct.pack("<IH", 3 + len(body) // 2, function) + body

    font = struct.pack("<5h8B32s", -100, 0, 0, 0, 400, *bytes(8), b"Liberation Sans")
    line = struct.pack("<4h", 100, 50, len(text), 0) + text.encode() + struct.pack("<h", 60) * len(text)
    records = record(0x20C, struct.pack("<2h", 400, 1000)) + record(0x2FB, font) + record(0x12D, bytes(2))
    records += record(0xA32, line) + record(0, b"")
    return struct.pack("<3HIHIH", 1, 9, 0x300, 9 + len(records) // 2, 1, 100, 0) + records


@pytest.mark.parametrize("export_filter", ["MS Word 97", "MS Word 2007 XML", "writer8"])
def test_a_picture_in_a_right_to_left_paragraph_is_readable(workbench, tmp_path, export_filter):
    style = """<office:automatic-styles><style:style style:name="r" style:family="paragraph">
        <style:paragraph-properties style:writing-mode="rl-tb"/></style:style></office:automatic-styles>"""
    data = f"<office:binary-data>{base64.b64encode(metafile('Objectives')).decode()}</office:binary-data>"
    frame = '<draw:frame text:anchor-type="as-char" svg:width="10cm" svg:height="4cm">'
    body = f'<text:p text:style-name="r">שלום{frame}<draw:image>{data}</draw:image></draw:frame></text:p>'
    result = converted(workbench, "a", saved_as(tmp_path, flat_odf("text", body, style), export_filter))
    assert "Objectives" in text_of(workbench, result).replace(" ", "") and codes(result) == []
