"""Plain text and XML, as typed: in a fixed-width font, with form feeds starting a page."""

import re
from collections.abc import Iterator
from pathlib import Path

from ....model.document import Document, Finding
from ....model.function import Work
from ..inspect.fidelity import check_text
from ..inspect.text import decode, without_colours
from . import ComposeParams
from .plain import breakable, typeset

COLUMNS, LINES = 92, 66
"""What `plain.typ` fits on a page."""
_LINES_A_JOB = 50 * LINES


def read(document: Document, work: Work) -> str:
    """Refuses text that cannot fit the limit of pages before any of it is set."""
    what = f"The number of pages of '{document.name}'"
    work.limits.enforce("pages", document.file.size / (COLUMNS * LINES * 3), what)
    data = work.path(document.file).read_bytes()
    work.limits.enforce("pages", data.count(b"\n") / LINES, what)
    return decode(without_colours(data))


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Iterator[Finding]:
    text = read(document, work)
    lines = list(_lines(text))
    jobs = ({"kind": "text", "lines": lines[at : at + _LINES_A_JOB]} for at in range(0, len(lines), _LINES_A_JOB))
    typeset(jobs, text, target)
    return check_text(text, target, document.name)


def _lines(text: str) -> Iterator[str | None]:
    """None ends a page. A huge line is cut, so that no job grows with the file."""
    for number, page in enumerate(text.rstrip().split("\f")):
        if number:
            yield None
        for line in page.splitlines() or [""]:
            for piece in re.findall(r".{1,2000}(?:\s|$)|.{1,2000}", line.expandtabs()) or [" "]:
                cut = breakable(piece, COLUMNS)
                yield from [cut] if isinstance(cut, str) else cut
