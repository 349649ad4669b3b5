# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reports the fonts that a file asks for and this host lacks."""

import re
import subprocess
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import pymupdf

from ....model.document import Finding


def substitutions(wanted: set[str], pdf: pymupdf.Document, name: str) -> Iterator[Finding]:
    """Files also list fonts that they do not use, so a font counts only if what stands in for it is on a page."""
    absent = sorted(font for font in wanted if font and _key(font) not in _installed())
    if not absent:
        return
    used = _families_in(pdf)
    used_keys = set(map(_key, used))
    absent = [font for font in absent if _key(font) not in used_keys]  # The file brought the others along.
    stand_ins = {font: _stand_in(font) for font in absent[:50] if _key(_stand_in(font)) in used_keys}
    # LibreOffice also chooses by the style of a font and by the characters that it needs.
    expected = set(map(_key, (*wanted, *stand_ins.values())))
    unexpected = {font for font in used if _key(font) not in expected}
    if replaced := absent if unexpected else list(stand_ins):
        instead = ", ".join(sorted({*unexpected, *stand_ins.values()}))
        message = f"'{name}' names fonts that are not installed ({', '.join(replaced[:20])}); its pages use {instead}."
        yield Finding("font-substituted", message)


def _families_in(pdf: pymupdf.Document) -> set[str]:
    """`BAAAAA+DejaVuSans-Bold` is of the family DejaVuSans."""
    return {font.rpartition("+")[2].partition("-")[0] for page in pdf for _, _, _, font, *_ in page.get_fonts()}


def _key(font: str) -> str:
    return re.sub(r"\W", "", font).casefold()


@cache
def font_files() -> set[Path]:
    """The installed fonts, and the configuration files through which fontconfig finds them. Both may be anywhere."""
    configuration = re.findall(r"^\+ (/.*?): ", _ask("fc-conflist"), re.MULTILINE)
    return set(map(Path, (*configuration, *_ask("fc-list", "--format=%{file}\n").splitlines())))


@cache
def _installed() -> set[str]:
    return set(map(_key, re.split(r"[,\n]", _ask("fc-list", "--format=%{family}\n"))))


@lru_cache(maxsize=1024)
def _stand_in(font: str) -> str:
    return _ask("fc-match", "--format=%{family[0]}", ":family=" + re.sub(r"[^\w ]", " ", font))


def _ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="surrogateescape")
