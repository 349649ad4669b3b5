"""Plain text and XML, as typed: in a fixed-width font, with form feeds starting a page."""

import re
from collections.abc import Iterator
from pathlib import Path

from ....model.document import Document
from ....model.function import Work
from ....model.paper import A4, PageSetup, Sides
from ...formats.declarations import ComposeParams
from ...formats.encodings import Decoder, without_filler
from .conversion import Conversion
from .text_layout import breakable, typeset

_COLUMNS, _LINES = 92, 66
"""What `text_layout.typ` fits on a page."""
_COLUMN_WIDTH, _MARGINS = 5.42, Sides(48, 48, 48, 48)  # In points.
_A4_PAGES = PageSetup()
_LINES_A_SECTION = 50 * _LINES


def read(document: Document, params: ComposeParams, work: Work) -> Conversion:
    return decoded(read_bytes(document, work), document, params)


def read_bytes(document: Document, work: Work) -> bytes:
    """Refuses text that cannot fit the limit of pages before any of it is set."""
    what = f"The number of pages of '{document.name}'"
    work.limits.enforce("pages", document.file.size / (_COLUMNS * _LINES * 3), what)
    data = work.path(document.file).read_bytes()
    work.limits.enforce("pages", data.count(b"\n") / _LINES, what)
    return data


def decoded(data: bytes, document: Document, params: ComposeParams) -> Conversion:
    decoder = Decoder(document.name, params.encoding)
    return Conversion(decoder.decode(without_filler(data), str(document.facts.get("charset", ""))), decoder.findings)


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    source = read(document, params, work)
    write_text(source.text, target, params.page_setup)
    return source


def write_text(text: str, target: Path, setup: PageSetup = _A4_PAGES) -> None:
    size, margins = setup.size(A4), setup.margins or _MARGINS
    page = {"kind": "text", **size._asdict(), "margins": margins._asdict()}
    lines = list(lines_of(text, max(1, int((size.width - margins.left - margins.right) / _COLUMN_WIDTH))))
    starts = range(0, len(lines), _LINES_A_SECTION)
    typeset((page | {"lines": lines[start : start + _LINES_A_SECTION]} for start in starts), text, target)


def lines_of(text: str, columns: int) -> Iterator[str | None]:
    """None ends a page. A huge line is cut, so that no section grows with the file."""
    for number, page in enumerate(text.rstrip().split("\f")):
        if number:
            yield None
        for line in page.splitlines() or [""]:
            for piece in re.findall(r".{1,2000}(?:\s|$)|.{1,2000}", line.expandtabs()) or [" "]:
                cut = breakable(piece, columns)
                yield from [cut] if isinstance(cut, str) else cut
