"""The SmartArt and the charts of Word, Excel and PowerPoint files, which all three store in the same way."""

import re
from collections.abc import Iterator

from lxml import etree

from ....model.document import Finding
from ...formats.office.package import Package

_HOSTS = r"(word|ppt/slides|xl/drawings)/[^/]+\.xml"
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"
_SHEET = "http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"
_DIAGRAM = "http://schemas.microsoft.com/office/drawing/2008/diagram"
_EMBED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"
_GROUP = f"""<grpSp xmlns="{_SHEET}" xmlns:a="{_DRAWING}">
<nvGrpSpPr><cNvPr id="0" name="Diagram"/><cNvGrpSpPr/></nvGrpSpPr>
<grpSpPr><a:xfrm><a:off x="%d" y="%d"/><a:ext cx="%d" cy="%d"/><a:chOff x="0" y="0"/><a:chExt cx="%d" cy="%d"/></a:xfrm>
</grpSpPr></grpSp>"""
_BACKDROP = f"""<sp xmlns="%s" xmlns:a="{_DRAWING}">
<nvSpPr><cNvPr id="0" name=""/><cNvSpPr/></nvSpPr>
<spPr><a:xfrm><a:off x="0" y="0"/><a:ext cx="%d" cy="%d"/></a:xfrm><a:prstGeom prst="rect"/><a:noFill/>
<a:ln><a:noFill/></a:ln></spPr></sp>"""
"""An invisible shape of the frame's size, which keeps the others in their proportions."""
_CELL_SIZE = {"col": 609_600, "row": 190_500}
"""Excel's default width of a column and height of a row, in EMU."""

_CHARTS = r"\w+/charts/chart\d+\.xml"
_MARKER = f"""<marker xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart" xmlns:a="{_DRAWING}">
<symbol val="%s"/><size val="7"/><spPr><a:solidFill><a:schemeClr val="accent%d"/></a:solidFill></spPr></marker>"""
_SYMBOLS = ("diamond", "square", "triangle", "circle", "star")
_ACCENT_COLOURS = 6
_SURFACE_CHART = re.compile(rb"<(?:\w+:)?surface(?:3D)?Chart\b")
_NEWER_CHART = b'uri="http://schemas.microsoft.com/office/drawing/2014/chartex"'
_CHART_KINDS = {
    "boxWhisker": "box and whisker",
    "clusteredColumn": "histogram",
    "paretoLine": "Pareto",
    "regionMap": "map",
}
"""The other kinds have their usual names in the file: funnel, sunburst, treemap and waterfall."""


def repair_smartart(package: Package) -> None:
    """LibreOffice 7 leaves out Excel's diagrams, and stretches Word's."""
    if not package.names(r"(word|xl)/diagrams/.*"):
        return
    for host in package.names(_HOSTS):
        if b"relIds" not in package.read(host):
            continue
        root, targets = package.xml(host), {each.id: each.target for each in package.relationships(host)}
        for diagram in root.findall(".//{*}relIds"):
            drawing = _drawing_of(diagram, targets, package)
            if (frame := next(diagram.iterancestors(f"{{{_SHEET}}}graphicFrame"), None)) is not None:
                if drawing:
                    _replace_with_shapes(frame, host, drawing, package)
                else:
                    _estimate_size(frame)
            elif drawing and (extent := diagram.find("../../../{*}extent")) is not None:
                package.write(drawing, _with_backdrop(package.xml(drawing), extent))
        package.write(host, root)


def _drawing_of(diagram: etree.Element, targets: dict[str, str], package: Package) -> str:
    """The member with the shapes as Office laid them out. Early versions of Office 2007 wrote none."""
    data = next((targets.get(value, "") for key, value in diagram.items() if key.endswith("}dm")), "")
    link = package.xml(data).find(".//{*}dataModelExt") if data in package else None
    drawing = targets.get(link.get("relId", ""), "") if link is not None else ""
    return drawing if drawing in package else ""


