"""Prints plain text and XML as they were typed, in a fixed-width font. A form feed starts a new page."""

import re
from collections.abc import Iterator
from pathlib import Path

from ....model.document import Document
from ....model.function import Work
from ....model.paper import A4, PageSetup, Sides
from ...formats.declarations import ComposeParams
from ...formats.plain_text import LINES_PER_PAGE, read_text
from .conversion import Conversion
from .text_layout import breakable, write_sections

_COLUMN_WIDTH, _MARGINS = 5.42, Sides(48, 48, 48, 48)  # In points.
_A4_PAGES = PageSetup()
_LINES_PER_SECTION = 50 * LINES_PER_PAGE


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    text, findings = read_text(document, params.encoding, work)
    write_text(text, target, params.page_setup)
    return Conversion(text, findings)


def write_text(text: str, target: Path, setup: PageSetup = _A4_PAGES) -> None:
    size, margins = setup.size(A4), setup.margins or _MARGINS
    page = {"kind": "text", **size._asdict(), "margins": margins._asdict()}
    lines = list(split_lines(text, max(1, int((size.width - margins.left - margins.right) / _COLUMN_WIDTH))))
    starts = range(0, len(lines), _LINES_PER_SECTION)
    write_sections((page | {"lines": lines[start : start + _LINES_PER_SECTION]} for start in starts), text, target)


def split_lines(text: str, columns: int) -> Iterator[str | None]:
    """Yields the lines, and None for a page break. A huge line is cut up, so that no section grows with the file."""
    for number, page in enumerate(text.rstrip().split("\f")):
        if number:
            yield None
        for line in page.splitlines() or [""]:
            for piece in re.findall(r".{1,2000}(?:\s|$)|.{1,2000}", line.expandtabs()) or [" "]:
                cut = breakable(piece, columns)
                yield from [cut] if isinstance(cut, str) else cut
