"""Decides from a page's contents whether it needs OCR. The fact `pages_without_text` is counted by this rule."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, cast

import pymupdf
from pymupdf import mupdf

from . import undecodable_text
from .drawing import draw_contents

_SCAN_COVERAGE = 0.4
"""The fraction of a page that images must cover to count as a scan, although the page also has text."""
_PASTED_SCAN_COVERAGE = 0.1
"""The same fraction for a page whose only text is a header or a footer."""
_MAX_STAMP_CHARACTERS = 300
"""A scan with more visible characters than this, not counting its header and footer, is a page of digital text."""
_MAX_HIDDEN_STAMP_CHARACTERS = 40
"""This few invisible characters, all in the margins, are an archive's reference number and not an OCR layer."""
_MARGIN = 0.12
"""The fraction of a page, at each edge, that holds headers and footers."""
_INVISIBLE_MODE = 3


def lacks_text(page: pymupdf.Page) -> bool:
    """Returns True for a page with no text or garbled text, and for a scan whose only text is a stamp or a header."""
    # Without a clip, PyMuPDF omits an image that extends slightly past the page, as many scans do.
    blocks = cast(list[Any], page.get_text("blocks", flags=pymupdf.TEXT_PRESERVE_IMAGES, clip=pymupdf.INFINITE_RECT()))
    is_all_text = blocks and not any(is_image for *_, is_image in blocks)
    text = "".join(text for _, _, _, _, text, _, is_image in blocks if not is_image)
    if is_all_text and not undecodable_text.is_garbled(page, text):
        return False  # This is the most common case, and `PageContents` is slow on pages with drawings.
    return PageContents(page, text).needs_ocr()


def is_invisible(span: dict[str, Any]) -> bool:
    return span["type"] == _INVISIBLE_MODE or span["opacity"] == 0


def _covered_area(boxes: list[tuple[float, float, float, float]], area: pymupdf.Rect) -> float:
    """Sums the boxes' areas within `area`. It avoids `Rect`, which is too slow for thousands of background tiles."""
    left, top, right, bottom = area.x0, area.y0, area.x1, area.y1
    return sum(
        max(0, min(x1, right) - max(x0, left)) * max(0, min(y1, bottom) - max(y0, top)) for x0, y0, x1, y1 in boxes
    )


@dataclass
class _CharacterCount:
    total: int = 0
    in_body: int = 0


class PageContents:
    def __init__(self, page: pymupdf.Page, text: str | None = None) -> None:
        """Pass the page's `text` if it has been extracted already."""
        self._page = page
        self._text = text
        self._area = area = page.rect * page.derotation_matrix
        drawn: list[tuple[str, tuple[float, float, float, float]]] = page.get_bboxlog()
        images = [box for kind, box in drawn if kind in ("fill-image", "fill-imgmask")]
        self._image_share = _covered_area(images, area) / area.get_area()
        kinds = [kind for kind, _ in drawn]
        self.is_one_image = [kind for kind in kinds if not kind.endswith("-text")] == ["fill-image"]
        self.has_text = any(kind.endswith("-text") for kind in kinds)
        self.has_drawings = sum(kind.endswith("-path") for kind in kinds) > 3  # More than a background and a frame.

    def needs_ocr(self, redo: bool = False) -> bool:
        if not self.has_text:
            return True
        if not (self._image_share or redo or self.is_garbled):
            return False
        visible, invisible = self._count_characters()
        has_ocr_layer = invisible.in_body or invisible.total > _MAX_HIDDEN_STAMP_CHARACTERS
        if has_ocr_layer and not redo:
            return False
        is_scan = self._image_share >= (_SCAN_COVERAGE if visible.in_body else _PASTED_SCAN_COVERAGE)
        if not visible.total or (is_scan and visible.in_body <= _MAX_STAMP_CHARACTERS):
            return True
        return self.is_garbled or (redo and self.hides_its_text)

    @cached_property
    def is_garbled(self) -> bool:
        if not self.has_text:
            return False
        return undecodable_text.is_garbled(self._page, self._text or cast(str, self._page.get_text(flags=0)))

    @cached_property
    def hides_its_text(self) -> bool:
        """Whether the page looks the same without its text. Some programs put their OCR layer under the scan."""
        zoom = 800 / max(self._page.rect.width, self._page.rect.height)
        scale = pymupdf.Matrix(zoom, zoom)
        return draw_contents(self._page, scale, with_text=True) == draw_contents(self._page, scale, with_text=False)

    def _count_characters(self) -> tuple[_CharacterCount, _CharacterCount]:
        """Counts the visible and the invisible characters, except those in comments and form fields."""
        across, down = _MARGIN * self._area.width, _MARGIN * self._area.height
        body = pymupdf.Rect(across, down, self._area.width - across, self._area.height - down)
        comments = self._page.annots([mupdf.PDF_ANNOT_FREE_TEXT, mupdf.PDF_ANNOT_STAMP])
        notes = [pymupdf.Rect(each.rect) for each in chain(comments, self._page.widgets())]
        visible, invisible = _CharacterCount(), _CharacterCount()
        for span in self._page.get_texttrace():
            tally = invisible if is_invisible(span) else visible
            if tally is invisible or not any(note.intersects(span["bbox"]) for note in notes):
                total = sum(character[0] > ord(" ") for character in span["chars"])
                tally.total += total
                tally.in_body += total if body.intersects(span["bbox"]) else 0
        return visible, invisible
