# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""Records what the pages show in a font, and reads what the font's dictionary says about each character code."""

from dataclasses import dataclass, field
from functools import cached_property

from fontTools import agl
from fontTools.encodings.MacRoman import MacRoman
from fontTools.encodings.StandardEncoding import StandardEncoding
from pikepdf import Array, Dictionary, Name, Object

from .....formats.pdf.objects import at, dictionary, items, name_of, number, numbers

NOTDEF = ".notdef"
MAX_CID = 65_535
WIN_ANSI: list[str] = [agl.UV2AGL.get(ord(each), NOTDEF) for each in bytes(range(256)).decode("cp1252", "replace")]
WIN_ANSI[0xA0], WIN_ANSI[0xAD] = "space", "hyphen"
WIN_ANSI[0xB2], WIN_ANSI[0xB3], WIN_ANSI[0xB9] = "twosuperior", "threesuperior", "onesuperior"
MAC_ROMAN: list[str] = [NOTDEF] * 32 + [*MacRoman[32:0xCA], "space", *MacRoman[0xCB:]]
_ENCODINGS = {"/WinAnsiEncoding": WIN_ANSI, "/MacRomanEncoding": MAC_ROMAN, "/StandardEncoding": StandardEncoding}


@dataclass
class FontUse:
    font: Object
    visible: set[bytes] = field(default_factory=set[bytes])
    """The strings that are drawn in the font."""
    invisible: set[bytes] = field(default_factory=set[bytes])
    """The strings that are only there to be searched, such as recognised text behind a scan."""

    @cached_property
    def has_two_byte_codes(self) -> bool:
        return is_composite(self.font) and name_of(self.font.get("/Encoding")) in ("/Identity-H", "/Identity-V")


def is_composite(font: Object) -> bool:
    return font.get("/Subtype") == Name.Type0


def descendant(font: Object) -> Object:
    """Returns the dictionary that has the font's descriptor and widths."""
    return dictionary(next(iter(items(font.get("/DescendantFonts"))), None)) if is_composite(font) else font


def base_encoding(font: Object) -> str:
    encoding = font.get("/Encoding")
    return name_of(encoding.get("/BaseEncoding") if isinstance(encoding, Dictionary) else encoding)


def differences(font: Object) -> dict[int, str]:
    glyphs: dict[int, str] = {}
    code = 0
    for entry in items(at(font, "/Encoding", "/Differences")):
        if isinstance(entry, Name):
            glyphs[code] = name_of(entry)[1:]
            code += 1
        else:
            code = int(number(entry))
    return glyphs


def glyph_names(font: Object) -> dict[int, str]:
    """Returns the glyph of each code in a simple font. Other codes are left to the font program's own encoding."""
    return dict(enumerate(_ENCODINGS.get(base_encoding(font), ()))) | differences(font)


def stated_widths(font: Object) -> tuple[dict[int, float], float]:
    """Returns the width of each code of a simple font or each CID of a composite one, and the default width."""
    if not is_composite(font):
        widths = dict(enumerate(numbers(font.get("/Widths")), int(number(font.get("/FirstChar")))))
        return widths, number(at(font, "/FontDescriptor", "/MissingWidth"))
    widths = {}
    entries = iter(items(descendant(font).get("/W")))
    for first in (int(number(each)) for each in entries):
        if isinstance(second := next(entries, None), Array):
            widths.update(enumerate(numbers(second), first))
        else:
            cids = range(max(0, first), min(int(number(second)), MAX_CID) + 1)
            widths.update(dict.fromkeys(cids, number(next(entries, None))))
    return widths, number(descendant(font).get("/DW"), 1000)
