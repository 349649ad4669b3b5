"""Draws a page for barcode detection or for a verifier."""

# pyright: reportUnknownMemberType=false

import io

import pymupdf
from PIL import Image

from ...formats.pdf.drawing import draw_page


def draw_picture(page: pymupdf.Page, *, dpi: float, longest: int) -> Image.Image:
    """Returns the page as displayed, at most `longest` pixels wide or high."""
    area = page.rect
    zoom = min(dpi / 72, longest / max(area.width, area.height))
    try:
        return draw_page(page, (max(1, round(area.width * zoom)), max(1, round(area.height * zoom))))
    finally:
        pymupdf.TOOLS.store_shrink(100)  # MuPDF would cache hundreds of decoded pages.


def encode_jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=70)
    return file.getvalue()
