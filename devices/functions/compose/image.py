# pyright: reportUnknownLambdaType=false
"""Makes a page for each image, of the image's own size.

No pixel changes. JPEG, JPEG 2000, PNG and fax data are copied where PDF can hold them as they are, and all other images
are compressed without loss.
"""

import io
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import pikepdf
from pikepdf import Dictionary, Name, Stream
from PIL import ExifTags, Image, TiffImagePlugin

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ...formats.images import open_image, page_frames
from .conversion import Conversion

Tag = ExifTags.Base

_DEFAULT_DPI = 96
_MIN_SIDE, _MAX_SIDE = 3, 14_400  # The sides of a page, in points, that PDF viewers and PDF/A accept.
_DEVICE_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}

# For each EXIF orientation, the matrix that puts the stored image upright on a page of size 1 x 1.
_UPRIGHT = {
    1: (1, 0, 0, 1, 0, 0),
    2: (-1, 0, 0, 1, 1, 0),
    3: (-1, 0, 0, -1, 1, 1),
    4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1),
    6: (0, -1, 1, 0, 0, 1),
    7: (0, 1, 1, 0, 0, 0),
    8: (0, 1, -1, 0, 1, 0),
}
_TRANSPOSED = 5  # From this orientation on, width and height change places.


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    path = work.path(document.file)
    with open_image(path, document.name) as image, pikepdf.new() as pdf:
        for frame in page_frames(image, document.name, work.limits):
            _add_page(pdf, frame, path)
        pdf.save(target, min_version="1.5", deterministic_id=True, stream_decode_level=pikepdf.StreamDecodeLevel.none)
        if image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False):
            message = f"'{document.name}' is animated; the page shows its first frame."
            return Conversion(findings=[Finding("animation-stilled", message)])
    return Conversion()


def _add_page(pdf: pikepdf.Pdf, frame: Image.Image, path: Path) -> None:
    across, down = _resolution(frame)
    stream, orientation = _embed(pdf, frame, path)
    width, height = int(stream.Width) * 72 / across, int(stream.Height) * 72 / down
    if orientation >= _TRANSPOSED:
        width, height = height, width
    scale = min(max(1, _MIN_SIDE / min(width, height)), _MAX_SIDE / max(width, height))
    width, height = (round(max(side * scale, _MIN_SIDE), 4) for side in (width, height))
    page = pdf.add_blank_page(page_size=(width, height))
    matrix = (entry * side for entry, side in zip(_UPRIGHT[orientation], (width, height) * 3, strict=True))
    page.obj.Contents = pdf.make_stream(f"q {' '.join(f'{entry:.4f}' for entry in matrix)} cm /Image Do Q".encode())
    page.obj.Resources = Dictionary(XObject=Dictionary(Image=stream))


def _resolution(frame: Image.Image) -> tuple[float, float]:
    across, down = (float(value) for value in frame.info.get("dpi", (0, 0)))
    if not all(math.isfinite(value) and value >= 10 for value in (across, down)):
        return _DEFAULT_DPI, _DEFAULT_DPI
    # PNG and BMP store whole pixels per metre, which turns 300 dpi into 299.9994.
    return (round(across, 1), round(down, 1)) if frame.format in ("PNG", "BMP") else (across, down)


def _embed(pdf: pikepdf.Pdf, frame: Image.Image, path: Path) -> tuple[Stream, int]:
    """Returns the image object, and the EXIF orientation that must still be applied to it."""
    if isinstance(frame, TiffImagePlugin.TiffImageFile):
        return _embed_tiff(pdf, frame)
    stream = _copy_encoded(pdf, frame, path)
    return _from_pixels(pdf, frame) if stream is None else stream, _orientation(frame)


def _embed_tiff(pdf: pikepdf.Pdf, frame: TiffImagePlugin.TiffImageFile) -> tuple[Stream, int]:
    orientation = _orientation(frame)
    if (stream := _copy_fax(pdf, frame)) is not None:
        return stream, orientation
    frame.load()
    encode = _encode_as_fax if frame.mode == "1" else _from_pixels
    if orientation < _TRANSPOSED:
        return encode(pdf, frame), 1
    # Pillow has turned the pixels upright, but not the resolution. So they are transposed, and the page undoes that.
    return encode(pdf, frame.transpose(Image.Transpose.TRANSPOSE)), _TRANSPOSED


def _orientation(frame: Image.Image) -> int:
    # This calls the base class, because the PNG class would decode the whole image to look for EXIF data at its end.
    orientation = Image.Image.getexif(frame).get(Tag.Orientation, 1)
    return orientation if orientation in _UPRIGHT else 1


def _copy_encoded(pdf: pikepdf.Pdf, frame: Image.Image, path: Path) -> Stream | None:
    if frame.format in ("JPEG", "MPO"):
        data = path.read_bytes()
        if data.find(b"\xff\xd9", data.rfind(b"\xff\xda")) < 0:
            # The end marker is missing. Decoding at the smallest size fails if image data is missing too.
            with Image.open(path) as copy:
                copy.draft(None, (1, 1))
                copy.load()
        inverted = {"Decode": [1, 0] * 4} if frame.mode == "CMYK" and "adobe" in frame.info else {}
        return _image_object(pdf, frame, data, Filter=Name.DCTDecode, **inverted)
    if frame.format == "JPEG2000" and frame.mode in ("L", "RGB"):
        if not (data := path.read_bytes()).endswith(b"\xff\xd9"):
            frame.load()  # This fails if the image is cut short.
        return _image_object(pdf, frame, data, Filter=Name.JPXDecode)
    if frame.format == "PNG" and not frame.has_transparency_data and not frame.info.get("interlace"):
        with Image.open(path) as copy:
            copy.verify()
        return _from_png(pdf, frame, path.read_bytes())
    return None


