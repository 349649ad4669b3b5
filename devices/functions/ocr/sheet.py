"""A page's picture in grey, and where that lies on the page."""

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
from ...formats.pdf.drawing import draw_contents, to_display
from ...formats.pdf.page_contents import PageContents
from ...formats.words.page import Block, PageWords

_DPI = 300
"""For text that is drawn, and not scanned."""
_ENLARGED_DPI = 240
"""What a coarse scan is enlarged to, about."""
_FINEST_DPI, _AMPLE_PIXELS = 400, 12e6
"""A scan that is past both has more detail than recognition can use."""
_MOST_PIXELS, _LONGEST_SIDE = 150e6, 32_000
"""Tesseract counts in 16 bits, and an engine's memory is capped."""
_OVERHANG = (-2, -2, 2, 2)
"""Points by which a scan may reach past its page."""

_END_OF_JPEG = b"\xff\xd9"
_QUARTER_TURNS = {90: Image.Transpose.ROTATE_90, 180: Image.Transpose.ROTATE_180, 270: Image.Transpose.ROTATE_270}


@dataclass(frozen=True)
class Sheet:
    picture: Image.Image
    placement: Matrix
    """From the picture's pixels to the page's user space."""

    @property
    def dpi(self) -> float:
        return 72 / math.hypot(self.placement.a, self.placement.b)

    def turned(self, degrees: float) -> "Sheet":
        """Turned anticlockwise, with nothing cut off."""
        if not degrees:
            return self
        if degrees in _QUARTER_TURNS:
            picture = self.picture.transpose(_QUARTER_TURNS[int(degrees)])
        else:
            thumbnail = self.picture.resize((32, 32), Image.Resampling.NEAREST)
            paper = median_high(thumbnail.tobytes())
            picture = self.picture.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=paper)
        back = ~_centre(picture) * Matrix(degrees) * _centre(self.picture)
        return Sheet(picture, back * self.placement)

    def page(self, blocks: list[Block], engine: str) -> PageWords:
        return PageWords(*self.picture.size, tuple(self.placement), blocks, engine)


def sheet_of(page: pymupdf.Page, contents: PageContents, limits: Limits, where: str) -> Sheet:
    """The page as it is shown, at its scan's own resolution. Its digital text is left out, unless that is garbled."""
    images = page.get_image_info()
    for image in images:
        limits.enforce("megapixels", image["width"] * image["height"] / 1e6, f"{where} has an image that")
    zoom = _zoom(page.rect, contents, images)
    sheet = _from_jpeg(page, images[0], zoom) if contents.is_one_image and not contents.is_garbled else None
    return _enlarged(sheet or _rendered(page, Matrix(zoom, zoom), contents))


def _enlarged(sheet: Sheet) -> Sheet:
    """The letters of a coarse scan are too few pixels to tell apart from each other, or from dirt."""
    width, height = sheet.picture.size
    factor = min(4, round(_ENLARGED_DPI / sheet.dpi), int(math.sqrt(_AMPLE_PIXELS / (width * height))))
    if factor < 2:
        return sheet
    picture = sheet.picture.resize((width * factor, height * factor), Image.Resampling.BICUBIC)
    return Sheet(picture, Matrix(1 / factor, 1 / factor) * sheet.placement)


def _zoom(area: pymupdf.Rect, contents: PageContents, images: list[dict[str, Any]]) -> float:
    """Pixels to a point: as many as the finest of the large images has, along its finer side."""
    shares = [pymupdf.Rect(image["bbox"]).get_area() / area.get_area() for image in images]
    zooms = [max(_resolution(image)) for image, share in zip(images, shares, strict=True) if share > 0.05]
    if not zooms or contents.has_drawings or contents.is_garbled:
        zooms.append(_DPI / 72)
    ample = max(_FINEST_DPI / 72, math.sqrt(_AMPLE_PIXELS / area.get_area()))
    most = min(math.sqrt(_MOST_PIXELS / area.get_area()), _LONGEST_SIDE / max(area.width, area.height))
    return min(max(zooms), ample, most)


def _resolution(image: dict[str, Any]) -> tuple[float, float]:
    a, b, c, d, _, _ = image["transform"]
    return image["width"] / math.hypot(a, b), image["height"] / math.hypot(c, d)


def _rendered(page: pymupdf.Page, to_pixels: Matrix, contents: PageContents) -> Sheet:
    picture = draw_contents(page, to_pixels, with_text=contents.is_garbled)
    return Sheet(picture, ~(to_display(page) * to_pixels))


def _from_jpeg(page: pymupdf.Page, image: dict[str, Any], zoom: float) -> Sheet | None:
    """For a page that is just one JPEG. Decoding its brightness alone takes a tenth of the time of rendering it."""
    to_shown = Matrix(1 / image["width"], 1 / image["height"]) * Matrix(image["transform"]) * page.rotation_matrix
    is_shown_as_it_is = (
        all(math.isclose(each, zoom, rel_tol=0.02) for each in _resolution(image))
        and to_shown.is_rectilinear
        and to_shown.a * to_shown.d > to_shown.b * to_shown.c  # Not mirrored.
        and (page.rect + _OVERHANG).contains(pymupdf.Rect(image["bbox"]) * page.rotation_matrix)
    )
    if not (is_shown_as_it_is and (jpeg := _plain_jpeg(page, image))):
        return None
    try:
        picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
        if picture.size != (image["width"], image["height"]):
            return None
        picture.draft("L", None)
        picture.load()
    except (OSError, Image.DecompressionBombError):
        return None  # MuPDF makes more of a damaged image, and says what is wrong with it.
    turn = round(-math.degrees(math.atan2(to_shown.b, to_shown.a))) % 360
    return Sheet(picture.convert("L"), to_shown * ~to_display(page)).turned(turn)


def _plain_jpeg(page: pymupdf.Page, image: dict[str, Any]) -> bytes | None:
    """The data of the page's image, if it is a complete JPEG whose colours the PDF does not change."""
    pdf, xrefs = cast(pymupdf.Document, page.parent), [xref for xref, *_ in page.get_images()]
    is_plain = (
        len(xrefs) == 1
        and pdf.xref_get_key(xrefs[0], "Filter")[1] in ("/DCTDecode", "[/DCTDecode]")
        and not {"Mask", "SMask", "Decode"} & set(pdf.xref_get_keys(xrefs[0]))
        and image["cs-name"].startswith(("DeviceGray", "DeviceRGB", "ICCBased(Gray", "ICCBased(RGB"))
    )
    data = pdf.xref_stream_raw(xrefs[0]) if is_plain else None
    return data if data and _END_OF_JPEG in data[-64:] else None


def _centre(picture: Image.Image) -> Matrix:
    return Matrix(1, 0, 0, 1, picture.width / 2, picture.height / 2)
