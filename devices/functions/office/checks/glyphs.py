# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Finds the characters that LibreOffice drew as an empty box or as nothing, because no font has them.

LibreOffice embeds a TrueType font's box as if it were the character's own glyph, so only the outline shows the problem.
"""

import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import pymupdf

from .....model.document import Finding
from .....model.failure import listed
from ....formats.text_check import RARE_CHARACTER
from .fonts import fonts_in

_MAPPING = re.compile(rb"<([0-9A-F]{2})> <((?:[0-9A-F]{4})+)>")
_MEANT_TO_BE_BLANK = "\u2800\u3164\uf020\ufffc"
"""Two fillers, the space of symbol fonts, and the placeholder for an object."""

logging.getLogger("fontTools").setLevel(logging.ERROR)  # It warns of the dates in every font that LibreOffice embeds.


def parse_to_unicode(character_map: bytes) -> dict[int, str]:
    """Returns the text for each code of a font, from the ToUnicode stream that LibreOffice wrote."""
    pairs = _MAPPING.findall(character_map)
    return {int(code, 16): bytes.fromhex(text.decode()).decode("utf-16-be", "replace") for code, text in pairs}


def check_outlines(pdf: pymupdf.Document, name: str) -> list[Finding]:
    fonts = {font for font, _, kind, *_ in fonts_in(pdf) if kind == "TrueType"}
    missing = sorted({character for font in fonts for character in _without_outline(pdf, font)})
    codes = listed([f"U+{ord(character):04X}" for character in missing])
    message = f"No installed font has some characters of '{name}', which show as a box or a gap: {codes}."
    return [Finding("glyph-missing", message)] if missing else []


def _without_outline(pdf: pymupdf.Document, font: int) -> Iterator[str]:
    texts = parse_to_unicode(_stream(pdf, font, "ToUnicode"))
    if not (doubtful := {code: text[0] for code, text in texts.items() if _may_be_missing(text[0])}):
        return
    from fontTools.ttLib import TTFont

    program: Any = TTFont(io.BytesIO(_stream(pdf, font, "FontDescriptor/FontFile2")))
    outlines, starts = program.reader["glyf"], program["loca"].locations
    box = outlines[starts[0] : starts[1]]
    glyphs = {code: glyph for table in program["cmap"].tables for code, glyph in table.cmap.items()}
    for code, character in doubtful.items():
        number = program.getGlyphID(glyphs[code]) if code in glyphs else 0
        if outlines[starts[number] : starts[number + 1]] in (box, b""):
            yield character


def _may_be_missing(character: str) -> bool:
    category = unicodedata.category(character)
    is_visible = category[0] in "LNPS" or category in ("Co", "Cn")
    return is_visible and bool(RARE_CHARACTER.match(character)) and character not in _MEANT_TO_BE_BLANK


def _stream(pdf: pymupdf.Document, font: int, path: str) -> bytes:
    kind, reference = pdf.xref_get_key(font, path)
    return (pdf.xref_stream(int(reference.split()[0])) or b"") if kind == "xref" else b""
