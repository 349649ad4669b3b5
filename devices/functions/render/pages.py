# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""MuPDF draws, and Pillow encodes, which it does many times faster."""

import io
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import pymupdf
from PIL import Image

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ..inspect.pdf import STANDARD_FONT, open_pdf
from . import RenderParams
from .drawing import draw

_EXTENSIONS = {"jpeg": "jpg", "png": "png", "webp": "webp"}
_LONGEST_SIDE = {"jpeg": 65_500, "png": 1 << 30, "webp": 16_383}


@lru_cache(maxsize=1)
def _opened(path: Path, name: str, limits: Limits) -> pymupdf.Document:
    """Kept open, since the next task is most often the next pages, in the same fonts."""
    pymupdf.TOOLS.store_shrink(100)
    return open_pdf(path, name, limits)


def render(document: Document, params: RenderParams, work: Work) -> Iterator[Document]:
    pdf = _opened(work.path(document.file), document.name, work.limits)
    if params.keep:
        yield document
    for number in document.page_numbers or range(1, pdf.page_count + 1):
        page = pdf[number - 1]
        size = _size(page.rect, params, f"Page {number} of '{document.name}'", work.limits)
        image = draw(page, size)
        yield document.derive(
            f"{document.stem}-{number:0{len(str(pdf.page_count))}}.{_EXTENSIONS[params.format]}",
            work.keep(_encode(image, size[0] * 72 / page.rect.width, params)),
            media_type=f"image/{params.format}",
            page=number,
            pixels_across=image.width,
            pixels_down=image.height,
        ).with_findings(*_substitutions(page, document.name))


def _substitutions(page: pymupdf.Page, name: str) -> Iterator[Finding]:
    for _, program, kind, font, *_ in page.get_fonts():
        if program == "n/a" and kind != "Type3" and not STANDARD_FONT.fullmatch(font):
            yield Finding("font-substituted", f"'{name}' does not embed the font {font}, and another stands in.")


def _size(page: pymupdf.Rect, params: RenderParams, what: str, limits: Limits) -> tuple[int, int]:
    scale = params.width / page.width if params.width else params.dpi / 72
    width, height = max(1, round(page.width * scale)), max(1, round(page.height * scale))
    what = f"{what} at {width} x {height} pixels"
    limits.enforce("megapixels", width * height / 1e6, what)
    if max(width, height) > _LONGEST_SIDE[params.format]:
        raise Fault("limit-exceeded", f"{what} is too large for {params.format}.", "Ask for fewer pixels, or for png.")
    return width, height


def _encode(image: Image.Image, dpi: float, params: RenderParams) -> bytes:
    encoded = io.BytesIO()
    if image.mode == "RGBX" and params.format == "png":
        image = image.convert("RGB")
    # PNG and WebP at their default efforts take several times as long, for files a few percent smaller.
    image.save(encoded, params.format, quality=params.quality, dpi=(dpi, dpi), compress_level=2, method=1)
    return encoded.getvalue()
