"""The operations `render` and `preview`. MuPDF draws the pages, and Pillow encodes them because it is much faster."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import io
from collections.abc import Iterator
from functools import lru_cache

import pymupdf
from msgspec.structs import replace
from PIL import Image

from ....model.document import WHOLE_DOCUMENT, Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ...formats.page_selection import select_pages
from ...formats.pdf.drawing import STANDARD_FONT, draw_page, take_damage_warning
from ...formats.pdf.opening import catch_page_damage, open_cached
from . import PreviewParams, RenderParams

_MAX_PREVIEW_PAGES = 2
_EXTENSIONS = {"jpeg": "jpg", "png": "png", "webp": "webp"}
_MAX_SIDE = {"jpeg": 65_500, "png": 1 << 30, "webp": 16_383}


def render(document: Document, params: RenderParams, work: Work) -> Iterator[Document]:
    _free_images_of_other_files(document.file.sha256)
    pdf = open_cached(document, work)
    findings = document.findings_by_page()
    if params.keep:
        findings.clear()
        yield document
    for number in document.page_numbers or range(1, pdf.page_count + 1):
        with catch_page_damage(document.name):
            page = pdf[number - 1]
        size = _image_size(page.rect, params, f"Page {number} of '{document.name}'", work.limits)
        take_damage_warning()  # This discards the warnings of earlier pages.
        image = draw_page(page, size)
        inherited = *findings.pop(WHOLE_DOCUMENT, ()), *findings.pop(number, ())
        name = f"{document.stem}-{number:0{len(str(pdf.page_count))}}.{_EXTENSIONS[params.format]}"
        file = work.keep(_encode(image, size[0] * 72 / page.rect.width, params))
        result = replace(document, findings=inherited).derive(name, file, media_type=f"image/{params.format}")
        result = result.with_facts(page=number, pixels_across=image.width, pixels_down=image.height)
        yield result.with_findings(*_page_findings(page, number, document.name))


def preview(document: Document, params: PreviewParams, work: Work) -> list[Document]:
    """Selects pages, and renders them at once if there are so few that a second task would cost as much as they do."""
    chosen = list(select_pages(document, params.pages, work))
    if chosen[0].facts["route"] or sum(len(each.page_numbers) for each in chosen) > _MAX_PREVIEW_PAGES:
        return chosen
    return [image for each in chosen for image in render(each, params, work)]


@lru_cache(maxsize=1)
def _free_images_of_other_files(sha256: str) -> None:
    """Empties MuPDF's cache whenever the file changes. It would keep hundreds of megabytes of decoded images."""
    pymupdf.TOOLS.store_shrink(100)  # `lru_cache` skips this while the hash stays the same.


def _page_findings(page: pymupdf.Page, number: int, name: str) -> Iterator[Finding]:
    """Yields the findings of the page that was just drawn."""
    if take_damage_warning():
        yield Finding("page-damaged", f"Page {number} of '{name}' is damaged, and some of it may be missing.", number)
    for _, program, kind, font, *_ in page.get_fonts():
        if program == "n/a" and kind != "Type3" and not STANDARD_FONT.fullmatch(font):
            yield Finding("font-substituted", f"'{name}' does not embed the font {font}, so another font was used.")


def _image_size(page: pymupdf.Rect, params: RenderParams, what: str, limits: Limits) -> tuple[int, int]:
    scale = params.width / page.width if params.width else params.dpi / 72
    width, height = max(1, round(page.width * scale)), max(1, round(page.height * scale))
    what = f"{what} at {width} x {height} pixels"
    limits.enforce("megapixels", width * height / 1e6, what)
    if max(width, height) > _MAX_SIDE[params.format]:
        raise Fault("limit-exceeded", f"{what} is too large for {params.format}.", "Ask for fewer pixels, or for png.")
    return width, height


def _encode(image: Image.Image, dpi: float, params: RenderParams) -> bytes:
    encoded = io.BytesIO()
    if image.mode == "RGBX" and params.format == "png":
        image = image.convert("RGB")
    # At their default settings PNG and WebP take several times as long, for files that are a few percent smaller.
    image.save(encoded, params.format, quality=params.quality, dpi=(dpi, dpi), compress_level=2, method=1)
    return encoded.getvalue()
