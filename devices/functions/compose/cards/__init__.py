# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false
"""Calendars (.ics) and contacts (.vcf): a card of labelled fields for each entry.

A file whose structure is broken is set as text instead, so that nothing of it is lost.
"""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pikepdf
from PIL import Image

from .....model.document import Document, Finding
from .....model.function import Work
from ....formats.declarations import ComposeParams
from ..conversion import Conversion
from ..text import decoded, lines_of, read_bytes, write_text
from ..text_layout import breakable, typeset
from . import fields
from .content_lines import components_of
from .fields import Card

_LABEL_COLUMNS, _VALUE_COLUMNS = 16, 56
"""The longest words that fit the columns of `text_layout.typ`."""
_ROWS_A_SECTION = 3000
_PHOTO_PIXELS = 400


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    # Programs fold long lines by their bytes, and so also in the middle of a character.
    source = decoded(re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", read_bytes(document, work)), document, params)
    try:
        cards = [card for each in components_of(source.text) for card in fields.cards_of(each)]
    except ValueError:
        cards = []
    if not cards:
        write_text(source.text, target)
        return source
    text = "\n".join(chain.from_iterable((card.title, *chain.from_iterable(card.fields)) for card in cards))
    files: list[tuple[str, bytes]] = []
    rows = [row for card in cards for row in _rows(card, files)]
    starts = range(0, len(rows), _ROWS_A_SECTION)
    typeset(({"kind": "cards", "rows": rows[start : start + _ROWS_A_SECTION]} for start in starts), text, target)
    return Conversion(text, [*source.findings, *_attach(files, target, document.name)])


def _rows(card: Card, files: list[tuple[str, bytes]]) -> Iterator[dict[str, Any]]:
    """Adds to `files` those of the card's files that are not pictures."""
    yield {"title": breakable(card.title, _VALUE_COLUMNS)}
    for label, value in card.fields:
        for number, line in enumerate(lines_of(value.replace("\f", "\n"), _VALUE_COLUMNS)):
            yield {"label": "" if number else breakable(label, _LABEL_COLUMNS), "value": line}
    for name, content in card.files:
        if photo := _small_picture(content):
            yield {"photo": list(photo)}
        else:
            files.append((name, content))
            yield {"label": "Attachment", "value": breakable(name, _VALUE_COLUMNS)}


def _small_picture(content: bytes) -> bytes:
    """A contact's photo as a JPEG. Empty for anything else."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "BMP")) as image:
            if max(image.size) > 10 * _PHOTO_PIXELS:
                return b""
            image.thumbnail((_PHOTO_PIXELS, _PHOTO_PIXELS))
            white = Image.new("RGBA", image.size, "white")
            Image.alpha_composite(white, image.convert("RGBA")).convert("RGB").save(
                jpeg := io.BytesIO(), "JPEG", quality=90
            )
    except (OSError, ValueError, SyntaxError):
        return b""
    return jpeg.getvalue()


def _attach(files: Sequence[tuple[str, bytes]], target: Path, name: str) -> Iterator[Finding]:
    if not files:
        return
    with pikepdf.open(target, allow_overwriting_input=True) as pdf:
        for number, (file_name, content) in enumerate(files, 1):
            pdf.attachments[f"{number:05} {file_name}"] = pikepdf.AttachedFileSpec(pdf, content, filename=file_name)
        pdf.save(target, deterministic_id=True)
    names = ", ".join(dict.fromkeys(file_name for file_name, _ in files[:10]))
    yield Finding("part-not-converted", f"Files inside '{name}' have no pages, and are attached to the PDF: {names}.")
