"""Writes words onto PDF pages as invisible text, in a font that has one shape for every character."""

import math
import unicodedata
import zlib
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name

from .page import Line, Page, Word

ADVANCE, ASCENT, DESCENT = 500, 800, 200
"""The shape's measures, in thousandths of the font size."""

_FONT_NAME = Name("/OakgallInvisible")


class LayerWriter:
    """Call `write` for any pages, then `finish`."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type0))
        self._codes: dict[str, str] = {}

    def write(self, target: pikepdf.Page, page: Page) -> None:
        placement = Matrix(*page.placement)
        shown = (text for block in page.blocks for line in block for text in self._show(line, placement))
        # A form of its own, drawn first, is safe from whatever state the page's content leaves behind.
        form = self._stream(
            "\n".join(["BT 3 Tr /F 1 Tf", *shown, "ET"]).encode(),
            Type=Name.XObject,
            Subtype=Name.Form,
            BBox=target.mediabox,
            Resources=Dictionary(Font=Dictionary(F=self._font)),
        )
        # Pages often share their resources, and one of them must not come to list the layers of all.
        resources = target.obj.Resources = Dictionary(target.obj.get(Name.Resources, Dictionary()))
        forms = resources.XObject = Dictionary(resources.get(Name.XObject, Dictionary()))
        name = next(name for n in range(len(forms) + 1) if (name := f"/OcrText{n}") not in forms)
        forms[name] = form
        target.contents_add(f"q {name} Do Q\n".encode(), prepend=True)

    def _show(self, line: Line, placement: Matrix) -> Iterator[str]:
        """Each word runs along an edge of the page, even on a skewed line: poppler cuts slanted words apart."""
        words = [word for word in line.words if word.text]
        if not words:
            return
        to_page = Matrix().rotated(line.turn) @ placement
        quarters = round(math.atan2(to_page.b, to_page.a) / (math.pi / 2))
        across, up = ((1, 0), (0, 1), (-1, 0), (0, -1))[quarters]
        scale = math.hypot(placement.a, placement.b)
        spans = [_span(word, line.turn) for word in words]
        size = scale * max(1, max(bottom - top for _, top, _, bottom in spans))

        def show(text: str, left: float, right: float, bottom: float) -> str:
            length = scale * max(1, right - left)
            x, y = to_page.transform(((left + right) / 2, bottom - size / scale * DESCENT / 1000))
            stretch = length / len(text) * 1000 / ADVANCE
            shape = f"{across * stretch:.4g} {up * stretch:.4g} {-up * size:.4g} {across * size:.4g}"
            codes = "".join(self._codes.setdefault(each, f"{len(self._codes) + 1:04x}") for each in text)
            return f"{shape} {x - across * length / 2:.1f} {y - up * length / 2:.1f} Tm<{codes}>Tj"

        placed = sorted(zip(words, spans, strict=True), key=lambda each: each[1][0] + each[1][2])
        for (word, (left, _, right, bottom)), (_, (following, *_)) in pairwise([*placed, (None, placed[-1][1][2:])]):
            assert word
            if word.joined:
                yield show(_as_seen(word.text), left, following, bottom)
                continue
            # The space takes a character's width, so the word gives way where the gap is narrower than that.
            width = max(1, right - left) / len(word.text)
            end = right + width if word is placed[-1][0] else min(right + width, following)
            yield show(_as_seen(word.text) + " ", left, end, bottom)

    def finish(self) -> None:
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
            FontFile2=self._stream(
                program := (files(__package__) / "invisible.ttf").read_bytes(), Length1=len(program)
            ),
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
        for start in range(0, len(pairs), 100):
            section = pairs[start : start + 100]
            yield from (f"{len(section)} beginbfchar", *section, "endbfchar")
        yield "endcmap CMapName currentdict /CMap defineresource pop end end"

    def _stream(self, content: bytes, **entries: object) -> pikepdf.Stream:
        return self._pdf.make_stream(zlib.compress(content), Filter=Name.FlateDecode, **entries)


def _span(word: Word, turn: int) -> tuple[int, int, int, int]:
    """A word's box as one sees it who turns the sheet until its line is level."""
    left, top, right, bottom = word.box
    for _ in range(turn // 90):
        left, top, right, bottom = top, -right, bottom, -left
    return left, top, right, bottom


def _as_seen(text: str) -> str:
    """From left to right, which is the order from which PDF readers restore Arabic and Hebrew."""
    return text[::-1] if any(unicodedata.bidirectional(each) in ("R", "AL") for each in text) else text
