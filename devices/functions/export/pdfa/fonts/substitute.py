# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Chooses the outlines for a font that the PDF does not embed."""

import re
from functools import lru_cache

from pymupdf import mupdf

from .....formats.fonts import family_key, have_same_metrics, match_font
from .....formats.pdf.drawing import STANDARD_FONT
from .....formats.pdf.objects import at, name_of, number, text_of
from .loaded import Glyph, LoadedFont
from .usage import descendant, glyph_names, is_composite

_SERIF = 2
_STYLES = {"bold": "Bold|Black|Heavy", "italic": "Italic|Oblique"}
_LANGUAGES = {"Japan1": "ja", "GB1": "zh-cn", "CNS1": "zh-tw", "Korea1": "ko"}


class SubstituteFont:
    """Uses the font itself if it is installed, or one with the same metrics, or else the one that MuPDF draws with."""

    def __init__(self, loaded: LoadedFont) -> None:
        self._loaded = loaded
        self._installed: mupdf.FzFont | None = None
        self._names = {} if is_composite(loaded.font) else glyph_names(loaded.font)
        font = descendant(loaded.font)
        name = name_of(font.get("/BaseFont"))
        self.is_faithful = not loaded.is_substitute
        if self.is_faithful and STANDARD_FONT.fullmatch(name[1:]):
            return
        style = "".join(f":{style}" for style, words in _STYLES.items() if re.search(words, name))
        family, path, index = match_font(family_key(name) + style)
        is_match = bool(family) and have_same_metrics(name, family)
        self.is_faithful |= is_match
        language = _LANGUAGES.get(text_of(at(font, "/CIDSystemInfo", "/Ordering")))
        if not is_match and language:
            is_serif = int(number(at(font, "/FontDescriptor", "/Flags"))) & _SERIF
            family, path, index = match_font(f"{'serif' if is_serif else 'sans'}:lang={language}{style}")
        # Only MuPDF knows which punctuation takes another form in vertical writing.
        if family and (is_match or language) and not loaded.is_vertical:
            self._installed = _open(path, index)

    def find(self, glyph: Glyph) -> tuple[mupdf.FzFont, int]:
        """Returns a font and the glyph's number in it. The number is 0 if no font has the character."""
        character = self._loaded.character(glyph)
        if character and self._installed and (gid := self._installed.fz_encode_character(ord(character))):
            return self._installed, gid
        # For a glyph name that its font lacks, MuPDF takes whatever glyph has that code.
        is_named_glyph = self._names.get(glyph.cid) in (None, self._loaded.name_in_program(glyph))
        if (glyph.gid and is_named_glyph) or not character or not character.isprintable():
            return self._loaded.program, glyph.gid
        gid, fallback = self._loaded.program.fz_encode_character_with_fallback(ord(character), 0, 0)  # pyright: ignore
        return fallback, gid


@lru_cache(maxsize=4)
def _open(path: str, index: int) -> mupdf.FzFont:
    return mupdf.fz_new_font_from_file(None, path, index, 0)
