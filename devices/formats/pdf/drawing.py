# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Draws a page into memory that Pillow encodes without a copy.

Encoding costs more than drawing, and most pages have no colour. Those are drawn and encoded in grey, in half the time.
"""

from contextlib import suppress
from functools import lru_cache

import pymupdf
from PIL import Image
from pymupdf import mupdf

_EVERYWHERE = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
_KEPT_PIXELS = 20_000_000


def draw(page: pymupdf.Page, size: tuple[int, int]) -> Image.Image:
    """Valid until the next call."""
    operations = page.get_displaylist().this
    mode = "RGBX" if _has_colour(operations) else "L"
    canvas = (_reused if size[0] * size[1] <= _KEPT_PIXELS else _canvas)(mode, size)
    canvas.this.fz_clear_pixmap_with_value(0xFF)
    device = mupdf.fz_new_draw_device(
        mupdf.fz_scale(size[0] / page.rect.width, size[1] / page.rect.height), canvas.this
    )
    mupdf.fz_run_display_list(operations, device, mupdf.FzMatrix(), _EVERYWHERE, mupdf.FzCookie())
    device.fz_close_device()
    image = Image.frombuffer(mode, size, canvas.samples_mv, "raw", mode, 0, 1)
    image.info["canvas"] = canvas  # The image only borrows its memory.
    return image


def _has_colour(operations: mupdf.FzDisplayList) -> bool:
    verdict = mupdf.ll_fz_new_test_device_outparams()
    device = mupdf.FzDevice(mupdf.ll_fz_new_test_device_outparams_fn(0, 0, None, verdict))
    with suppress(mupdf.FzErrorAbort):  # Its way to stop at the first colour.
        mupdf.fz_run_display_list(operations, device, mupdf.FzMatrix(), _EVERYWHERE, mupdf.FzCookie())
    device.fz_close_device()
    return bool(verdict.is_color)


def _canvas(mode: str, size: tuple[int, int]) -> pymupdf.Pixmap:
    # PyMuPDF's own constructor asks for separations, which sends every colour through CMYK.
    space = pymupdf.csGRAY if mode == "L" else pymupdf.csRGB
    pixmap = mupdf.fz_new_pixmap(space.this, *size, mupdf.FzSeparations(), int(mode == "RGBX"))
    return pymupdf.Pixmap("raw", pixmap)


_reused = lru_cache(maxsize=2)(_canvas)
"""Fresh memory costs as much as drawing a page of text."""
