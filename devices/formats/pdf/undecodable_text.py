"""Detects text in fonts that do not map their glyphs to characters. MuPDF returns U+FFFD for each such glyph."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
from typing import cast

import pymupdf

UNKNOWN = "\ufffd"

_GARBLED_SHARE, _GARBLED_COUNT = 1 / 3, 20
"""Fewer undecodable characters are usually bullets and mathematical signs, which OCR would not get right either."""
_EMPTY_MAPPING = re.compile(rb">\s*<>")


def is_garbled(page: pymupdf.Page, text: str) -> bool:
    """Returns whether so much of the page's text is undecodable that OCR would do better."""
    count = text.count(UNKNOWN)
    if count < _GARBLED_COUNT or count < _GARBLED_SHARE * len("".join(text.split())):
        return False
    return not has_textless_glyphs(page)


def has_textless_glyphs(page: pymupdf.Page) -> bool:
    """Returns whether a font maps glyphs to no text on purpose. MuPDF returns U+FFFD for those too.

    Nothing is lost in that case. When an Arabic or Indic syllable takes several glyphs, some programs assign all of its
    text to one of them.
    """
    pdf = cast(pymupdf.Document, page.parent)
    entries = (pdf.xref_get_key(xref, "ToUnicode") for xref, *_ in page.get_fonts() if xref)
    maps = (pdf.xref_stream(int(reference.split()[0])) for kind, reference in entries if kind == "xref")
    return any(_EMPTY_MAPPING.search(each or b"") for each in maps)
