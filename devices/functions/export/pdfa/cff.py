# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Restates CFF fonts in the forms that pikepdf's validator follows, for `validation.py`. They are not to draw with."""

import io
import math
from typing import Any

from fontTools import cffLib
from fontTools.pens.basePen import NullPen
from fontTools.ttLib import TTFont
from pikepdf import Dictionary, Name, NamePath, Object

from .objects import items


def parse(program: bytes) -> Any:
    fonts = cffLib.CFFFontSet()
    fonts.decompile(io.BytesIO(program), None)
    return fonts


def restate(font: Object) -> None:
    program = font.FontDescriptor.FontFile3
    fonts = parse(data := program.read_bytes())
    top = fonts[0]
    if font.Subtype == Name.Type1 and (glyph := _glyph_of_code_zero(top, data)):
        encoding = font.get(Name.Encoding, Dictionary())
        if isinstance(encoding, Dictionary) and Name.BaseEncoding not in encoding:
            differences = items(font.get(NamePath.Encoding.Differences))
            font.Encoding = Dictionary(Differences=[0, Name(f"/{glyph}"), *differences])
    changed = _scale_to_thousand(top)
    if font.Subtype == Name.CIDFontType0 and "ROS" not in top.rawDict:
        _key_by_number(top)
        changed, program.Subtype = True, Name.CIDFontType0C
    if changed:
        compiled = io.BytesIO()
        fonts.compile(compiled, TTFont(recalcBBoxes=False))
        program.write(compiled.getvalue())


def _glyph_of_code_zero(top: Any, data: bytes) -> str | None:
    """fontTools takes this code for unused. TeX's fonts have their minus and Gamma there."""
    if (start := top.rawDict.get("Encoding", 0)) < 2:
        return None
    count, table = data[start + 1], data[start + 2 :]
    ranges = zip(table[: 2 * count : 2], table[1 : 2 * count : 2], strict=True)
    codes = [first + n for first, more in ranges for n in range(more + 1)] if data[start] & 1 else list(table[:count])
    return top.charset[codes.index(0) + 1] if 0 in codes else None


def _scale_to_thousand(top: Any) -> bool:
    subfonts = list(top.FDArray) if "ROS" in top.rawDict else []
    inner = {tuple(sub.rawDict.get("FontMatrix", ())) for sub in subfonts}
    stated = [matrix[0] for matrix in (top.rawDict.get("FontMatrix"), *inner) if matrix]
    if not stated or len(inner) > 1:
        return False
    for holder in (top, *subfonts):
        holder.rawDict.pop("FontMatrix", None)
    if not math.isclose(scale := 1000 * math.prod(stated), 1):
        for glyph in top.CharStrings.values():
            glyph.draw(NullPen())
            glyph.setProgram([round(glyph.width * scale - glyph.private.nominalWidthX), "endchar"])
    return True


def _key_by_number(top: Any) -> None:
    """A composite font over a program with glyph names uses the glyphs' positions."""
    glyphs = top.CharStrings
    numbered = [".notdef", *(f"cid{number:05}" for number in range(1, len(top.charset)))]
    glyphs.charStrings = {new: glyphs.charStrings[old] for old, new in zip(top.charset, numbered, strict=True)}
    subfont: Any = cffLib.FontDict()
    subfont.Private = top.Private
    top.FDArray, top.FDSelect = cffLib.FDArrayIndex(), cffLib.FDSelect(format=3)
    top.FDArray.append(subfont)
    top.FDSelect.gidArray = [0] * len(numbered)
    top.ROS, top.charset = ("Adobe", "Identity", 0), numbered
    del top.Private
    top.rawDict.pop("Private", None)
