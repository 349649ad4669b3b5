# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Loads a font with MuPDF, to learn how a viewer draws it."""

import ctypes
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pymupdf import mupdf

from .usage import FontUse, is_composite, stated_widths

_NO_CHARACTER = (0, 0xFFFD)


class UnreadableFontError(Exception):
    pass


@dataclass(frozen=True)
class Glyph:
    code: bytes
    cid: int
    """The character identifier. In a simple font, it equals the code."""
    gid: int
    """The glyph's number in the font program. 0 is the glyph for missing characters."""
    width: float
    is_visible: bool


class LoadedFont:
    def __init__(self, use: FontUse, description: Any) -> None:
        self._description = description
        self._has_two_byte_codes = use.has_two_byte_codes
        self.font = use.font
        self.program = mupdf.FzFont(mupdf.ll_fz_keep_font(description.font))
        self.is_embedded = bool(description.is_embedded)
        self.is_substitute = bool(description.font.flags.ft_substitute)
        """Whether MuPDF took another font for it. A standard font, such as Helvetica or Arial, needs no substitute."""
        self.is_vertical = bool(description.wmode)
        self.glyph_count = int(description.font.glyph_count)
        widths, default = stated_widths(use.font)
        has_widths = is_composite(use.font) or bool(widths)
        visible = self._codes(use.visible)
        self.glyphs: list[Glyph] = []
        for code in sorted(visible | self._codes(use.invisible)):
            cid = max(0, mupdf.ll_pdf_lookup_cmap(description.encoding, int.from_bytes(code)))
            gid = max(0, mupdf.ll_pdf_font_cid_to_gid(description, cid))
            width = widths.get(cid, default) if has_widths or not gid else mupdf.ll_pdf_lookup_hmtx(description, cid).w
            self.glyphs.append(Glyph(code, cid, gid, width, code in visible))

    def name_in_program(self, glyph: Glyph) -> str:
        return self.program.fz_get_glyph_name2(glyph.gid)

    def width_in_program(self, glyph: Glyph) -> float:
        return 1000 * self.program.fz_advance_glyph(glyph.gid, 0)

    def character(self, glyph: Glyph) -> str:
        """Returns the character that the glyph stands for, or "" if that is unknown."""
        description, found = self._description, -1
        if description.to_unicode:
            found = mupdf.ll_pdf_lookup_cmap(description.to_unicode, glyph.cid)
        if found < 0 and glyph.cid < description.cid_to_ucs_len:
            found = (ctypes.c_ushort * description.cid_to_ucs_len).from_address(int(description.cid_to_ucs))[glyph.cid]
        return chr(found) if 0 <= found <= 0x10FFFF and found not in _NO_CHARACTER else ""

    def _codes(self, strings: Iterable[bytes]) -> set[bytes]:
        if not is_composite(self.font):
            return {bytes([code]) for code in set(b"".join(strings))}
        if self._has_two_byte_codes:
            return {text[start : start + 2] for text in strings for start in range(0, len(text) - 1, 2)}
        codes = set[bytes]()
        for text in map(memoryview, strings):
            end = mupdf.python_buffer_data(text[len(text) :])
            while text:
                length, _ = mupdf.ll_pdf_decode_cmap(self._description.encoding, mupdf.python_buffer_data(text), end)
                codes.add(bytes(text[:length]))
                text = text[length:]
        return codes


@contextmanager
def load(use: FontUse, copy: mupdf.PdfObj) -> Generator[LoadedFont]:
    """Loads a font. `copy` is MuPDF's copy of the font's dictionary."""
    try:
        description = mupdf.ll_pdf_load_font(copy.pdf_get_bound_document().m_internal, None, copy.m_internal)
    except (mupdf.FzErrorBase, TypeError):  # The binding fails with a TypeError as it builds some of MuPDF's errors.
        raise UnreadableFontError from None
    try:
        yield LoadedFont(use, description)
    finally:
        mupdf.ll_pdf_drop_font(description)
