"""Reports the tracked changes of a document that LibreOffice has loaded."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .....model.document import Finding

_MOST_READ = 200
"""So many changes are asked for their authors, since each takes a call to LibreOffice."""


def check_revisions(model: Any, name: str) -> Iterator[Finding]:
    changes = model.getRedlines()
    if not changes.hasElements():
        return
    authors = sorted({change.RedlineAuthor for change in islice(changes, _MOST_READ)} - {""})
    by = f" by {', '.join(authors[:5])}" if authors else ""
    message = f"'{name}' has tracked changes{by} that are neither accepted nor rejected."
    shown = "Its pages mark what was inserted and deleted, unless it was saved with the changes hidden."
    yield Finding("changes-tracked", f"{message} {shown}")
