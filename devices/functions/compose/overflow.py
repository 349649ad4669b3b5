# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Measures the content that WeasyPrint has laid out beyond the right margin of its page.

WeasyPrint reports a rectangle, called an anchor, for each element that has an id. That gives the space between the
margins, and the widths of tables and pictures. It does not report where text ends, so that is read from the PDF.
"""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import pymupdf

from ...formats.html.page import POINTS_PER_PIXEL

_MEASURED = {"html", "table", "img", "svg", "object", "embed"}
_ID_PREFIX = "oakgall-measured-"
_TOLERANCE = 1.02


class OverflowMeter:
    def __init__(self, root: Element) -> None:
        """Gives an id to each element that is measured, and so must be called before the layout."""
        measured = [each for each in root.iter() if str(each.tag).rpartition("}")[2] in _MEASURED]
        for number, element in enumerate(measured):
            element.set("id", element.get("id") or f"{_ID_PREFIX}{number}")
        self._root_id = root.attrib["id"]
        self._ids = {each.attrib["id"] for each in measured if each is not root}

    def write_and_measure(self, rendered: Any, target: Path) -> float:
        """Writes the PDF. Returns the width, in points, of the widest content that overflows, or 0 if all fits."""
        anchors = [page.anchors for page in rendered.pages]
        write_pdf(rendered, target)
        widest = 0.0
        with pymupdf.open(target) as pdf:
            for page, rectangles, printed in zip(rendered.pages, anchors, pdf.pages(), strict=True):
                left, _, right, _ = rectangles.get(self._root_id, (0, 0, page.width, 0))
                texts = (box[2] for kind, box in printed.get_bboxlog() if kind == "fill-text")
                text_edge = max(texts, default=0) / POINTS_PER_PIXEL - page.bleed["left"]
                edge = max([text_edge, *(box[2] for name, box in rectangles.items() if name in self._ids)])
                right = min(max(right, page.width - left), page.width)  # A page may give <html> a width of its own.
                # Content may use the inner half of the margin.
                if edge > max((right + page.width) / 2, right * _TOLERANCE):
                    widest = max(widest, edge - left)
        return widest * POINTS_PER_PIXEL


def write_pdf(rendered: Any, target: Path, zoom: float = 1) -> None:
    """Writes the PDF without the ids that we have added, which would become named destinations in it."""
    for page in rendered.pages:
        page.anchors = {name: box for name, box in page.anchors.items() if not name.startswith(_ID_PREFIX)}
    rendered.write_pdf(target, zoom=zoom)
