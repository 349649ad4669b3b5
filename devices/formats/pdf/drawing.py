"""Draws PDF pages with MuPDF, and reports what it could not draw faithfully."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
from contextlib import suppress

import pymupdf
from PIL import Image
from pymupdf import mupdf

STANDARD_FONT = re.compile(r"(Helvetica|Times|Courier)(-\w+)?|Symbol|ZapfDingbats")
"""The 14 standard fonts. Every viewer has its own version of them, so ours does not count as a substitute."""

_DAMAGE_WARNING = re.compile(
    r"(?i)truncated|premature|not enough data|cannot (load|find|draw|decode)|read error|jpeg|jbig2|jpx|fax|zlib"
)
_EVERYWHERE = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
_ANY_PAGE_AREA = mupdf.FzRect(-1e6, -1e6, 1e6, 1e6)


def draw_page(page: pymupdf.Page, size: tuple[int, int]) -> Image.Image:
    """Draws a page with its annotations, into a buffer that Pillow uses without copying it.

    Encoding an image costs more than drawing it, and most pages have no colour. Those are drawn in grey, which halves
    the time for both.
    """
    display_list = page.get_displaylist().this
    mode = "RGBX" if _has_colour(display_list) else "L"
    # PyMuPDF's own constructor asks for separations, which converts every colour through CMYK.
    space = pymupdf.csGRAY if mode == "L" else pymupdf.csRGB
    canvas = pymupdf.Pixmap("raw", mupdf.fz_new_pixmap(space.this, *size, mupdf.FzSeparations(), int(mode == "RGBX")))
    canvas.this.fz_clear_pixmap_with_value(0xFF)
    scale = mupdf.fz_scale(size[0] / page.rect.width, size[1] / page.rect.height)
    device = mupdf.fz_new_draw_device(scale, canvas.this)
    mupdf.fz_run_display_list(display_list, device, mupdf.FzMatrix(), _EVERYWHERE, mupdf.FzCookie())
    device.fz_close_device()
    image = Image.frombuffer(mode, size, canvas.samples_mv, "raw", mode, 0, 1)
    image.info["canvas"] = canvas  # This keeps the buffer alive for as long as the image.
    return image


def draw_contents(page: pymupdf.Page, to_pixels: pymupdf.Matrix, *, with_text: bool) -> Image.Image:
    """Draws a page in grey, without its annotations and optionally without its text."""
    area = mupdf.FzIrect(*(page.rect * to_pixels).round())
    pixmap = mupdf.fz_new_pixmap_with_bbox(mupdf.fz_device_gray(), area, mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 255)
    drawing = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    # A culling device passes on everything except the text inside its rectangles. It gets one rectangle or none.
    culling = mupdf.fz_new_culling_device_with_rects(drawing, 0 if with_text else 1, _ANY_PAGE_AREA)
    mupdf.fz_run_page_contents(page.this, culling, mupdf.FzMatrix(*to_pixels), mupdf.FzCookie())
    mupdf.fz_close_device(culling)
    mupdf.fz_close_device(drawing)
    drawn = pymupdf.Pixmap("raw", pixmap)
    return Image.frombytes("L", (drawn.width, drawn.height), drawn.samples_mv)


def take_damage_warning() -> bool:
    """Clears MuPDF's warnings, and returns whether any was about data that it could not decode.

    MuPDF raises no error for such data. It draws the affected area white.
    """
    if is_damaged := bool(_DAMAGE_WARNING.search(pymupdf.TOOLS.mupdf_warnings())):
        pymupdf.TOOLS.store_shrink(100)  # MuPDF would cache the damaged image, and draw it again without a warning.
    return is_damaged


def to_display(page: pymupdf.Page) -> pymupdf.Matrix:
    """Returns the matrix from user space to the page as displayed. PyMuPDF's is wrong on rotated, cropped pages."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return pymupdf.Matrix(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)


def as_tuple(matrix: pymupdf.Matrix) -> tuple[float, float, float, float, float, float]:
    return matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f


def _has_colour(display_list: mupdf.FzDisplayList) -> bool:
    result = mupdf.ll_fz_new_test_device_outparams()
    device = mupdf.FzDevice(mupdf.ll_fz_new_test_device_outparams_fn(0, 0, None, result))
    with suppress(mupdf.FzErrorAbort):  # The test device aborts at the first colour.
        mupdf.fz_run_display_list(display_list, device, mupdf.FzMatrix(), _EVERYWHERE, mupdf.FzCookie())
    device.fz_close_device()
    return bool(result.is_color)
