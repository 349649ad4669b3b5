"""Prints calendars (.ics) and contacts (.vcf), as a card of labelled fields for each entry.

A file whose structure is broken is printed as text instead, so that nothing of it is lost.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from PIL import Image

from .....model.document import Document, Finding
from .....model.failure import listed
from .....model.function import Work
from ....formats.attachment import Attachment
from ....formats.declarations import ComposeParams
from ....formats.pdf.attachments import embed_files
from ....formats.plain_text import decode_text, read_within_page_limit
from ..conversion import Conversion
from ..text import split_lines, write_text
from ..text_layout import breakable, write_sections
from .content_lines import parse_components
from .fields import Card, cards_of

_LABEL_COLUMNS, _VALUE_COLUMNS = 16, 56
"""The lengths of the longest words that fit the two columns in `text_layout.typ`."""
_ROWS_PER_SECTION = 3000
_PHOTO_PIXELS = 400


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    # Programs fold long lines by counting bytes, and so may fold in the middle of a character.
    data = re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", read_within_page_limit(document, work))
    original, findings = decode_text(data, document, params.encoding)
    try:
        cards = [card for each in parse_components(original) for card in cards_of(each)]
    except ValueError:
        cards = []
    if not cards:
        write_text(original, target)
        return Conversion(original, findings)
    text = "\n".join(chain.from_iterable((card.title, *chain.from_iterable(card.fields)) for card in cards))
    files: list[Attachment] = []
    rows = [row for card in cards for row in _rows(card, files)]
    starts = range(0, len(rows), _ROWS_PER_SECTION)
    write_sections(({"kind": "cards", "rows": rows[at : at + _ROWS_PER_SECTION]} for at in starts), text, target)
    if files:
        target.write_bytes(embed_files(target.read_bytes(), files))
        names = listed(list(dict.fromkeys(file.name for file in files)))
        message = f"Files inside '{document.name}' have no pages, and are attached to the PDF: {names}."
        findings.append(Finding("part-not-converted", message))
    return Conversion(text, findings)


def _rows(card: Card, files: list[Attachment]) -> Iterator[dict[str, Any]]:
    """Yields the card's rows, and adds to `files` those of its files that are not pictures."""
    yield {"title": breakable(card.title, _VALUE_COLUMNS)}
    for label, value in card.fields:
        for number, line in enumerate(split_lines(value.replace("\f", "\n"), _VALUE_COLUMNS)):
            yield {"label": "" if number else breakable(label, _LABEL_COLUMNS), "value": line}
    for name, content in card.files:
        if photo := _thumbnail(content):
            yield {"photo": list(photo)}
        else:
            files.append(Attachment(name, content, relationship="Unspecified"))
            yield {"label": "Attachment", "value": breakable(name, _VALUE_COLUMNS)}


def _thumbnail(content: bytes) -> bytes:
    """Returns a contact's photo as a small JPEG, or no bytes if the file is not a photo."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "BMP")) as image:
            if max(image.size) > 10 * _PHOTO_PIXELS:
                return b""
            image.thumbnail((_PHOTO_PIXELS, _PHOTO_PIXELS))
            white = Image.new("RGBA", image.size, "white")
            flattened = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
            flattened.save(jpeg := io.BytesIO(), "JPEG", quality=90)
    except (OSError, ValueError, SyntaxError):
        return b""
    return jpeg.getvalue()
