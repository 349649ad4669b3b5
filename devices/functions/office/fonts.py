# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reports the fonts that a file asks for and this host lacks."""

import re
import subprocess
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import pymupdf

from ....model.document import Finding


def substitutions(wanted: set[str], made: Path, name: str) -> Iterator[Finding]:
    """Files also list fonts that they do not use, so a font counts only if what stands in for it is on a page."""
    absent = sorted(font for font in wanted if font and _key(font) not in _installed())
    if not absent:
        return
    with pymupdf.open(made, filetype="pdf") as pdf:
        used = {font[3].rpartition("+")[2].partition("-")[0] for page in pdf for font in page.get_fonts()}
    keys = set(map(_key, used))
    absent = [font for font in absent if _key(font) not in keys]  # The file brought these along.
    stand_ins = {font: _stand_in(font) for font in absent[:50] if _key(_stand_in(font)) in keys}
    # LibreOffice also chooses by the style of a font and by the characters that it needs.
    strangers = {font for font in used if _key(font) not in map(_key, (*wanted, *stand_ins.values()))}
    if replaced := absent if strangers else list(stand_ins):
        instead = ", ".join(sorted({*strangers, *stand_ins.values()}))
        message = f"'{name}' names fonts that are not installed ({', '.join(replaced[:20])}); its pages use {instead}."
        yield Finding("font-substituted", message)


def _key(font: str) -> str:
    return re.sub(r"\W", "", font).casefold()


@cache
def _installed() -> set[str]:
    return set(map(_key, re.split(r"[,\n]", _ask("fc-list", "--format=%{family}\n"))))


@lru_cache(maxsize=1024)
def _stand_in(font: str) -> str:
    return _ask("fc-match", "--format=%{family[0]}", ":family=" + re.sub(r"[^\w ]", " ", font))


def _ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")
