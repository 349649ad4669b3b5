# pyright: reportUnknownMemberType=false
"""Sets text with Typst, which shapes every script, finds a font for each character, and is quick about it."""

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

_TEMPLATE = Path(__file__).with_name("text_layout.typ")
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ufeff]")
_UNBROKEN = re.compile(r"(?:[(\[{] *+|[^\s\u2e80-\U0003ffff]|(?<! ) ++(?=[.,;:!?/)\]}]))++")
"""Text in which Unicode allows no line break. That includes the spaces after a bracket and before a row of dots."""

Breakable = str | list[str]
"""Text, or the pieces of a text between which a line may break although there is no space."""


def breakable(text: str, longest: int) -> Breakable:
    """Cuts words that would run out of their column."""
    text = _CONTROLS.sub("", text).replace("\t", " ")
    if len(text) <= longest:
        return text
    pieces = _UNBROKEN.sub(lambda run: "\0".join(re.findall(rf".{{1,{longest}}}", run[0])), text).split("\0")
    return pieces if len(pieces) > 1 else text


def typeset(sections: Iterable[dict[str, Any]], text: str, target: Path) -> None:
    """One PDF of all sections. Long input comes as many, since Typst holds all of a section's pages in memory."""
    region = _cjk_region(text)
    pieces = [_compile(section | {"cjk": region}) for section in sections]
    if len(pieces) == 1:
        target.write_bytes(pieces[0])
        return
    with pikepdf.new() as pdf, ExitStack() as sources:
        for piece in pieces:
            _append_pages(pdf, sources.enter_context(pikepdf.open(BytesIO(piece))))
        pdf.save(target, min_version="1.7", deterministic_id=True)


def _append_pages(pdf: pikepdf.Pdf, source: pikepdf.Pdf) -> None:
    """Extends the page tree directly, because pikepdf's own methods take longer with each page that is there."""
    tree = pdf.Root.Pages
    for page in source.pages:
        copy = pdf.copy_foreign(page.obj)
        copy.Parent = tree
        tree.Kids.append(copy)
    tree.Count = len(tree.Kids)


def _cjk_region(text: str) -> str:
    """Japanese, Korean and Chinese fonts draw the same characters differently. Kana and Hangul tell which is meant."""
    if re.search("[\u3041-\u30ff]", text):
        return "JP"
    return "KR" if re.search("[\uac00-\ud7a3]", text) else "SC"


def _compile(section: dict[str, Any]) -> bytes:
    inputs = {"section": msgspec.json.encode(section).decode()}
    made = typst.compile(_TEMPLATE, font_paths=_fonts(), sys_inputs=inputs, format="pdf", pdf_tags=False)
    assert isinstance(made, bytes)
    if len(inputs["section"]) > 50_000:
        for _ in range(11):  # Typst remembers what its last ten compilations laid out.
            typst.compile(b"", font_paths=_fonts())
    return made


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()
