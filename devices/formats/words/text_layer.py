"""Writes words onto PDF pages as invisible text, in a font that has one shape for every character."""

import math
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import pikepdf
from msgspec.structs import replace
from pikepdf import Array, Dictionary, Matrix, Name

from .page import PageWords, TextLine, Word, is_right_to_left

ADVANCE, ASCENT, DESCENT = 500, 800, 200
"""The shape's measures, in thousandths of the font size."""

_FONT_NAME = Name("/OakgallInvisible")


class TextLayerWriter:
    """Call `write` for any pages, then `finish`."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type0))
        self._name = Name(f"/Ocr{self._font.objgen[0]}")
        self._codes: dict[str, str] = {}

    def write(self, target: pikepdf.Page, page: PageWords) -> None:
        placement = Matrix(*page.placement)
        shown = (text for block in page.blocks for line in block for text in self._show(line, placement))
        # Drawn first, it is safe from whatever state the page's own content leaves behind.
        content = "\n".join(["q BT 3 Tr", *shown, "ET Q\n"])
        target.add_resource(self._font, Name.Font, self._name)
        target.contents_add(self._stream(content.encode()), prepend=True)

    def _show(self, line: TextLine, placement: Matrix) -> Iterator[str]:
        """Each word runs along an edge of the page, even on a skewed line: poppler cuts slanted words apart."""
        words = sorted((_levelled(word, line.turn) for word in line.words if word.text), key=lambda word: word.box)
        if not words:
            return
        to_page = Matrix().rotated(line.turn) @ placement
        axes = Matrix().rotated(90 * quarter_turns(to_page))
        to_axes, scale = to_page @ axes.inverse(), math.hypot(placement.a, placement.b)
        height = max(1, *(word.box[3] - word.box[1] for word in words))
        yield f"{self._name} {height * scale:.2f} Tf {' '.join(str(round(each)) for each in axes.shorthand)} Tm"
        x = y = 0.0
        for word, following in zip_longest(words, words[1:]):
            left, _, right, bottom = word.box
            if word.joined and following:
                right = following.box[0]  # Readers take any gap for a space.
            length = max(1, right - left)
            middle, baseline = to_axes.transform((left + length / 2, bottom - height * DESCENT / 1000))
            across, up = round(middle - scale * length / 2 - x, 1), round(baseline - y, 1)
            x, y = x + across, y + up
            stretch = max(1, round(100 * length / (len(word.text) * height * ADVANCE / 1000)))
            yield f"{across:g} {up:g} Td {stretch} Tz<{self._encode(word)}>Tj"

    def _encode(self, word: Word) -> str:
        # PDF readers expect Arabic and Hebrew from left to right, and restore their order themselves.
        text = word.text[::-1] if is_right_to_left(word.text) else word.text
        text += "" if word.joined else " "
        return "".join(self._codes.setdefault(character, f"{len(self._codes) + 1:04x}") for character in text)

    def finish(self) -> None:
        """Describe the font, now that its characters are known."""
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
        for start in range(0, len(pairs), 100):  # The most that a section may have.
            section = pairs[start : start + 100]
            yield from (f"{len(section)} beginbfchar", *section, "endbfchar")
        yield "endcmap CMapName currentdict /CMap defineresource pop end end"

    def _stream(self, content: bytes, **entries: object) -> pikepdf.Stream:
        return self._pdf.make_stream(zlib.compress(content), Filter=Name.FlateDecode, **entries)


def quarter_turns(placement: Matrix) -> int:
    """By how many, anticlockwise, a sheet lies turned on its page."""
    return round(math.atan2(placement.b, placement.a) / (math.pi / 2)) % 4


def _levelled(word: Word, turn: int) -> Word:
    """With its box as on a sheet that is turned until the word's line is level."""
    left, top, right, bottom = word.box
    for _ in range(turn // 90):
        left, top, right, bottom = top, -right, bottom, -left
    return replace(word, box=(left, top, right, bottom))
