# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Repairs graphics states and images (6.2.5 to 6.2.10)."""

import re
import struct

import pymupdf
from pikepdf import Array, Dictionary, Name, Object, Stream
from pymupdf import mupdf

from ....formats.pdf.objects import dictionary, name_of, names, number, one_or_more
from .bridge import as_rgb, in_mupdf
from .editor import Editor, UnrepairableError

INTENTS = names("RelativeColorimetric AbsoluteColorimetric Perceptual Saturation")
DEPTHS = (None, 1, 2, 4, 8, 16)
_BLEND_MODES = names(
    "Normal Compatible Multiply Screen Overlay Darken Lighten ColorDodge ColorBurn HardLight SoftLight Difference "
    "Exclusion Hue Saturation Color Luminosity"
)
_SRGB, _GREY, _SYCC = 16, 17, 18
"""Colour spaces, as JPEG 2000 numbers them."""
_CMYK_BOX = re.compile(rb"colr\x01..\0\0\0\x0c", re.DOTALL)


def repair_graphics_state(editor: Editor, state: Object) -> None:
    if any(_changes_colours(editor, each) for each in one_or_more(state.get("/TR2", state.get("/TR")))):
        message = f"PDF/A allows no transfer functions, so some colours of '{editor.name}' are shown without theirs."
        editor.report("colours-changed", message)
    editor.drop(state, ["/TR", "/HTP"] if state.get("/TR2") == Name.Default else ["/TR", "/TR2", "/HTP"])
    halftone = dictionary(state.get("/HT"))
    is_plain = halftone.get("/HalftoneType") == 1 and not {"/HalftoneName", "/TransferFunction"} & halftone.keys()
    if not isinstance(state.get("/HT"), Name) and not is_plain:
        editor.drop(state, ["/HT"])  # It only tells a press how to screen the page.
    repair_intent(editor, state, "/RI")
    modes = one_or_more(state.get("/BM"))
    if any(name_of(mode) not in _BLEND_MODES for mode in modes):
        editor.set(state, "/BM", next((mode for mode in modes if name_of(mode) in _BLEND_MODES), Name.Normal))


def is_transparent(state: Object) -> bool:
    blends = state.get("/BM") not in (None, Name.Normal, Name.Compatible)
    is_masked = isinstance(state.get("/SMask"), Dictionary)
    return blends or is_masked or any(number(state.get(key), 1) < 1 for key in ("/ca", "/CA"))


def _changes_colours(editor: Editor, transfer: Object) -> bool:
    # Most transfer functions, which printer drivers add, change next to nothing.
    if not isinstance(transfer, Dictionary | Stream):
        return False
    space = Array([Name.Separation, Name.Transfer, Name.DeviceGray, transfer])
    return any(abs((as_rgb(editor.pdf, space, [grey]) or [grey])[0] - grey) > 0.1 for grey in (0, 0.5, 1))


def repair_intent(editor: Editor, holder: Object, key: str) -> None:
    if name_of(holder.get(key)) not in INTENTS:
        editor.drop(holder, [key])


def repair_image(editor: Editor, image: Object) -> None:
    editor.drop(image, ["/Alternates", "/OPI"])
    if image.get("/Interpolate") is True:
        editor.drop(image, ["/Interpolate"])
    repair_intent(editor, image, "/Intent")
    depth, is_jpeg_2000 = image.get("/BitsPerComponent"), Name.JPXDecode in one_or_more(image.get("/Filter"))
    if is_jpeg_2000 and "/ColorSpace" not in image and _CMYK_BOX.search(_jpeg_2000_header(image)):
        editor.set(image, "/ColorSpace", Name.DeviceCMYK)  # It then gets a profile, like any other device colour.
    if image.get("/ImageMask") is True:
        if depth not in (None, 1):
            editor.set(image, "/BitsPerComponent", 1)
    elif depth not in DEPTHS or (is_jpeg_2000 and not _is_baseline(image)):
        _store_as_pixels(editor, image)


def repair_deep_mask(editor: Editor, image: Object, mask: Object) -> None:
    """Turns a grey image that is used as a mask into a soft mask, since a mask must have one bit per pixel."""
    if mask.get("/ImageMask") is True:
        return
    if "/SMask" not in image:
        image.SMask = mask
    editor.drop(image, ["/Mask"])


def _jpeg_2000_header(image: Object) -> bytes:
    """Returns the part of a JPEG 2000 file that describes its pixels."""
    return image.read_raw_bytes()[:65536].partition(b"jp2c")[0]


def _is_baseline(image: Object) -> bool:
    # JPEG 2000 must have 1, 3 or 4 channels of one depth, and one usual colour space unless the PDF names it.
    head = _jpeg_2000_header(image)
    header, colours = head.partition(b"ihdr")[2], head.split(b"colr")[1:]
    if len(header) < 11 or b"bpcc" in head:
        return False
    channels, depth = struct.unpack_from(">HB", header, 8)
    if channels not in (1, 3, 4) or depth & 0x7F >= 38:
        return False
    if "/ColorSpace" in image:
        return True
    if len(colours) != 1 or len(colours[0]) < 7:
        return False
    method, space = struct.unpack_from(">B2xI", colours[0])
    return method == 2 or (method == 1 and space in (_SRGB, _GREY, _SYCC))


def _store_as_pixels(editor: Editor, image: Object) -> None:
    """Decodes the image and stores the same pixels without loss."""
    with in_mupdf(editor.pdf, [image]) as (copy,):
        try:
            loaded = mupdf.pdf_load_image(copy.pdf_get_bound_document(), copy)
            pixmap = pymupdf.Pixmap("raw", mupdf.fz_get_unscaled_pixmap_from_image(loaded))
        except mupdf.FzErrorBase:
            raise UnrepairableError("a damaged image") from None
        if pixmap.n - pixmap.alpha != 1:
            pixmap = pymupdf.Pixmap(pymupdf.csRGB, pixmap)
        samples = pixmap.samples
    size = {"Width": pixmap.width, "Height": pixmap.height, "BitsPerComponent": 8}
    colours = pixmap.n - pixmap.alpha
    if pixmap.alpha:
        if image.get("/SMaskInData"):
            alpha = samples[colours :: pixmap.n]
            mask = editor.pdf.make_stream(alpha, Subtype=Name.Image, ColorSpace=Name.DeviceGray, **size)
            mask.Matte = [0] * colours  # MuPDF has multiplied the colours by their opacity.
            image.SMask = mask
        samples = bytearray(samples)
        del samples[colours :: pixmap.n]
    image.write(bytes(samples))
    editor.drop(image, ["/Decode", "/SMaskInData"])
    for key, value in (size | {"ColorSpace": Name.DeviceGray if colours == 1 else Name.DeviceRGB}).items():
        editor.set(image, f"/{key}", value)
