"""Writes words onto PDF pages as invisible text, in a font that has the same glyph for every character."""

import math
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import pikepdf
from msgspec.structs import replace
from pikepdf import Array, Dictionary, Matrix, Name

from .page import PageWords, TextLine, Word, is_right_to_left, nearest_rotation

ADVANCE, ASCENT, DESCENT = 500, 800, 200
"""The glyph's metrics, in thousandths of the font size."""

_FONT_NAME = Name("/OakgallInvisible")


class TextLayerWriter:
    """Call `write` for each page that gets text, and then `finish` once."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type0))
        self._name = Name(f"/Ocr{self._font.objgen[0]}")
        self._codes: dict[str, str] = {}

    def write(self, target: pikepdf.Page, page: PageWords) -> None:
        placement = Matrix(*page.placement)
        operators = (text for block in page.blocks for line in block for text in self._line_operators(line, placement))
        # The text is drawn first, so that no graphics state left by the page's own content can affect it.
        content = "\n".join(["q BT 3 Tr", *operators, "ET Q\n"])
        target.add_resource(self._font, Name.Font, self._name)
        target.contents_add(self._stream(content.encode()), prepend=True)

    def _line_operators(self, line: TextLine, placement: Matrix) -> Iterator[str]:
        """Yields the operators for a line. Words stay parallel to a page edge, because poppler splits slanted ones."""
        words = sorted((_unrotated(word, line.turn) for word in line.words if word.text), key=lambda word: word.box)
        if not words:
            return
        to_page = Matrix().rotated(line.turn) @ placement
        axes = Matrix().rotated(nearest_rotation(to_page.shorthand))
        to_axes, scale = to_page @ axes.inverse(), math.hypot(placement.a, placement.b)
        height = max(1, *(word.box[3] - word.box[1] for word in words))
        yield f"{self._name} {height * scale:.2f} Tf {' '.join(str(round(each)) for each in axes.shorthand)} Tm"
        x = y = 0.0
        for word, following in zip_longest(words, words[1:]):
            left, _, right, bottom = word.box
            if word.joined and following:
                right = following.box[0]  # PDF readers treat any gap as a space.
            length = max(1, right - left)
            middle, baseline = to_axes.transform((left + length / 2, bottom - height * DESCENT / 1000))
            dx, dy = round(middle - scale * length / 2 - x, 1), round(baseline - y, 1)
            x, y = x + dx, y + dy
            stretch = max(1, round(100 * length / (len(word.text) * height * ADVANCE / 1000)))
            yield f"{dx:g} {dy:g} Td {stretch} Tz<{self._encode(word)}>Tj"

    def _encode(self, word: Word) -> str:
        # PDF readers expect Arabic and Hebrew from left to right, and restore their order themselves.
        text = word.text[::-1] if is_right_to_left(word.text) else word.text
        text += "" if word.joined else " "
        return "".join(self._codes.setdefault(character, f"{len(self._codes) + 1:04x}") for character in text)

    def finish(self) -> None:
        """Completes the font dictionary, which depends on the characters that were written."""
        program = Path(__file__).with_name("invisible.ttf").read_bytes()
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=_FONT_NAME,
            Flags=5,
            FontBBox=[0, -DESCENT, ADVANCE, ASCENT],
            ItalicAngle=0,
            Ascent=ASCENT,
            Descent=-DESCENT,
            CapHeight=ASCENT,
            StemV=80,
            FontFile2=self._stream(program, Length1=len(program)),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=_FONT_NAME,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=self._pdf.make_indirect(descriptor),
            DW=ADVANCE,
            CIDToGIDMap=self._stream(b"\0\0" + b"\0\1" * len(self._codes)),
        )
        self._font.BaseFont = _FONT_NAME
        self._font.Encoding = Name("/Identity-H")
        self._font.DescendantFonts = Array([self._pdf.make_indirect(glyphs)])
        self._font.ToUnicode = self._stream("\n".join(self._to_unicode()).encode())

    def _to_unicode(self) -> Iterator[str]:
        yield "/CIDInit /ProcSet findresource begin 12 dict begin begincmap"
        yield "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def"
        yield "/CMapName /Adobe-Identity-UCS def /CMapType 2 def 1 begincodespacerange <0000> <ffff> endcodespacerange"
        pairs = [f"<{code}> <{character.encode('utf-16-be').hex()}>" for character, code in self._codes.items()]
        for start in range(0, len(pairs), 100):  # A section may have at most 100 entries.
            section = pairs[start : start + 100]
            yield from (f"{len(section)} beginbfchar", *section, "endbfchar")
        yield "endcmap CMapName currentdict /CMap defineresource pop end end"

    def _stream(self, content: bytes, **entries: object) -> pikepdf.Stream:
        return self._pdf.make_stream(zlib.compress(content), Filter=Name.FlateDecode, **entries)


def _unrotated(word: Word, turn: int) -> Word:
    """Returns the word with its box rotated so that its line is horizontal."""
    left, top, right, bottom = word.box
    for _ in range(turn // 90):
        left, top, right, bottom = top, -right, bottom, -left
    return replace(word, box=(left, top, right, bottom))
