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

_TEMPLATE = Path(__file__).with_name("plain.typ")
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ufeff]")

Breakable = str | list[str]


def breakable(text: str, longest: int) -> Breakable:
    """Cuts words that would run out of their column."""
    text = _CONTROLS.sub("", text).replace("\t", " ")
    if len(text) <= longest:
        return text
    pieces = re.sub(rf"([^\s\u2e80-\U0003ffff]{{{longest}}})(?=\S)", "\\1\0", text).split("\0")
    return pieces if len(pieces) > 1 else text


def typeset(jobs: Iterable[dict[str, Any]], text: str, target: Path) -> None:
    """One PDF of all jobs. Long input comes as many, since Typst holds all of a job's pages in memory."""
    cjk = "JP" if re.search("[\u3041-\u30ff]", text) else "KR" if re.search("[\uac00-\ud7a3]", text) else "SC"
    pieces = [_compile(job | {"cjk": cjk}) for job in jobs]
    if len(pieces) == 1:
        target.write_bytes(pieces[0])
        return
    with pikepdf.new() as pdf, ExitStack() as sources:
        for piece in pieces:
            pdf.add_pages_from(sources.enter_context(pikepdf.open(BytesIO(piece))))
        pdf.save(target, min_version="1.7", deterministic_id=True)


def _compile(job: dict[str, Any]) -> bytes:
    inputs = {"job": msgspec.json.encode(job).decode()}
    made = typst.compile(_TEMPLATE, font_paths=_fonts(), sys_inputs=inputs, format="pdf", pdf_tags=False)
    assert isinstance(made, bytes)
    if len(inputs["job"]) > 50_000:
        for _ in range(11):  # Typst remembers what its last ten compilations laid out.
            typst.compile(b"", font_paths=_fonts())
    return made


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()
