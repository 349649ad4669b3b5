"""Lists the fonts of this host, and knows which fonts can replace each other without moving any text."""

import re
import shutil
import subprocess
from functools import cache, lru_cache
from pathlib import Path

SUBSTITUTES = Path(__file__).with_name("fonts.conf")
"""A fontconfig file that names the substitutes for common fonts that are not installed."""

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
    """Returns one key for all spellings of a family, such as `Arial`, `Arial CE`, `Arial,Bold` and `ABCDEF+ArialMT`."""
    return _SUFFIXES.sub("", re.sub(r"^/?[A-Z]{6}\+|#20|[\W_]", "", font).casefold())


_GROUPS = {family_key(family): group for group in _SAME_METRICS for family in group.split(",")}


def have_same_metrics(font: str, substitute: str) -> bool:
    """Compares two fonts by family name, as in office files, or by PostScript name, as in PDFs."""
    first, second = family_key(font), family_key(substitute)
    return _GROUPS.get(first, first) == _GROUPS.get(second, second)


@cache
def font_files() -> set[Path]:
    """Returns the installed fonts, and the configuration files through which fontconfig finds them."""
    configuration = re.findall(r"^\+ (/.*?): ", _run("fc-conflist"), re.MULTILINE)
    return set(map(Path, (*configuration, *_run("fc-list", "--format=%{file}\n").splitlines())))


@cache
def colour_fonts() -> dict[str, Path]:
    """Returns the file of each installed font whose glyphs are pictures, by the key of its family."""
    lines = _run("fc-list", "--format=%{family[0]}\t%{file}\n", ":color=true").splitlines()
    return {family_key(family): Path(file) for family, _, file in (line.partition("\t") for line in lines)}


@cache
def installed_families() -> set[str]:
    """Returns the keys of all names of all families. A font may have a name in each of several languages."""
    return set(map(family_key, re.split(r"[,\n]", _run("fc-list", "--format=%{family}\n"))))


@lru_cache(maxsize=256)
def match_font(pattern: str) -> tuple[str, str, int]:
    """Returns the family, file and index of the font that fontconfig picks. The family is empty if there is none."""
    if not shutil.which("fc-match"):  # A host that only exports needs no fonts of its own.
        return "", "", 0
    answer = _run("fc-match", "--format=%{family[0]}\n%{file}\n%{index}", f"{pattern}:outline=true", check=False)
    family, path, index = answer.split("\n") if answer else ("", "", "0")
    return family, path, int(index or 0)


def _run(*command: str, check: bool = True) -> str:
    return subprocess.run(command, capture_output=True, check=check).stdout.decode(errors="surrogateescape")
