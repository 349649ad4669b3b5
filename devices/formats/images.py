# pyright: reportUnknownMemberType=false
"""Opens raster images, and iterates over the frames that are pages."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import pi_heif
from PIL import Image, ImageSequence

from ...model.limits import Limits
from .faults import damaged

RASTER_TYPES = tuple(
    f"image/{subtype}"
    for subtype in (
        *("jpeg", "png", "apng", "tiff", "webp", "heic", "heif", "avif", "bmp", "x-ms-bmp", "gif", "jp2", "jpx"),
        *("x-portable-bitmap", "x-portable-greymap", "x-portable-graymap", "x-portable-pixmap"),
    )
)
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "JPEG2000", "PPM")
_SUBFILE_TYPE, _THUMBNAIL = 254, 1

Image.MAX_IMAGE_PIXELS = None  # The limit `megapixels` is enforced instead.
pi_heif.register_heif_opener()


@contextmanager
def open_image(path: Path, name: str) -> Generator[Image.Image]:
    try:
        with path.open("rb") as stream, Image.open(stream, formats=_FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError:
        raise damaged(name, "image", "its header cannot be read") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise damaged(name, "image", "its pixels cannot be decoded") from None


def page_frames(image: Image.Image, name: str, limits: Limits) -> Iterator[Image.Image]:
    """Yields the pages of a TIFF or HEIF file. In other formats, further frames are animation or previews."""
    paged = image.format in ("TIFF", "HEIF")
    for number, frame in enumerate(ImageSequence.Iterator(image) if paged else [image], 1):
        limits.enforce("pages", number, f"'{name}'")
        limits.enforce("megapixels", frame.width * frame.height / 1e6, f"'{name}' of {frame.width} x {frame.height}")
        if number == 1 or not getattr(frame, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL:
            yield frame


def count_frames(path: Path, name: str, limits: Limits) -> int:
    with open_image(path, name) as image:
        return sum(1 for _ in page_frames(image, name, limits))
