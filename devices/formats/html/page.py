"""What Chromium and WeasyPrint share: a web page's HTML, its header and footer, and the files that it may load."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from ....model.document import Blob, Document, Finding
from ....model.failure import Fault, suggest
from ....model.function import Work
from ...functions.compose.conversion import Conversion
from ...functions.compose.text import read
from ..declarations import ComposeParams
from ..encodings import Decoder
from ..media_types import MARKDOWN

HEADER_FONT = "9pt sans-serif"
AROUND_HEADER = 34
"""In points, the room that a margin needs besides the header or footer in it."""
IN_MAIL = "it came in a mail"

_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b([^<>]*)/>", re.I)
_ABSOLUTE = re.compile("[a-z]+:|//", re.I)
_MOST_LISTED = 5


def read_html(document: Document, params: ComposeParams, work: Work) -> Conversion:
    source = read(document, params, work)
    if document.media_type == MARKDOWN:
        from .markdown import as_html

        return replace(source, text=as_html(source.text))
    if "http://www.w3.org/1999/xhtml" in source.text[:2000]:
        # XHTML may write `<title/>`. An HTML parser would take the rest of the page for that element's content.
        return replace(source, text=_SELF_CLOSED.sub(r"<\1\2></\1>", source.text))
    return source


def read_header(value: str, work: Work) -> str:
    """The HTML of a header or a footer. The parameter's value is either that HTML or the name of an asset."""
    if file := work.assets.get(value):
        return Decoder(value).decode(work.path(file).read_bytes())
    if re.fullmatch(r"[\w./-]+\.html?", value, re.I):
        message = f"The header or footer '{value}' was not sent as an asset."
        raise Fault("missing-asset", message, suggest(value, work.assets))
    return value


def scripts_not_run(name: str, reason: str) -> Finding:
    return Finding("scripts-not-run", f"The scripts of '{name}' did not run, since {reason}.")


def _steps(path: str) -> list[str]:
    """The file's name, and then its folders from the inside out."""
    return [step for step in reversed(path.split("/")) if step not in ("", ".", "..")]


class PageAssets:
    """The only files that a page may load: the images of its mail, and the job's assets."""

    def __init__(self, document: Document, work: Work) -> None:
        self._document, self._work = document, work
        self._refused: dict[str, None] = {}

    def find(self, address: str) -> Blob | None:
        """`address` is absolute, or relative to the page. A query does not count, as in `a.css?v=2`."""
        path = unquote(re.split("[?#]", address)[0])
        for name in unquote(address), path:
            if file := self._document.annexes.get(f"assets/{name}") or self._work.assets.get(name):
                return file
        return self._find_in_other_folder(path)

    def _find_in_other_folder(self, path: str) -> Blob | None:
        """An asset is often named from another folder than the page's: `site/img/a.png` or `a.png` for `img/a.png`."""
        if _ABSOLUTE.match(path):
            return None
        wanted = _steps(path)
        names = self._by_file_name.get(wanted[0], []) if wanted else []
        matches = [name for name in names if all(a == b for a, b in zip(wanted, _steps(name), strict=False))]
        return self._work.assets[matches[0]] if len(matches) == 1 else None

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index = defaultdict[str, list[str]](list)
        for name in self._work.assets:
            index[name.rpartition("/")[2]].append(name)
        return index

    def read(self, address: str) -> bytes | None:
        file = self.find(address)
        return self._work.path(file).read_bytes() if file else None

    def refuse(self, address: str) -> None:
        """Notes something that the page links to and that is not shown."""
        if len(self._refused) <= _MOST_LISTED:
            self._refused[unquote(address)[:200]] = None

    def findings(self) -> Iterator[Finding]:
        if self._refused:
            more = " and more" if len(self._refused) > _MOST_LISTED else ""
            listed = ", ".join(list(self._refused)[:_MOST_LISTED]) + more
            yield Finding("link-not-fetched", f"'{self._document.name}' links to files that are not shown: {listed}.")
