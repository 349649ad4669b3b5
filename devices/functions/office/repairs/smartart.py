"""Repairs SmartArt diagrams. LibreOffice 7 leaves out those of Excel, and stretches those of Word."""

import re

from lxml import etree

from ....formats.office.markup import RELATIONSHIPS_URI, element_maker, replace
from ....formats.office.package import Package

PARTS_WITH_GRAPHICS = r"(word|ppt/slides|xl/drawings)/[^/]+\.xml"
DRAWING = element_maker("http://schemas.openxmlformats.org/drawingml/2006/main", "a")
_SHEET = "http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"
_DIAGRAM = "http://schemas.microsoft.com/office/drawing/2008/diagram"
_EMBED = f"{{{RELATIONSHIPS_URI}}}embed"
_CELL_SIZE = {"col": 609_600, "row": 190_500}
"""Excel's default width of a column and height of a row, in EMU."""


def repair_smartart(package: Package) -> None:
    if not package.names(r"(word|xl)/diagrams/.*"):
        return
    for host in package.names(PARTS_WITH_GRAPHICS):
        if b"relIds" not in package.read(host):
            continue
        root, targets = package.xml(host), package.related(host)
        for diagram in root.findall(".//{*}relIds"):
            drawing = _drawing_of(diagram, targets, package)
            if (frame := next(diagram.iterancestors(f"{{{_SHEET}}}graphicFrame"), None)) is not None:
                if drawing:
                    _replace_with_shapes(frame, host, drawing, package)
                else:
                    _estimate_size(frame)
            elif drawing and (extent := diagram.find("../../../{*}extent")) is not None:
                if (first := (shapes := package.xml(drawing)).find("{*}spTree/{*}sp")) is not None:
                    first.addprevious(_backdrop(_DIAGRAM, *(parse_integer(extent.get(key)) for key in ("cx", "cy"))))
                package.write(drawing, shapes)
        package.write(host, root)


def _drawing_of(diagram: etree.Element, targets: dict[str, str], package: Package) -> str:
    """Returns the member with the shapes as Office laid them out. Early versions of Office 2007 wrote none."""
    data = next((targets.get(value, "") for key, value in diagram.items() if key.endswith("}dm")), "")
    link = package.xml(data).find(".//{*}dataModelExt") if data else None
    return targets.get(link.get("relId", ""), "") if link is not None else ""


def _replace_with_shapes(frame: etree.Element, host: str, drawing: str, package: Package) -> None:
    """Replaces a diagram with its shapes, whose markup is that of a sheet's own shapes in another namespace."""
    root = etree.fromstring(etree.tostring(package.xml(drawing)).replace(_DIAGRAM.encode(), _SHEET.encode()))
    if not (shapes := root.findall("{*}spTree/{*}sp")):
        return
    width, height = _frame_length(shapes, "x"), _frame_length(shapes, "y")
    # Only a frame inside a group states its own position. Otherwise the cells that it is anchored to decide.
    stated = [parse_integer(each.get(key)) for each in frame.iterfind("{*}xfrm/*") for key in each.attrib]
    x, y, cx, cy = stated if len(stated) == 4 and stated[2] else (0, 0, width, height)
    transform = DRAWING.xfrm(DRAWING.off(x=x, y=y), DRAWING.ext(cx=cx, cy=cy))
    transform.extend([DRAWING.chOff(x=0, y=0), DRAWING.chExt(cx=width, cy=height)])
    make = element_maker(_SHEET)
    identity = make.nvGrpSpPr(make.cNvPr(id=0, name="Diagram"), make.cNvGrpSpPr())
    replace(frame, [group := make.grpSp(identity, make.grpSpPr(transform), _backdrop(_SHEET, width, height), *shapes)])
    pictures = package.related(drawing, even_missing=True)
    for picture in group.iter("{*}blip"):
        if target := pictures.get(picture.get(_EMBED, "")):
            picture.set(_EMBED, package.relate(host, "image", target))


def _backdrop(namespace: str, width: int, height: int) -> etree.Element:
    """Returns an invisible shape of the frame's size, which keeps the other shapes in their proportions."""
    make = element_maker(namespace)
    transform = DRAWING.xfrm(DRAWING.off(x=0, y=0), DRAWING.ext(cx=width, cy=height))
    properties = make.spPr(transform, DRAWING.prstGeom(prst="rect"), DRAWING.noFill(), DRAWING.ln(DRAWING.noFill()))
    return make.sp(make.nvSpPr(make.cNvPr(id=0, name=""), make.cNvSpPr()), properties)


def _frame_length(shapes: list[etree.Element], axis: str) -> int:
    # Office centres the shapes in the frame, so the gap after the last is the same as that before the first.
    starts = [parse_integer(each.get(axis)) for shape in shapes for each in shape.iterfind("{*}spPr/{*}xfrm/{*}off")]
    lengths = [
        parse_integer(each.get(f"c{axis}")) for shape in shapes for each in shape.iterfind("{*}spPr/{*}xfrm/{*}ext")
    ]
    return max(0, min(starts, default=0)) + max(map(sum, zip(starts, lengths, strict=False)), default=0)


def _estimate_size(frame: etree.Element) -> None:
    """Sets a frame's size from its cells. Excel writes zero, but LibreOffice needs a size to lay the diagram out."""
    for extent in frame.iterfind("{*}xfrm/{*}ext[@cx='0']"):
        for length, cell in ("cx", "col"), ("cy", "row"):
            first, last = (parse_integer(frame.findtext(f"../{{*}}{end}/{{*}}{cell}")) for end in ("from", "to"))
            extent.set(length, str(max(1, last - first) * _CELL_SIZE[cell]))


def parse_integer(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,15}", text) else 0
