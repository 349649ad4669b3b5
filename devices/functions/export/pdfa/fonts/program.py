# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Checks an embedded font program against the glyphs that the pages show (6.2.11.4 to 6.2.11.8).

Viewers try many ways to find a glyph. PDF/A relies on the one way that ISO 32000 prescribes, so a font passes only if
that way leads to the glyph that MuPDF draws.
"""

import io
import logging
import re
import struct
from typing import Any

from fontTools import agl, cffLib
from fontTools.ttLib import TTFont, TTLibError
from pikepdf import Name, Stream

from .....formats.pdf.objects import data_of, dictionary, name_of, number, text_of
from .loaded import Glyph, LoadedFont
from .usage import MAC_ROMAN, NOTDEF, base_encoding, descendant, differences, glyph_names, is_composite

logging.getLogger("fontTools").setLevel(logging.CRITICAL)  # It warns of harmless oddities in most subset fonts.

SYMBOLIC = 4
_PROGRAMS = {
    "/Type1": {("/FontFile", ""), ("/FontFile3", "/Type1C"), ("/FontFile3", "/OpenType")},
    "/MMType1": {("/FontFile", ""), ("/FontFile3", "/Type1C")},
    "/TrueType": {("/FontFile2", "")},
    "/CIDFontType0": {("/FontFile3", "/CIDFontType0C"), ("/FontFile3", "/OpenType")},
    "/CIDFontType2": {("/FontFile2", "")},
}
"""For each type of font, the keys and subtypes of the streams that may hold its program."""
_SIGNATURES = {"/FontFile": (b"%!",), "/FontFile2": (b"\0\1\0\0", b"true"), "/FontFile3": (b"\1", b"OTTO")}
_UNREADABLE = (TTLibError, struct.error, AssertionError, LookupError, ValueError, AttributeError, TypeError)
"""fontTools has no error of its own for most kinds of damage."""


class FontProgram:
    """An embedded font program. Call `is_valid` first, since the other methods require a valid program."""

    def __init__(self, loaded: LoadedFont) -> None:
        self._loaded = loaded
        self._font = descendant(loaded.font)
        self._descriptor = dictionary(self._font.get("/FontDescriptor"))
        self._cids = set[int]()

    def is_valid(self) -> bool:
        loaded = self._loaded
        keys = [key for key in _SIGNATURES if isinstance(self._descriptor.get(key), Stream)]
        if not loaded.is_embedded or len(keys) != 1:
            return False
        stream = self._descriptor[keys[0]]
        data, subtype = data_of(stream), name_of(stream.get("/Subtype"))
        if (keys[0], subtype) not in _PROGRAMS.get(name_of(self._font.get("/Subtype")), ()):
            return False
        if not data.startswith(_SIGNATURES[keys[0]]) or data.startswith(b"OTTO") != (subtype == "/OpenType"):
            return False
        try:
            has_glyphs = self._has_glyphs(data)
        except (*_UNREADABLE, NotImplementedError):
            return False
        drawn = (glyph for glyph in loaded.glyphs if glyph.is_visible)
        return has_glyphs and all(abs(loaded.width_in_program(glyph) - glyph.width) <= 1 for glyph in drawn)

    def has_wrong_glyph_list(self) -> bool:
        # The descriptor of a subset may list its glyphs, and must then list them all.
        if not re.match(r"/[A-Z]{6}\+", name_of(self._font.get("/BaseFont"))):
            return False
        if is_composite(self._loaded.font):
            bits = "".join(f"{byte:08b}" for byte in data_of(self._descriptor.get("/CIDSet")))
            listed = {match.start() for match in re.finditer("1", bits)}
            return "/CIDSet" in self._descriptor and listed - {0} != self._cids - {0}
        if "/CharSet" not in self._descriptor:
            return False
        present = {self._loaded.program.fz_get_glyph_name2(gid) for gid in range(1, self._loaded.glyph_count)}
        return set(re.findall(r"/([^/\s]+)", text_of(self._descriptor.CharSet))) - {NOTDEF} != present

    def _has_glyphs(self, data: bytes) -> bool:
        loaded = self._loaded
        if any(glyph.gid == 0 for glyph in loaded.glyphs):
            return False
        if is_composite(loaded.font):
            self._cids = self._true_type_cids() if self._font.Subtype == Name.CIDFontType2 else _cff_cids(data)
            return all(glyph.cid and glyph.cid in self._cids for glyph in loaded.glyphs)
        if self._font.Subtype == Name.TrueType:
            return self._has_true_type_glyphs(data)
        names = glyph_names(self._font)
        return all(loaded.name_in_program(glyph) == names[glyph.cid] for glyph in loaded.glyphs if glyph.cid in names)

    def _true_type_cids(self) -> set[int]:
        count = self._loaded.glyph_count
        if not isinstance(mapping := self._font.get("/CIDToGIDMap"), Stream):
            return set(range(count))
        data = data_of(mapping)
        return {cid for cid, gid in enumerate(struct.unpack_from(f">{len(data) // 2}H", data)) if gid < count}

    def _has_true_type_glyphs(self, data: bytes) -> bool:
        program: Any = TTFont(io.BytesIO(data), lazy=True)
        program.setGlyphOrder([str(gid) for gid in range(self._loaded.glyph_count)])
        tables = {(table.platformID, table.platEncID): table for table in program["cmap"].tables}
        is_symbolic = int(number(self._descriptor.get("/Flags"))) & SYMBOLIC
        if is_symbolic:
            is_allowed = "/Encoding" not in self._font and (len(tables) == 1 or (3, 0) in tables)
        else:
            renamed = differences(self._font).values()
            is_allowed = base_encoding(self._font) in ("/WinAnsiEncoding", "/MacRomanEncoding") and (
                not renamed or ((3, 1) in tables and all(name in agl.LEGACY_AGL2UV for name in renamed))
            )
        names = {} if is_symbolic else glyph_names(self._font)
        return is_allowed and all(_look_up(glyph, names, tables) == str(glyph.gid) for glyph in self._loaded.glyphs)


def _look_up(glyph: Glyph, names: dict[int, str], tables: dict[tuple[int, int], Any]) -> str | None:
    """Finds a code in a TrueType font's cmap tables, as ISO 32000-1, 9.6.6.4 says. A symbolic font has no names."""
    if not names and (3, 0) in tables:
        symbols = tables[3, 0].cmap
        return symbols.get(min(symbols, default=0) & 0xFF00 | glyph.cid)
    if names and (3, 1) in tables:
        return tables[3, 1].cmap.get(agl.LEGACY_AGL2UV[names[glyph.cid]][0])
    return tables[1, 0].cmap.get(MAC_ROMAN.index(names[glyph.cid]) if names else glyph.cid)


def _cff_cids(data: bytes) -> set[int]:
    fonts: Any = cffLib.CFFFontSet()
    table = TTFont(io.BytesIO(data)).getTableData("CFF ") if data.startswith(b"OTTO") else data
    fonts.decompile(io.BytesIO(table), None)
    top = fonts[0]
    return {int(name[3:]) for name in top.charset[1:]} if "ROS" in top.rawDict else set(range(len(top.charset)))
