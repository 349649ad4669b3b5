"""Finds the files that a web page asks for, and reports those that it may not have."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from ....model.document import Blob, Document, Finding
from ....model.function import Work

_ABSOLUTE = re.compile("[a-z]+:|//", re.I)
_MAX_LISTED = 5


class PageAssets:
    """The only files that a page may load: the images of its mail, and the job's assets."""

    def __init__(self, document: Document, work: Work) -> None:
        self._document, self._work = document, work
        self._refused: dict[str, None] = {}

    def find(self, address: str) -> Blob | None:
        """Returns the file for an absolute or relative address. A query, as in `a.css?v=2`, is ignored."""
        path = unquote(re.split("[?#]", address)[0])
        for name in unquote(address), path:
            if file := self._document.annexes.get(f"assets/{name}") or self._work.assets.get(name):
                return file
        return self._find_in_other_folder(path)

    def read(self, address: str) -> bytes | None:
        file = self.find(address)
        return self._work.path(file).read_bytes() if file else None

    def refuse(self, address: str) -> None:
        """Records an address that the page links to, and whose content is not shown."""
        if len(self._refused) <= _MAX_LISTED:
            self._refused[unquote(address)[:200]] = None

    def findings(self) -> Iterator[Finding]:
        if self._refused:
            more = " and more" if len(self._refused) > _MAX_LISTED else ""
            listed = ", ".join(list(self._refused)[:_MAX_LISTED]) + more
            yield Finding("link-not-fetched", f"'{self._document.name}' links to files that are not shown: {listed}.")

    def _find_in_other_folder(self, path: str) -> Blob | None:
        """Finds `img/a.png` as `site/img/a.png` or `a.png`, since assets are often named from another folder."""
        if _ABSOLUTE.match(path):
            return None
        wanted = _reversed_path(path)
        names = self._by_file_name.get(wanted[0], []) if wanted else []
        matches = [name for name in names if all(a == b for a, b in zip(wanted, _reversed_path(name), strict=False))]
        return self._work.assets[matches[0]] if len(matches) == 1 else None

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index = defaultdict[str, list[str]](list)
        for name in self._work.assets:
            index[name.rpartition("/")[2]].append(name)
        return index


def _reversed_path(path: str) -> list[str]:
    """Returns the file's name, and then its folders from the innermost to the outermost."""
    return [step for step in reversed(path.split("/")) if step not in ("", ".", "..")]