def _copy_fax(pdf: pikepdf.Pdf, frame: TiffImagePlugin.TiffImageFile) -> Stream | None:
    """Copies Group 4 data that is in one strip. Several strips cannot be joined, as each starts from a white line."""
    tags = frame.tag_v2
    if frame.info.get("compression") != "group4" or len(tags.get(Tag.StripOffsets, ())) != 1:
        return None
    if not tags.get(Tag.StripByteCounts):
        raise ValueError("it does not state the length of its data")
    assert frame.fp
    frame.fp.seek(tags[Tag.StripOffsets][0])
    data = frame.fp.read(length := tags[Tag.StripByteCounts][0])
    if len(data) < length:
        raise EOFError("it is cut short")
    if tags.get(Tag.FillOrder) == 2:
        data = data.translate(bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256)))
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    coding = Dictionary(K=-1, Columns=width, Rows=height, BlackIs1=tags.get(Tag.PhotometricInterpretation) == 1)
    fax = {"Filter": Name.CCITTFaxDecode, "DecodeParms": coding, "BitsPerComponent": 1}
    return _image_object(pdf, frame, data, Width=width, Height=height, **fax)


def _encode_as_fax(pdf: pikepdf.Pdf, frame: Image.Image) -> Stream:
    tiff = io.BytesIO()
    frame.copy().save(tiff, "TIFF", compression="group4", strip_size=1 << 30)
    tiff.seek(0)
    stream = _copy_fax(pdf, TiffImagePlugin.TiffImageFile(tiff))
    assert stream is not None
    return stream


def _from_pixels(pdf: pikepdf.Pdf, frame: Image.Image) -> Stream:
    if frame.has_transparency_data:
        pixels = frame.convert("LA" if frame.mode in ("1", "L", "LA") else "RGBA")
        stream = _from_pixels(pdf, pixels.convert(pixels.mode[:-1]))
        if (alpha := pixels.getchannel("A")).getextrema() != (255, 255):
            stream.SMask = _from_pixels(pdf, alpha)
            stream.SMask.ColorSpace = Name.DeviceGray
        return stream
    if frame.mode == "CMYK":
        return _image_object(pdf, frame, zlib.compress(frame.tobytes()), Filter=Name.FlateDecode)
    if frame.mode in ("I", "F"):
        frame = _stretch_to_16_bits(frame)
    elif frame.mode not in ("1", "L", "P", "RGB", "I;16", "I;16B"):
        frame = frame.convert("RGB")
    png = io.BytesIO()
    frame.save(png, "PNG", compress_level=6 if frame.mode == "1" else 2)
    return _from_png(pdf, frame, png.getvalue())


def _stretch_to_16_bits(frame: Any) -> Image.Image:
    """Scales 32-bit measurements to the 16 bits of grey that PDF can hold."""
    darkest, lightest = frame.getextrema()
    scale = 65535 / ((lightest - darkest) or 1)
    return frame.point(lambda value: (value - darkest) * scale).convert("I").convert("I;16")


def _from_png(pdf: pikepdf.Pdf, frame: Image.Image, png: bytes) -> Stream:
    """Copies a PNG's data, which PDF's Flate filter with a predictor reads as it is."""
    chunks: dict[bytes, bytearray] = {}
    position = 8
    while b"IEND" not in chunks:
        if position + 8 > len(png):
            raise EOFError("it is cut short")
        length, kind = struct.unpack_from(">I4s", png, position)
        chunks.setdefault(kind, bytearray()).extend(png[position + 8 : position + 8 + length])
        position += length + 12
    bits = chunks[b"IHDR"][8]
    coding = Dictionary(Predictor=15, Colors=len(frame.getbands()), BitsPerComponent=bits, Columns=frame.width)
    data = bytes(chunks[b"IDAT"])
    stream = _image_object(pdf, frame, data, Filter=Name.FlateDecode, DecodeParms=coding, BitsPerComponent=bits)
    if frame.mode == "P":
        palette = bytes(chunks[b"PLTE"])
        stream.ColorSpace = [Name.Indexed, _colour_space(pdf, frame, 3), len(palette) // 3 - 1, palette]
    return stream


def _image_object(pdf: pikepdf.Pdf, frame: Image.Image, data: bytes, **entries: Any) -> Stream:
    space = _colour_space(pdf, frame, len(frame.getbands()))
    usual = {"Width": frame.width, "Height": frame.height, "BitsPerComponent": 8, "ColorSpace": space}
    return pdf.make_stream(data, Type=Name.XObject, Subtype=Name.Image, **usual | entries)


def _colour_space(pdf: pikepdf.Pdf, frame: Image.Image, components: int) -> pikepdf.Object:
    profile = frame.info.get("icc_profile")
    if isinstance(profile, bytes) and profile[16:20] == _PROFILE_SPACES[components] and frame.mode != "1":
        return pikepdf.Array([Name.ICCBased, pdf.make_stream(profile, N=components)])
    return _DEVICE_SPACES[components]
