"""Gets the image of a page for OCR, in grey, together with its position on the PDF page."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import io
import math
from dataclasses import dataclass
from statistics import median_high
from typing import Any, cast

import pymupdf
from PIL import Image
from pymupdf import Matrix

from ....model.limits import Limits
from ...formats.pdf.drawing import as_tuple, draw_contents, to_display
from ...formats.pdf.page_contents import PageContents
from ...formats.words.page import Block, PageWords

_DRAWING_DPI = 300
"""The resolution for text that is drawn and not scanned."""
_ENLARGED_DPI = 240
"""A low-resolution scan is enlarged to about this resolution."""
_MAX_DPI, _ENOUGH_PIXELS = 400, 12e6
"""A scan that exceeds both limits has more detail than OCR can use, and is scaled down."""
_MAX_PIXELS, _MAX_SIDE = 150e6, 32_000
"""An engine's memory is limited, and Tesseract stores coordinates in 16 bits."""
_OVERHANG = (-2, -2, 2, 2)
"""How far a scan may extend past its page, in points."""

_END_OF_JPEG = b"\xff\xd9"


@dataclass(frozen=True)
class PageImage:
    image: Image.Image
    placement: Matrix
    """The matrix from the image's pixels to the page's user space."""

    @property
    def dpi(self) -> float:
        return 72 / math.hypot(self.placement.a, self.placement.b)

    def rotated(self, degrees: float) -> "PageImage":
        """Returns the image rotated anticlockwise. No corner is cut off, and quarter turns are exact."""
        if not degrees:
            return self
        paper = median_high(self.image.resize((32, 32), Image.Resampling.NEAREST).tobytes())
        image = self.image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=paper)
        back = ~_move_to_centre(image) * Matrix(degrees) * _move_to_centre(self.image)
        return PageImage(image, back * self.placement)

    def with_words(self, blocks: list[Block], engine: str) -> PageWords:
        return PageWords(*self.image.size, as_tuple(self.placement), blocks, engine)


def extract_page_image(page: pymupdf.Page, contents: PageContents, limits: Limits, where: str) -> PageImage:
    """Returns the page as displayed, at the resolution of its scan. Digital text is left out unless it is garbled."""
    images = page.get_image_info()
    for info in images:
        limits.enforce("megapixels", info["width"] * info["height"] / 1e6, f"{where} has an image that")
    zoom = _choose_zoom(page.rect, contents, images)
    if contents.is_one_image and not contents.is_garbled and (decoded := _decode_jpeg(page, images[0], zoom)):
        return _enlarge(decoded)
    to_pixels = Matrix(zoom, zoom)
    image = draw_contents(page, to_pixels, with_text=contents.is_garbled)
    return _enlarge(PageImage(image, ~(to_display(page) * to_pixels)))


def _enlarge(page_image: PageImage) -> PageImage:
    """Enlarges a low-resolution scan, whose letters have too few pixels to be told from each other or from dirt."""
    width, height = page_image.image.size
    factor = min(4, round(_ENLARGED_DPI / page_image.dpi), int(math.sqrt(_ENOUGH_PIXELS / (width * height))))
    if factor < 2:
        return page_image
    image = page_image.image.resize((width * factor, height * factor), Image.Resampling.BICUBIC)
    return PageImage(image, Matrix(1 / factor, 1 / factor) * page_image.placement)


def _choose_zoom(area: pymupdf.Rect, contents: PageContents, images: list[dict[str, Any]]) -> float:
    """Returns the pixels per point to use: the highest resolution of any large image on the page, within limits."""
    shares = [pymupdf.Rect(info["bbox"]).get_area() / area.get_area() for info in images]
    zooms = [max(_resolution(info)) for info, share in zip(images, shares, strict=True) if share > 0.05]
    if not zooms or contents.has_drawings or contents.is_garbled:
        zooms.append(_DRAWING_DPI / 72)
    enough = max(_MAX_DPI / 72, math.sqrt(_ENOUGH_PIXELS / area.get_area()))
    limit = min(math.sqrt(_MAX_PIXELS / area.get_area()), _MAX_SIDE / max(area.width, area.height))
    return min(max(zooms), enough, limit)


def _resolution(info: dict[str, Any]) -> tuple[float, float]:
    a, b, c, d, _, _ = info["transform"]
    return info["width"] / math.hypot(a, b), info["height"] / math.hypot(c, d)


def _decode_jpeg(page: pymupdf.Page, info: dict[str, Any], zoom: float) -> PageImage | None:
    """Decodes a page that is a single JPEG, or returns None. Its luminance decodes ten times as fast as it renders."""
    to_displayed = Matrix(1 / info["width"], 1 / info["height"]) * Matrix(info["transform"]) * page.rotation_matrix
    is_displayed_unchanged = (
        all(math.isclose(each, zoom, rel_tol=0.02) for each in _resolution(info))
        and to_displayed.is_rectilinear
        and to_displayed.a * to_displayed.d > to_displayed.b * to_displayed.c  # Not mirrored.
        and (page.rect + _OVERHANG).contains(pymupdf.Rect(info["bbox"]) * page.rotation_matrix)
    )
    if not (is_displayed_unchanged and (jpeg := _plain_jpeg(page, info))):
        return None
    try:
        image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
        if image.size != (info["width"], info["height"]):
            return None
        image.draft("L", None)
        image.load()
    except (OSError, Image.DecompressionBombError):
        return None  # MuPDF recovers more of a damaged image, and reports what is wrong with it.
    turn = round(-math.degrees(math.atan2(to_displayed.b, to_displayed.a))) % 360
    return PageImage(image.convert("L"), to_displayed * ~to_display(page)).rotated(turn)


def _plain_jpeg(page: pymupdf.Page, info: dict[str, Any]) -> bytes | None:
    """Returns the data of the page's image if it is a complete JPEG whose colours the PDF does not change."""
    pdf, xrefs = cast(pymupdf.Document, page.parent), [xref for xref, *_ in page.get_images()]
    is_plain = (
        len(xrefs) == 1
        and pdf.xref_get_key(xrefs[0], "Filter")[1] in ("/DCTDecode", "[/DCTDecode]")
        and not {"Mask", "SMask", "Decode"} & set(pdf.xref_get_keys(xrefs[0]))
        and info["cs-name"].startswith(("DeviceGray", "DeviceRGB", "ICCBased(Gray", "ICCBased(RGB"))
    )
    data = pdf.xref_stream_raw(xrefs[0]) if is_plain else None
    return data if data and _END_OF_JPEG in data[-64:] else None


def _move_to_centre(image: Image.Image) -> Matrix:
    return Matrix(1, 0, 0, 1, image.width / 2, image.height / 2)
