# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Embeds the fonts that a PDF left to the viewer, and tidies those that it has."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import pikepdf
import pymupdf
from fontTools import agl
from fontTools.encodings.MacRoman import MacRoman
from fontTools.encodings.StandardEncoding import StandardEncoding
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.basePen import NullPen
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.transformPen import TransformPen
from pikepdf import Array, Dictionary, Name, Object

from ...inspect.pdf import STANDARD_FONT
from .cff import parse
from .objects import drop, items, names

_PROGRAMS = names("FontFile FontFile2 FontFile3")
_FIXED_PITCH, _SERIF, _SYMBOLIC, _NONSYMBOLIC = 1, 2, 4, 32
_FACES = {
    "sans": ("helv", "hebo", "heit", "hebi"),
    "serif": ("tiro", "tibo", "tiit", "tibi"),
    "mono": ("cour", "cobo", "coit", "cobi"),
}
_SYMBOL_FACES = {"Symbol": "symb", "ZapfDingbats": "zadb"}
_WIN_ANSI = [agl.UV2AGL.get(ord(each), ".notdef") for each in bytes(range(256)).decode("cp1252", "replace")]
_WIN_ANSI[0xA0], _WIN_ANSI[0xAD] = "space", "hyphen"
_WIN_ANSI[0xB2], _WIN_ANSI[0xB3], _WIN_ANSI[0xB9] = "twosuperior", "threesuperior", "onesuperior"
_ENCODINGS = {"/WinAnsiEncoding": _WIN_ANSI, "/MacRomanEncoding": MacRoman}


def mend_font(pdf: pikepdf.Pdf, font: Object) -> Iterator[str]:
    """Yields the font's name if another stands in for it."""
    descriptor = font.get(Name.FontDescriptor, Dictionary())
    drop(descriptor, names("CIDSet CharSet"))  # Optional, and an error if incomplete.
    kind = font.get(Name.Subtype)
    if kind == Name.CIDFontType2 and Name.CIDToGIDMap not in font:
        font.CIDToGIDMap = Name.Identity
    if kind in (Name.Type1, Name.MMType1, Name.TrueType) and not _PROGRAMS & set(descriptor.keys()):
        name = font.get(Name.BaseFont, Name.Helvetica).unparse()[1:].decode()
        if face := _face(name, int(descriptor.get(Name.Flags, 0))):
            _embed(pdf, font, face)
            if not STANDARD_FONT.fullmatch(name):
                yield name


def _face(name: str, flags: int) -> str | None:
    """Which of MuPDF's fonts stands in. None does for an unknown font of symbols."""
    if symbols := next((face for start, face in _SYMBOL_FACES.items() if name.startswith(start)), None):
        return symbols
    if re.search("dings", name, re.IGNORECASE):
        return None
    if flags & _FIXED_PITCH or "Courier" in name:
        family = "mono"
    else:
        family = "serif" if flags & _SERIF or "Times" in name else "sans"
    regular, bold, italic, bold_italic = _FACES[family]
    is_italic = re.search("Italic|Oblique", name)
    if re.search("Bold|Black|Heavy", name):
        return bold_italic if is_italic else bold
    return italic if is_italic else regular


def _embed(pdf: pikepdf.Pdf, font: Object, face: str) -> None:
    """Each glyph is fitted to the width that the PDF states, so that no letter moves."""
    source = _face_program(face)
    stated = dict(enumerate(items(font.get(Name.Widths)), int(font.get(Name.FirstChar, 0))))
    glyphs = {".notdef": T2CharStringPen(0, None).getCharString()}
    widths, differences = [0] * 256, []
    for code, glyph in enumerate(_glyph_names(font, source.Encoding if face in _SYMBOL_FACES.values() else None)):
        if glyph == ".notdef" or glyph not in source.CharStrings or (stated and not stated.get(code)):
            continue
        outline = source.CharStrings[glyph]
        outline.draw(NullPen())  # Which also reads its width.
        widths[code] = round(float(stated[code]) if stated else outline.width)
        pen = T2CharStringPen(widths[code], source.CharStrings)
        outline.draw(TransformPen(pen, (min(1.1, widths[code] / (outline.width or 1)), 0, 0, 1, 0, 0)))
        unique = f"{glyph}.{code}" if glyph in glyphs else glyph
        glyphs[unique] = pen.getCharString()
        differences += [code, Name(f"/{unique}")]
    font.FontDescriptor = _descriptor(pdf, face, glyphs)
    font.Subtype, font.BaseFont = Name.Type1, font.FontDescriptor.FontName
    font.FirstChar, font.LastChar, font.Widths = 0, 255, Array(widths)
    font.Encoding = Dictionary(Type=Name.Encoding, Differences=differences)


def _descriptor(pdf: pikepdf.Pdf, face: str, glyphs: dict[str, Any]) -> Object:
    """Of a new font program that has these glyphs."""
    source = _face_program(face)
    name = source.FullName.replace(" ", "")
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCFF(name, {}, glyphs, {})
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=Name(f"/{name}"),
        Flags=_SYMBOLIC if face in _SYMBOL_FACES.values() else _NONSYMBOLIC,
        FontBBox=list(source.FontBBox),
        ItalicAngle=source.ItalicAngle,
        Ascent=750,
        Descent=-250,
        CapHeight=700,
        StemV=80,
        FontFile3=pdf.make_stream(builder.font["CFF "].compile(builder.font), Subtype=Name.Type1C),
    )
    return pdf.make_indirect(descriptor)


def _glyph_names(font: Object, built_in: list[str] | None) -> list[str]:
    encoding = font.get(Name.Encoding)
    is_custom = isinstance(encoding, Dictionary)
    base = encoding.get(Name.BaseEncoding) if is_custom else encoding
    glyphs = list(built_in or _ENCODINGS.get(str(base), StandardEncoding))
    code = 0
    for entry in items(encoding.get(Name.Differences)) if is_custom else ():
        if not isinstance(entry, Name):
            code = int(entry)
        elif 0 <= code < len(glyphs):
            glyphs[code] = entry.unparse()[1:].decode()
            code += 1
    return glyphs


@cache
def _face_program(face: str) -> Any:
    return parse(pymupdf.Font(face).buffer)[0]
