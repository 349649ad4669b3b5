"""Repairs and checks the charts of Word, Excel and PowerPoint files, which all three store in the same way."""

import re
from collections.abc import Iterator

from ....formats.office.markup import element_maker
from ....formats.office.package import Package
from ..office_file import OfficeFile
from .smartart import DRAWING, PARTS_WITH_GRAPHICS, parse_integer

_CHARTS = r"\w+/charts/chart\d+\.xml"
_CHART = element_maker("http://schemas.openxmlformats.org/drawingml/2006/chart")
_SYMBOLS = ("diamond", "square", "triangle", "circle", "star")
_ACCENT_COLOURS = 6
_SURFACE_CHART = re.compile(rb"<(?:\w+:)?surface(?:3D)?Chart\b")
_NEWER_CHART = b'uri="http://schemas.microsoft.com/office/drawing/2014/chartex"'
_KINDS = {"boxWhisker": "box and whisker", "clusteredColumn": "histogram", "paretoLine": "Pareto", "regionMap": "map"}
"""The other kinds have their usual names in the file: funnel, sunburst, treemap and waterfall."""


def colour_scatter_points(package: Package) -> None:
    """Gives the markers of a series without a line a colour. LibreOffice would take it from the invisible line."""
    for chart in package.names(_CHARTS):
        if b"scatterChart" not in (markup := package.read(chart)) or b"noFill" not in markup:
            continue
        root = package.xml(chart)
        for series in root.iterfind(".//{*}scatterChart/{*}ser"):
            properties, index = series.find("{*}spPr"), series.find("{*}idx")
            if properties is None or index is None or series.find("{*}marker") is not None:
                continue
            if properties.find("{*}ln/{*}noFill") is not None:
                number = parse_integer(index.get("val"))
                fill = DRAWING.solidFill(DRAWING.schemeClr(val=f"accent{number % _ACCENT_COLOURS + 1}"))
                symbol = _CHART.symbol(val=_SYMBOLS[number % len(_SYMBOLS)])
                properties.addnext(_CHART.marker(symbol, _CHART.size(val=7), _CHART.spPr(fill)))
                package.write(chart, root)


def check_charts(file: OfficeFile) -> None:
    if kinds := sorted(set(_undrawn_charts(file.package))):
        message = f"'{file.name}' has charts of a kind that LibreOffice cannot draw, so they are not on its pages"
        file.report("object-not-drawn", f"{message}: {', '.join(kinds)}.")
    if file.package.search(_CHARTS, _SURFACE_CHART):
        message = f"'{file.name}' has a surface chart, which LibreOffice draws as a column chart."
        file.report("object-not-drawn", message)


def _undrawn_charts(package: Package) -> Iterator[str]:
    """Yields the kinds of chart that came with Office 2016, unless the file has a picture for LibreOffice to show."""
    for host in package.names(PARTS_WITH_GRAPHICS) if package.names(r".*/chartEx\d*\.xml") else ():
        if _NEWER_CHART not in package.read(host):
            continue
        targets = package.related(host)
        for chart in package.xml(host).iterfind(".//{*}graphicData/{*}chart"):
            part = next((targets[value] for value in chart.values() if value in targets), "")
            choices = chart.iterancestors("{*}AlternateContent")
            if part and not any(each.find("{*}Fallback//{*}blip") is not None for each in choices):
                kinds = (series.get("layoutId", "") for series in package.xml(part).iter("{*}series"))
                yield from (_KINDS.get(kind, kind) for kind in kinds)
