"""What a page holds already, and so whether it needs reading. The converter's `inspect` counts by the same rule."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, cast

import pymupdf
from pymupdf import mupdf

from ....model.failure import Fault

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
_DAMAGE = re.compile(
    r".*(truncated|premature|not enough data|cannot (load|find|draw|decode)|read error|jpeg|jbig2|jpx|fax|zlib).*",
    re.IGNORECASE,
)


class Contents:
    def __init__(self, page: pymupdf.Page) -> None:
        self._page = page
        self._drawn: list[tuple[str, tuple[float, float, float, float]]] = page.get_bboxlog()
        self._area = area = page.rect * page.derotation_matrix
        self._images = {
            order: (pymupdf.Rect(box) & area).get_area() / area.get_area()
            for order, (kind, box) in enumerate(self._drawn)
            if kind in ("fill-image", "fill-imgmask")
        }
        self.has_text = any(kind.endswith("-text") for kind, _ in self._drawn)
        self.has_drawings = sum(kind.endswith("-path") for kind, _ in self._drawn) > 3
        """More than a ground and a frame."""

    @property
    def is_one_image(self) -> bool:
        return [kind for kind, _ in self._drawn if not kind.endswith("-text")] == ["fill-image"]

    def needs_reading(self, redo: bool = False) -> bool:
        if not self.has_text:
            return True
        if not self._images and not redo:
            return False
        painted = in_body = invisible = invisible_in_body = 0
        across, down = _MARGIN * self._area.width, _MARGIN * self._area.height
        body = pymupdf.Rect(across, down, self._area.width - across, self._area.height - down)
        notes = self._notes()
        for span in self._page.get_texttrace():
            count = sum(character[0] > ord(" ") for character in span["chars"])
            if is_invisible(span):
                invisible += count
                invisible_in_body += count * body.intersects(span["bbox"])
            elif not any(note.intersects(span["bbox"]) for note in notes):
                painted += count
                in_body += count * body.intersects(span["bbox"])
        if not redo and (invisible_in_body or invisible > _HIDDEN_STAMP):
            return False
        is_stamped_scan = in_body <= _STAMP and sum(self._images.values()) >= (_SCAN if in_body else _PASTED_SCAN)
        return not painted or is_stamped_scan or (redo and self.hides_its_text)

    def _notes(self) -> list[pymupdf.Rect]:
        """Where comments and form fields lie. What is typed into them says nothing of the page underneath."""
        typed = [mupdf.PDF_ANNOT_FREE_TEXT, mupdf.PDF_ANNOT_STAMP]
        return [pymupdf.Rect(each.rect) for each in chain(self._page.annots(typed), self._page.widgets())]

    @cached_property
    def hides_its_text(self) -> bool:
        """It looks the same without. Some programs put their OCR layer underneath the scan."""
        zoom = 800 / max(self._page.rect.width, self._page.rect.height)
        return len({render(self._page, pymupdf.Matrix(zoom, zoom), text).samples for text in (True, False)}) == 1


@lru_cache(maxsize=1)
def opened(path: Path) -> pymupdf.Document:
    """Kept open, since the next task is mostly another page of it, and finding the pages takes the longer the more."""
    pymupdf.TOOLS.mupdf_display_errors(False)
    pdf = pymupdf.open(path, filetype="pdf")
    if pdf.needs_pass:
        raise Fault("password-required", "The PDF is encrypted.", "Run `convert` with its password first.")
    return pdf


def damage() -> str:
    """What MuPDF has remarked, since it was last asked, on data that it cannot decode. It just leaves that white."""
    remark = _DAMAGE.search(pymupdf.TOOLS.mupdf_warnings())
    return remark[0] if remark else ""


def is_invisible(span: dict[str, Any]) -> bool:
    return span["type"] == 3 or span["opacity"] == 0


def render(page: pymupdf.Page, to_pixels: pymupdf.Matrix, text: bool) -> pymupdf.Pixmap:
    """In grey, without annotations."""
    area = mupdf.FzIrect(*(page.rect * to_pixels).round())
    pixmap = mupdf.fz_new_pixmap_with_bbox(mupdf.fz_device_gray(), area, mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 255)
    drawing = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    culling = mupdf.fz_new_culling_device_with_rects(drawing, int(not text), mupdf.FzRect(-1e6, -1e6, 1e6, 1e6))
    mupdf.fz_run_page_contents(page.this, culling, mupdf.FzMatrix(*to_pixels), mupdf.FzCookie())
    mupdf.fz_close_device(culling)
    mupdf.fz_close_device(drawing)
    return pymupdf.Pixmap("raw", pixmap)


def lacks_text(page: pymupdf.Page) -> bool:
    """True for a page with no text, and for a scan whose only text is a digital stamp or header."""
    # Without a clip, PyMuPDF leaves out an image that reaches a hair past the page, as many a scan does.
    blocks = cast(list[Any], page.get_text("blocks", flags=pymupdf.TEXT_PRESERVE_IMAGES, clip=pymupdf.INFINITE_RECT()))
    if blocks and not any(is_image for *_, is_image in blocks):
        return False  # Much the most common page, and Contents takes long over drawings.
    return Contents(page).needs_reading()


def to_display(page: pymupdf.Page) -> pymupdf.Matrix:
    """From user space to the page as it is shown. PyMuPDF's own matrix is wrong on turned, cropped pages."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return pymupdf.Matrix(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)
