"""What reading needs of MuPDF: opening a PDF, drawing a page with or without its text, and hearing of damage."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
from functools import lru_cache
from pathlib import Path

import pymupdf
from pymupdf import mupdf

from ....model.failure import Fault

_DAMAGE = re.compile(
    r".*(truncated|premature|not enough data|cannot (load|find|draw|decode)|read error|jpeg|jbig2|jpx|fax|zlib).*",
    re.IGNORECASE,
)
_EVERYWHERE = mupdf.FzRect(-1e6, -1e6, 1e6, 1e6)


@lru_cache(maxsize=1)
def opened(path: Path) -> pymupdf.Document:
    """Kept open: the next task is mostly another page of it, and opening takes time in proportion to the pages."""
    pymupdf.TOOLS.mupdf_display_errors(False)
    pdf = pymupdf.open(path, filetype="pdf")
    if pdf.needs_pass:
        raise Fault("password-required", "The PDF is encrypted.", "Run `convert` with its password first.")
    return pdf


def damage() -> str:
    """MuPDF's warning, since the last call, of data that it cannot decode. It raises nothing, and draws that white."""
    warning = _DAMAGE.search(pymupdf.TOOLS.mupdf_warnings())
    if warning is None:
        return ""
    pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep the damaged image, and draw it again without a warning.
    return warning[0]


def render(page: pymupdf.Page, to_pixels: pymupdf.Matrix, *, with_text: bool) -> pymupdf.Pixmap:
    """In grey, without annotations."""
    area = mupdf.FzIrect(*(page.rect * to_pixels).round())
    pixmap = mupdf.fz_new_pixmap_with_bbox(mupdf.fz_device_gray(), area, mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 255)
    drawing = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    # A culling device passes everything on but the text within its rectangles: one, or none.
    culling = mupdf.fz_new_culling_device_with_rects(drawing, 0 if with_text else 1, _EVERYWHERE)
    mupdf.fz_run_page_contents(page.this, culling, mupdf.FzMatrix(*to_pixels), mupdf.FzCookie())
    mupdf.fz_close_device(culling)
    mupdf.fz_close_device(drawing)
    return pymupdf.Pixmap("raw", pixmap)


def to_display(page: pymupdf.Page) -> pymupdf.Matrix:
    """From user space to the page as it is shown. PyMuPDF's own matrix is wrong on turned, cropped pages."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return pymupdf.Matrix(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)