def _replace_with_shapes(frame: etree.Element, host: str, drawing: str, package: Package) -> None:
    """A diagram's shapes have the same markup as a sheet's own, in another namespace."""
    root = etree.fromstring(etree.tostring(package.xml(drawing)).replace(_DIAGRAM.encode(), _SHEET.encode()))
    shapes = root.findall("{*}spTree/{*}sp")
    if not shapes or (parent := frame.getparent()) is None:
        return
    width, height = _frame_length(shapes, "x"), _frame_length(shapes, "y")
    # Only a frame inside a group states its own place. Otherwise the cells that it is anchored to decide.
    place = [_number(each.get(key)) for each in frame.iterfind("{*}xfrm/*") for key in each.attrib]
    group = etree.fromstring(
        _GROUP % (*(place if len(place) == 4 and place[2] else (0, 0, width, height)), width, height)
    )
    group.extend([etree.fromstring(_BACKDROP % (_SHEET, width, height)), *shapes])
    parent.replace(frame, group)
    pictures = {each.id: each.target for each in package.relationships(drawing) if not each.external}
    for picture in group.iter("{*}blip"):
        if target := pictures.get(picture.get(_EMBED, "")):
            picture.set(_EMBED, package.relate(host, "image", target))


def _frame_length(shapes: list[etree.Element], axis: str) -> int:
    """Office centres the shapes in the frame, so the gap after the last is the same as that before the first."""
    starts = [_number(each.get(axis)) for shape in shapes for each in shape.iterfind("{*}spPr/{*}xfrm/{*}off")]
    lengths = [_number(each.get(f"c{axis}")) for shape in shapes for each in shape.iterfind("{*}spPr/{*}xfrm/{*}ext")]
    return max(0, min(starts, default=0)) + max(map(sum, zip(starts, lengths, strict=False)), default=0)


def _estimate_size(frame: etree.Element) -> None:
    """LibreOffice lays such a diagram out itself, but Excel writes a size of zero for its frame."""
    for extent in frame.iterfind("{*}xfrm/{*}ext[@cx='0']"):
        for length, cell in ("cx", "col"), ("cy", "row"):
            first, last = (_number(frame.findtext(f"../{{*}}{end}/{{*}}{cell}")) for end in ("from", "to"))
            extent.set(length, str(max(1, last - first) * _CELL_SIZE[cell]))


def _with_backdrop(drawing: etree.Element, extent: etree.Element) -> etree.Element:
    if (first := drawing.find("{*}spTree/{*}sp")) is not None:
        first.addprevious(
            etree.fromstring(_BACKDROP % (_DIAGRAM, _number(extent.get("cx")), _number(extent.get("cy"))))
        )
    return drawing


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,15}", text) else 0


def colour_scatter_points(package: Package) -> None:
    """LibreOffice takes the colour of automatic markers from their line, so without one they can hardly be seen."""
    for chart in package.names(_CHARTS):
        if b"scatterChart" not in (markup := package.read(chart)) or b"noFill" not in markup:
            continue
        root = package.xml(chart)
        for series in root.iterfind(".//{*}scatterChart/{*}ser"):
            properties, index = series.find("{*}spPr"), series.find("{*}idx")
            if properties is None or index is None or series.find("{*}marker") is not None:
                continue
            if properties.find("{*}ln/{*}noFill") is not None:
                number = _number(index.get("val"))
                marker = _MARKER % (_SYMBOLS[number % len(_SYMBOLS)], number % _ACCENT_COLOURS + 1)
                properties.addnext(etree.fromstring(marker))
                package.write(chart, root)


def check_charts(package: Package, name: str) -> Iterator[Finding]:
    if kinds := sorted(set(_undrawn_charts(package))):
        message = f"'{name}' has charts of a kind that LibreOffice cannot draw, so they are not on its pages"
        yield Finding("object-not-drawn", f"{message}: {', '.join(kinds)}.")
    if any(_SURFACE_CHART.search(package.read(chart)) for chart in package.names(_CHARTS)):
        yield Finding("object-not-drawn", f"'{name}' has a surface chart, which LibreOffice draws as a column chart.")


def _undrawn_charts(package: Package) -> Iterator[str]:
    """The kinds that came with Office 2016. Word and PowerPoint store a picture of each, which LibreOffice shows."""
    for host in package.names(_HOSTS) if package.names(r".*/chartEx\d*\.xml") else ():
        if _NEWER_CHART not in package.read(host):
            continue
        targets = {each.id: each.target for each in package.relationships(host)}
        for chart in package.xml(host).iterfind(".//{*}graphicData/{*}chart"):
            part = next((targets[value] for value in chart.values() if value in targets), "")
            choices = chart.iterancestors("{*}AlternateContent")
            has_picture = any(each.find("{*}Fallback//{*}blip") is not None for each in choices)
            if part in package and not has_picture:
                kinds = (series.get("layoutId", "") for series in package.xml(part).iter("{*}series"))
                yield from (_CHART_KINDS.get(kind, kind) for kind in kinds)
