"""Lays out text with Typst, which shapes every script, finds a font for each character, and is fast."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
import pikepdf
import typst

from ...formats.pdf.page_tree import append_pages
from ...formats.typst_driver import clear_caches, new_compiler

_TEMPLATE = Path(__file__).with_name("text_layout.typ")
_LARGE_SECTION_CHARACTERS = 50_000
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ufeff]")
_UNBROKEN = re.compile(r"(?:[(\[{] *+|[^\s\u2e80-\U0003ffff]|(?<! ) ++(?=[.,;:!?/)\]}]))++")
"""Matches text in which Unicode allows no line break. That includes spaces after a bracket and before a row of dots."""

Breakable = str | list[str]
"""A text, or its pieces. A line may break between two pieces although there is no space."""


def breakable(text: str, longest: int) -> Breakable:
    """Cuts up the words that have over `longest` characters, and would run out of their column."""
    text = _CONTROLS.sub("", text).replace("\t", " ")
    if len(text) <= longest:
        return text
    pieces = _UNBROKEN.sub(lambda run: "\0".join(re.findall(rf".{{1,{longest}}}", run[0])), text).split("\0")
    return pieces if len(pieces) > 1 else text


def write_sections(sections: Iterable[dict[str, Any]], text: str, target: Path) -> None:
    """Writes one PDF of all sections. `text` is all their text, from which the CJK font is chosen.

    Long input must come as many sections, because Typst holds all of a section's pages in memory.
    """
    region = _cjk_region(text)
    pieces = [_compile(section | {"cjk": region}) for section in sections]
    if len(pieces) == 1:
        target.write_bytes(pieces[0])
        return
    with pikepdf.new() as pdf, ExitStack() as sources:
        for piece in pieces:
            append_pages(pdf, sources.enter_context(pikepdf.open(BytesIO(piece))))
        pdf.save(target, min_version="1.7", deterministic_id=True)


def _cjk_region(text: str) -> str:
    """Guesses the region from kana and Hangul. Japanese, Korean and Chinese fonts draw some characters differently."""
    if re.search("[\u3041-\u30ff]", text):
        return "JP"
    return "KR" if re.search("[\uac00-\ud7a3]", text) else "SC"


@cache
def _compiler() -> typst.Compiler:
    """The compiler is reused, because making one adds a tenth to the time that a short text takes."""
    return new_compiler(_TEMPLATE.parent, _TEMPLATE)


def _compile(section: dict[str, Any]) -> bytes:
    encoded = msgspec.json.encode(section).decode()
    pdf = _compiler().compile(sys_inputs={"section": encoded}, pdf_tags=False)
    assert isinstance(pdf, bytes)
    if len(encoded) > _LARGE_SECTION_CHARACTERS:
        clear_caches()
    return pdf
