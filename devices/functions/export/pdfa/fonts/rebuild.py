# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Gives a font a new program, which has just the glyphs that the pages show, as a viewer draws them."""

import re
import zlib
from typing import Any

from fontTools import agl
from pikepdf import Array, Dictionary, Name, Object, Stream

from .....formats.pdf.objects import dictionary, name_of, number, numbers
from ..editor import Editor
from . import cff, cmaps
from .loaded import Glyph, LoadedFont
from .program import SYMBOLIC
from .substitute import SubstituteFont
from .usage import MAX_CID, NOTDEF, WIN_ANSI, descendant, glyph_names, is_composite

_NONSYMBOLIC = 32
_MAX_STRETCH = 1.1
_DEFAULT_METRICS = {"/ItalicAngle": 0, "/Ascent": 750, "/Descent": -250, "/CapHeight": 700, "/StemV": 80}


class FontRebuild:
    def __init__(self, editor: Editor, loaded: LoadedFont) -> None:
        self._editor = editor
        self._loaded = loaded
        self.substitute = None if loaded.is_embedded else SubstituteFont(loaded)
        self.missing: list[str] = []
        """The visible characters for which no substitute has a glyph."""

    def run(self) -> None:
        if is_composite(self._loaded.font):
            self._rebuild_composite()
        else:
            self._rebuild_simple()
        self._loaded.font.Type = Name.Font
        self._editor.changed = self._editor.text_changed = True

    def _rebuild_simple(self) -> None:
        font = self._loaded.font
        stated = glyph_names(font)
        charstrings: dict[str, Any] = {}
        renamed: list[object] = []
        for glyph in self._loaded.glyphs:
            name = self._glyph_name(glyph, stated.get(glyph.cid))
            unique = f"{name}.{glyph.cid}" if name in charstrings else name
            charstrings[unique] = self._charstring(glyph)
            renamed += [glyph.cid, Name(f"/{unique}")]
        widths = {glyph.cid: glyph.width for glyph in self._loaded.glyphs} or {0: 0}
        font.FontDescriptor = self._descriptor(charstrings, None)
        font.Subtype, font.BaseFont = Name.Type1, font.FontDescriptor.FontName
        font.FirstChar, font.LastChar = min(widths), max(widths)
        font.Widths = Array(widths.get(code, 0) for code in range(min(widths), max(widths) + 1))
        font.Encoding = Dictionary(Type=Name.Encoding, Differences=renamed)

    def _glyph_name(self, glyph: Glyph, stated: str | None) -> str:
        """Chooses a glyph's name, from which viewers take the text if the font has no map to Unicode."""
        loaded, character = self._loaded, self._loaded.character(glyph)
        has_own_names = glyph.gid and loaded.font.get("/Subtype") != Name.TrueType
        candidates = (
            stated,
            loaded.name_in_program(glyph) if has_own_names else None,
            agl.UV2AGL.get(ord(character), f"u{ord(character):04X}") if character else None,
            WIN_ANSI[glyph.cid],
        )
        usable = (name for name in candidates if name and name != NOTDEF and re.fullmatch(r"[!-~]{1,100}", name))
        return next(usable, f"code{glyph.cid}")

    def _rebuild_composite(self) -> None:
        font, old = self._loaded.font, descendant(self._loaded.font)
        taken = {glyph.cid for glyph in self._loaded.glyphs}
        unused = (cid for cid in range(MAX_CID, 0, -1) if cid not in taken)
        # CID 0 is the glyph for missing characters, which no page may show. Its outline moves to an unused CID.
        cids = {glyph.code: glyph.cid if 0 < glyph.cid <= MAX_CID else next(unused) for glyph in self._loaded.glyphs}
        by_cid = dict(sorted(((cids[glyph.code], glyph) for glyph in self._loaded.glyphs), key=lambda pair: pair[0]))
        collection = cmaps.collection_of(old)
        if not all(re.fullmatch(r"[!-~]+", part) for part in collection[:2]):
            collection = "Adobe", "Identity", 0
        charstrings = {f"cid{cid:05}": self._charstring(glyph) for cid, glyph in by_cid.items()}
        descriptor = self._descriptor(charstrings, collection)
        new = Dictionary({key: old[key] for key in ("/W2", "/DW2") if key in old})
        new.Type, new.Subtype, new.BaseFont = Name.Font, Name.CIDFontType0, descriptor.FontName
        new.CIDSystemInfo, new.FontDescriptor = cmaps.as_dictionary(collection), descriptor
        new.W = Array(entry for cid, glyph in by_cid.items() for entry in (cid, [glyph.width]))
        font.BaseFont, font.DescendantFonts = descriptor.FontName, Array([self._editor.pdf.make_indirect(new)])
        if set(by_cid) != taken or not cmaps.has_allowed_cmap(font):
            embed_cmap(self._editor, self._loaded, cids)
        _add_unicode_map(self._editor, self._loaded)

    def _charstring(self, glyph: Glyph) -> Any:
        # Invisible text needs its outlines too: PDFium skips a letter that stands alone and has none.
        if not self.substitute:
            return cff.charstring(glyph.width, self._loaded.program, glyph.gid)
        program, gid = self.substitute.find(glyph)
        if not gid:
            if glyph.is_visible and (character := self._loaded.character(glyph)).strip() and character.isprintable():
                self.missing.append(character)
            return cff.charstring(glyph.width)
        # The glyph is fitted to the width that the PDF states, so that letters do not overlap.
        own_width = 1000 * program.fz_advance_glyph(gid, 0)
        stretch = min(_MAX_STRETCH, glyph.width / own_width) if own_width > 0 and glyph.width > 0 else 1
        return cff.charstring(glyph.width, program, gid, stretch)

    def _descriptor(self, charstrings: dict[str, Any], collection: cmaps.Collection | None) -> Object:
        pdf, font = self._editor.pdf, descendant(self._loaded.font)
        old = dictionary(font.get("/FontDescriptor"))
        family = re.sub(r"^/([A-Z]{6}\+)?|[^\w,.-]", "", name_of(font.get("/BaseFont")), flags=re.ASCII)[:100]
        checksum = zlib.crc32(repr([(name, each.program) for name, each in charstrings.items()]).encode())
        name = "".join(chr(ord("A") + checksum // 26**place % 26) for place in range(6)) + f"+{family or 'Unnamed'}"
        subtype = Name.CIDFontType0C if collection else Name.Type1C
        bounds = self._loaded.program.fz_font_bbox()
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=Name(f"/{name}"),
            Flags=int(number(old.get("/Flags"))) & ~_NONSYMBOLIC | SYMBOLIC,
            FontBBox=numbers(old.get("/FontBBox"))
            or [round(1000 * each) for each in (bounds.x0, bounds.y0, bounds.x1, bounds.y1)],
            FontFile3=pdf.make_stream(cff.build(name, charstrings, collection), Subtype=subtype),
        )
        for key, default in _DEFAULT_METRICS.items():
            descriptor[key] = number(old.get(key), default)
        return pdf.make_indirect(descriptor)


def embed_cmap(editor: Editor, loaded: LoadedFont, cids: dict[bytes, int]) -> None:
    font = loaded.font
    collection = cmaps.collection_of(descendant(font))
    descendant(font).CIDSystemInfo = cmaps.as_dictionary(collection)
    editor.set(font, "/Encoding", cmaps.encoding(editor.pdf, cids, collection, loaded.is_vertical))
    _add_unicode_map(editor, loaded)


def _add_unicode_map(editor: Editor, loaded: LoadedFont) -> None:
    """Adds a map to Unicode if there is none, since viewers took the text from the old CMap or program."""
    font = loaded.font
    characters = {glyph.code: character for glyph in loaded.glyphs if (character := loaded.character(glyph))}
    if characters and not isinstance(font.get("/ToUnicode"), Stream):
        font.ToUnicode = cmaps.to_unicode(editor.pdf, characters)
    editor.text_changed = True
