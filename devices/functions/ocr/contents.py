"""What a page holds already: whether it needs reading, and the text that it has."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import math
from itertools import groupby
from typing import Any

import pymupdf
from pymupdf import mupdf

from .page import Block, Box, Line, Word

_SCAN = 0.4
"""The share of a page that images must cover to be taken for a scan, although there is text beside them."""
_STAMP = 500
"""The most characters that a stamp, a header and a footer have between them."""


class Contents:
    """A page's drawing operations, sorted by what they mean for recognition."""

    def __init__(self, page: pymupdf.Page) -> None:
        self._page = page
        self.drawn = [(kind, pymupdf.Rect(box)) for kind, box in page.get_bboxlog()]
        area = page.rect * page.derotation_matrix
        images = [(order, box & area) for order, (kind, box) in enumerate(self.drawn) if kind.startswith("fill-im")]
        self.is_scan = sum(box.get_area() for _, box in images) >= _SCAN * area.get_area()
        self.has_text = any(kind.endswith("-text") for kind, _ in self.drawn)
        self._covers = [(order, box) for order, box in images if box.get_area() >= 0.9 * area.get_area()]

    def needs_reading(self, redo: bool = False) -> bool:
        if not self.has_text:
            return True
        if not self.is_scan and not redo:
            return not self._page.get_text().strip()
        shown, hidden = self._count_characters()
        if hidden:
            return redo
        return shown <= (_STAMP if self.is_scan else 0)

    def _count_characters(self) -> tuple[int, int]:
        """How many can be seen, and how many belong to an OCR layer: invisible, or underneath the scan."""
        buried_until = max((order for order, _ in self._covers), default=-1)
        counts = [0, 0]
        for span in self._page.get_texttrace():
            hidden = span["type"] == 3 or span["opacity"] == 0 or span["seqno"] < buried_until
            counts[hidden] += sum(character[0] > 32 for character in span["chars"])
        return counts[0], counts[1]


def lacks_text(page: pymupdf.Page) -> bool:
    """True for a page with no text, and for a scan whose only text is a digital stamp or header."""
    return Contents(page).needs_reading()


def to_display(page: pymupdf.Page) -> pymupdf.Matrix:
    """From user space to the page as it is shown. PyMuPDF's own matrix is wrong on turned, cropped pages."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return pymupdf.Matrix(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)
