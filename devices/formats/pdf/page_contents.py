"""What a page holds already, and so whether it needs reading. `inspect` counts `pages_without_text` by this rule."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, cast

import pymupdf
from pymupdf import mupdf

from . import undecodable_text
from .drawing import draw_contents

_SCAN = 0.4
"""The share of a page that images must cover to be taken for a scan, although there is text beside them."""
_PASTED_SCAN = 0.1
"""The same, on a page that has no text but a header or a footer."""
_STAMP = 300
"""The most characters that stamps have. Those of a header or a footer are not counted."""
_HIDDEN_STAMP = 40
"""So few invisible characters, all in the margins, are an archive's number and not an OCR layer."""
_MARGIN = 0.12
"""The share of a page, at each edge, that headers and footers stay within."""
_INVISIBLE_MODE = 3


def lacks_text(page: pymupdf.Page) -> bool:
    """True for a page with no text or garbled text, and for a scan whose only text is a digital stamp or header."""
    # Without a clip, PyMuPDF leaves out an image that reaches a hair past the page, as many a scan does.
    blocks = cast(list[Any], page.get_text("blocks", flags=pymupdf.TEXT_PRESERVE_IMAGES, clip=pymupdf.INFINITE_RECT()))
    is_all_text = blocks and not any(is_image for *_, is_image in blocks)
    text = "".join(text for _, _, _, _, text, _, is_image in blocks if not is_image)
    if is_all_text and not undecodable_text.is_garbled(page, text):
        return False  # Much the most common page, and Contents takes long over drawings.
    return PageContents(page, text).needs_reading()


def is_invisible(span: dict[str, Any]) -> bool:
    return span["type"] == _INVISIBLE_MODE or span["opacity"] == 0


def _covered(boxes: list[tuple[float, float, float, float]], area: pymupdf.Rect) -> float:
    """In plain numbers, because `Rect` is slow and a tiled background has thousands of images."""
    left, top, right, bottom = area.x0, area.y0, area.x1, area.y1
    return sum(
        max(0, min(x1, right) - max(x0, left)) * max(0, min(y1, bottom) - max(y0, top)) for x0, y0, x1, y1 in boxes
    )


@dataclass
class _Characters:
    count: int = 0
    in_body: int = 0


class PageContents:
    def __init__(self, page: pymupdf.Page, text: str | None = None) -> None:
        """`text` is the page's, if the caller has it already."""
        self._page = page
        self._text = text
        self._area = area = page.rect * page.derotation_matrix
        drawn: list[tuple[str, tuple[float, float, float, float]]] = page.get_bboxlog()
        images = [box for kind, box in drawn if kind in ("fill-image", "fill-imgmask")]
        self._image_share = _covered(images, area) / area.get_area()
        kinds = [kind for kind, _ in drawn]
        self.is_one_image = [kind for kind in kinds if not kind.endswith("-text")] == ["fill-image"]
        self.has_text = any(kind.endswith("-text") for kind in kinds)
        self.has_drawings = sum(kind.endswith("-path") for kind in kinds) > 3
        """More than a background and a frame."""

    def needs_reading(self, redo: bool = False) -> bool:
        if not self.has_text:
            return True
        if not (self._image_share or redo or self.is_garbled):
            return False
        painted, invisible = self._count_characters()
        has_ocr_layer = invisible.in_body or invisible.count > _HIDDEN_STAMP
        if has_ocr_layer and not redo:
            return False
        is_scan = self._image_share >= (_SCAN if painted.in_body else _PASTED_SCAN)
        if not painted.count or (is_scan and painted.in_body <= _STAMP):
            return True
        return self.is_garbled or (redo and self.hides_its_text)

    @cached_property
    def is_garbled(self) -> bool:
        if not self.has_text:
            return False
        return undecodable_text.is_garbled(self._page, self._text or cast(str, self._page.get_text(flags=0)))

    @cached_property
    def hides_its_text(self) -> bool:
        """It looks the same without. Some programs put their OCR layer underneath the scan."""
        zoom = 800 / max(self._page.rect.width, self._page.rect.height)
        scale = pymupdf.Matrix(zoom, zoom)
        return draw_contents(self._page, scale, with_text=True) == draw_contents(self._page, scale, with_text=False)

    def _count_characters(self) -> tuple[_Characters, _Characters]:
        """The painted and the invisible ones. What is typed into comments and form fields is not the page's."""
        across, down = _MARGIN * self._area.width, _MARGIN * self._area.height
        body = pymupdf.Rect(across, down, self._area.width - across, self._area.height - down)
        comments = self._page.annots([mupdf.PDF_ANNOT_FREE_TEXT, mupdf.PDF_ANNOT_STAMP])
        notes = [pymupdf.Rect(each.rect) for each in chain(comments, self._page.widgets())]
        painted, invisible = _Characters(), _Characters()
        for span in self._page.get_texttrace():
            tally = invisible if is_invisible(span) else painted
            if tally is invisible or not any(note.intersects(span["bbox"]) for note in notes):
                count = sum(character[0] > ord(" ") for character in span["chars"])
                tally.count += count
                tally.in_body += count if body.intersects(span["bbox"]) else 0
        return painted, invisible
