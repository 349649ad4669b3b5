"""SmartArt, charts and vector pictures in office files."""

import base64

import pytest

from tests.samples import office_objects as made
from tests.samples.files import codes, converted, docx, flat_odf, image, needs_office, opened, text_of, zip_of
from tests.samples.office_objects import metafile, saved_as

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


def with_chart(folder, host, kind, series):
    """`series` has a gap for each list of three numbers."""
    numbers = "".join(f'<pt idx="{number}"><v>{number + 1}</v></pt>' for number in range(3))
    series = series.replace("{}", f'<numLit><ptCount val="3"/>{numbers}</numLit>')
    space = f"{made.DRAWING}/chart"
    chart = f"""<chartSpace xmlns="{space}" {made.NAMESPACES}><chart><plotArea><{kind}><varyColors val="0"/>
        <ser><idx val="0"/><order val="0"/>{series}</ser></{kind}></plotArea></chart></chartSpace>"""
    graphic = f"""<a:graphic><a:graphicData uri="{space}"><chart xmlns="{space}" {made.NAMESPACES} r:id="r0"/>
        </a:graphicData></a:graphic>"""
    return with_graphic(folder, host, graphic, [("chart", f"{host}/charts/chart1.xml", chart)])


def test_a_surface_chart_is_named(workbench, tmp_path):
    (finding,) = converted(workbench, "a", with_chart(tmp_path, "word", "surface3DChart", "<val>{}</val>")).findings
    assert finding.code == "object-not-drawn" and "surface chart" in finding.message


def test_the_points_of_a_scatter_chart_without_lines_can_be_seen(workbench, tmp_path):
    series = "<spPr><a:ln><a:noFill/></a:ln></spPr><xVal>{}</xVal><yVal>{}</yVal>"
    page = opened(workbench, converted(workbench, "a", with_chart(tmp_path, "ppt", "scatterChart", series)))[0]
    points = [each for each in page.get_drawings() if each["fill"] and 6 < each["rect"].width < 8]
    assert len(points) == 3 and all(sum(each["fill"]) < 2 for each in points)


def slide_with_picture(folder, export_filter, picture):
    data = f"<office:binary-data>{base64.b64encode(picture).decode()}</office:binary-data>"
    frame = f'<draw:frame svg:width="4cm" svg:height="4cm"><draw:image>{data}</draw:image></draw:frame>'
    return saved_as(folder, made.slides(frame), export_filter)


@pytest.mark.parametrize("export_filter", ["Impress MS PowerPoint 2007 XML", "impress8"])
def test_a_picture_is_either_drawn_or_named(workbench, tmp_path, export_filter):
    members = made.members_of(slide_with_picture(tmp_path, export_filter, image("PNG")))
    (name,) = [each for each in members if each.endswith(".png") and "Thumbnail" not in each]
    for kind in "PNG", "GIF", "AVIF", "JPEG2000":
        result = converted(workbench, "a", zip_of(members | {name: image(kind)}))
        assert codes(result) == [] and opened(workbench, result)[0].get_images()
    del members[name]
    for picture in {}, {name: b""}, {name: b"<html>Not found</html>"}, {name: image("PNG")[:2000]}:
        (finding,) = converted(workbench, "a", zip_of(members | picture)).findings
        assert finding.code == "object-not-drawn" and name.rpartition("/")[2] in finding.message


def test_a_damaged_picture_in_a_ppt_is_a_finding(workbench, tmp_path):
    streams = made.streams_of(slide_with_picture(tmp_path, "MS PowerPoint 97", metafile("Goals")))
    assert codes(converted(workbench, "a", made.ole_of(streams))) == []
    streams["Pictures"] = streams["Pictures"][:-40] + bytes(40)
    assert codes(converted(workbench, "a", made.ole_of(streams))) == ["object-not-drawn"]


@pytest.mark.parametrize("export_filter", ["MS Word 97", "MS Word 2007 XML", "writer8"])
def test_a_picture_in_a_right_to_left_paragraph_is_readable(workbench, tmp_path, export_filter):
    style = """<office:automatic-styles><style:style style:name="r" style:family="paragraph">
        <style:paragraph-properties style:writing-mode="rl-tb"/></style:style></office:automatic-styles>"""
    data = f"<office:binary-data>{base64.b64encode(metafile('Objectives')).decode()}</office:binary-data>"
    frame = '<draw:frame text:anchor-type="as-char" svg:width="10cm" svg:height="4cm">'
    body = f'<text:p text:style-name="r">שלום{frame}<draw:image>{data}</draw:image></draw:frame></text:p>'
    result = converted(workbench, "a", saved_as(tmp_path, flat_odf("text", body, style), export_filter))
    assert "Objectives" in text_of(workbench, result).replace(" ", "") and codes(result) == []
