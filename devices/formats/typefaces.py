"""Says whether one font can stand in for another without moving any text."""

import re

_SAME_METRICS = (
    "Arial, Helvetica, Liberation Sans, Arimo, Albany, Albany AMT, Nimbus Sans, Nimbus Sans L, TeX Gyre Heros",
    "Arial Narrow, Helvetica Narrow, Liberation Sans Narrow, Nimbus Sans Narrow, TeX Gyre Heros Cn",
    "Times New Roman, Times, Liberation Serif, Tinos, Thorndale, Thorndale AMT, Nimbus Roman, Nimbus Roman No9 L,"
    " TeX Gyre Termes",
    "Courier New, Courier, Liberation Mono, Cousine, Cumberland, Cumberland AMT, Nimbus Mono PS, Nimbus Mono L,"
    " TeX Gyre Cursor",
    "Calibri, Carlito",
    "Cambria, Caladea",
    "Georgia, Gelasio",
    "Palatino, Palatino Linotype, Book Antiqua, P052, URW Palladio L, TeX Gyre Pagella",
    "ITC Bookman, Bookman, Bookman Old Style, URW Bookman, TeX Gyre Bonum",
    "New Century Schoolbook, Century Schoolbook, C059, TeX Gyre Schola",
    "ITC Avant Garde Gothic, Avant Garde, Century Gothic, URW Gothic, TeX Gyre Adventor",
    "ITC Zapf Chancery, Zapf Chancery, Z003, TeX Gyre Chorus",
    "Symbol, Standard Symbols PS, Standard Symbols L",
    "ITC Zapf Dingbats, Zapf Dingbats, Dingbats, D050000L",
    "Bitstream Vera Sans, DejaVu Sans",
    "Bitstream Vera Serif, DejaVu Serif",
    "Bitstream Vera Sans Mono, DejaVu Sans Mono",
)
"""Each line lists families that were designed to have the same character widths."""

_STYLES = "regular|roman|book|bold|italic|oblique"
_VENDOR_MARKS = "mt|ps"
_CODE_PAGES = "ce|cyr|greek|tur|baltic|hebrew|arabic|vietnamese|w1"
_SUFFIXES = re.compile(rf"(?<=.)(?:{_STYLES}|{_VENDOR_MARKS}|{_CODE_PAGES}){{1,5}}$")


def family_key(font: str) -> str:
    """The same key for each way to write a family's name: `Arial`, `Arial CE`, `Arial,Bold` and `ABCDEF+ArialMT`."""
    return _SUFFIXES.sub("", re.sub(r"^/?[A-Z]{6}\+|#20|[\W_]", "", font).casefold())


_GROUPS = {family_key(family): group for group in _SAME_METRICS for family in group.split(",")}


def have_same_metrics(font: str, substitute: str) -> bool:
    """Takes the names of families, as office files have them, or PostScript names, as PDFs have them."""
    first, second = family_key(font), family_key(substitute)
    return _GROUPS.get(first, first) == _GROUPS.get(second, second)
