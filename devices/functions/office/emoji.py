"""Draws the emoji that LibreOffice leaves blank.

LibreOffice 7.4 embeds a colour font as if it had outlines, so its glyphs take up room and show nothing.
Such a font is replaced by a Type 3 font with a picture for each glyph. The pages and their text stay as they are.
"""

from contextlib import suppress
from pathlib import Path

import pikepdf
from pikepdf import Array, Dictionary, Name, Object
from PIL import Image, ImageDraw, ImageFont

from ....model.failure import listed
from ...formats.fonts import colour_fonts, family_key
from .checks.glyphs import parse_to_unicode
from .office_file import OfficeFile

_PIXELS = 109
"""The one size in which Noto Color Emoji has pictures."""
_UNITS = 1000
"""The font's size in the units of a glyph."""


def draw_emoji(path: Path, file: OfficeFile) -> None:
    blank: list[str] = []
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        fonts = [each for each in pdf.objects if isinstance(each, Dictionary) and each.get("/Subtype") == "/TrueType"]
        font_files = [(font, colour_fonts().get(family_key(str(font.BaseFont)))) for font in fonts]
        for font, font_file in font_files:
            if font_file:
                blank += _replace_glyphs(pdf, font, font_file)
        if any(font_file for _, font_file in font_files):
            pdf.save(path, deterministic_id=True)
    if blank:
        file.report("glyph-missing", f"Some emoji of '{file.name}' could not be drawn: {listed(blank, 20, ' ')}.")


def _replace_glyphs(pdf: pikepdf.Pdf, font: Object, file: Path) -> list[str]:
    """Returns the emoji that stay blank."""
    texts = parse_to_unicode(font.ToUnicode.read_bytes()) if Name.ToUnicode in font else {}
    glyphs, pictures, blank = Dictionary(), Dictionary(), list[str]()
    for code, width in enumerate(font.Widths.as_list()):
        text = texts.get(code, "")
        drawing = f"{width} 0 d0"
        if drawn := _picture(text, file):
            picture, descent = drawn
            pictures[f"/g{code}"] = _image(pdf, picture)
            height, bottom = (round(pixels * _UNITS / _PIXELS) for pixels in (picture.height, -descent))
            drawing += f" q {width} 0 0 {height} 0 {bottom} cm /g{code} Do Q"
        elif width and text.strip():
            blank.append(text)
        glyphs[f"/g{code}"] = pdf.make_stream(drawing.encode())
    del font.FontDescriptor, font.BaseFont
    font.Subtype, font.CharProcs, font.Resources = Name.Type3, glyphs, Dictionary(XObject=pictures)
    font.FontMatrix, font.FontBBox = Array([1 / _UNITS, 0, 0, 1 / _UNITS, 0, 0]), Array([0, -250, 1250, 950])
    font.Encoding = Dictionary(Differences=[0, *(Name(f"/g{code}") for code in range(len(font.Widths)))])
    return blank


def _picture(text: str, file: Path) -> tuple[Image.Image, float] | None:
    """Returns the picture of an emoji, and how many of its pixels are below the baseline."""
    with suppress(OSError):  # The font has no pictures of this size.
        face = ImageFont.truetype(file, _PIXELS)
        left, top, right, bottom = face.getbbox(text, anchor="ls")
        picture = Image.new("RGBA", (int(right - left), int(bottom - top)), (255, 255, 255, 0))
        ImageDraw.Draw(picture).text((-left, -top), text, "black", face, anchor="ls", embedded_color=True)
        if picture.getbbox():
            return picture, bottom
    return None


def _image(pdf: pikepdf.Pdf, picture: Image.Image) -> Object:
    def stream(channels: Image.Image, colours: Name) -> Object:
        size = {"Width": picture.width, "Height": picture.height}
        return pdf.make_stream(channels.tobytes(), Subtype=Name.Image, ColorSpace=colours, BitsPerComponent=8, **size)

    image = stream(picture.convert("RGB"), Name.DeviceRGB)
    image.SMask = stream(picture.getchannel("A"), Name.DeviceGray)
    return image
