"""What lies in a jobs folder, and whether its sender has finished with it."""

import fcntl
import os
import re
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...model.naming import natural_order
from ...topology.intake import FolderSection

_CLUTTER = re.compile(r"(?is)(\._|~\$|\.~lock\.).*|.*~|\.ds_store|thumbs\.db|desktop\.ini")
"""What file managers and editors leave behind."""
_UNFINISHED = re.compile(r"(?is)\..*|.*\.(tmp|part|partial|filepart|crdownload)")
"""What copying programs write, before they rename it."""
_EMPTY_WAITS = 30
"""How many times longer an empty file must lie. Scanners make the file long before its first byte."""

Look = list[tuple[str, int, int]]
"""The name, size and time of writing of each file of an arrival."""


class Unusable(Exception):
    """An arrival that is left where it is."""


class Arrivals:
    def __init__(self, section: FolderSection) -> None:
        self._section = section
        self._seen: dict[Path, tuple[Look, float]] = {}
        self.troubles: dict[Path, str] = {}

    def settled(self) -> list[tuple[Path, Look]]:
        """Those that have looked the same for long enough, by our own clock, in the natural order of their names."""
        now, seen, self._seen, self.troubles = time.monotonic(), self._seen, {}, {}
        ready: list[tuple[Path, Look]] = []
        for path in self._section.path.iterdir():
            try:
                if not self._offered(path):
                    continue
                present = look(path, self._section.marker)
                since = seen[path][1] if path in seen and seen[path][0] == present else now
                self._seen[path] = present, since
                empty = any(not size and not is_marker(name, self._section) for name, size, _ in present)
                waited = now - since >= self._section.settle * (_EMPTY_WAITS if empty else 1)
                if waited and since < now and not any(_being_written(path.parent / name) for name, _, _ in present):
                    ready.append((path, present))
            except FileNotFoundError:
                continue
            except (Unusable, OSError) as error:
                self.troubles[path] = str(error)
        return sorted(ready, key=lambda each: natural_order(each[0].name))

    def _offered(self, path: Path) -> bool:
        if _CLUTTER.fullmatch(path.name) or _UNFINISHED.fullmatch(path.name):
            return False
        return not path.is_dir() or any(is_marker(f"{path.name}/{each.name}", self._section) for each in path.iterdir())


def is_marker(name: str, section: FolderSection) -> bool:
    """`name` is as a look gives it. Windows adds `.txt` to a new file, and hides that it did."""
    marker = section.marker.casefold()
    return name.partition("/")[2].casefold() in (marker, f"{marker}.txt")


def look(path: Path, marker: str) -> Look:
    """Names begin with the arrival's own."""
    found = (
        (str(file.relative_to(path.parent)), status.st_size, status.st_mtime_ns)
        for file, status in _files(path, marker)
    )
    return sorted(found, key=lambda each: natural_order(each[0]))


def _files(path: Path, marker: str) -> Iterator[tuple[Path, os.stat_result]]:
    status = path.lstat()
    if _UNFINISHED.fullmatch(path.name) and path.name != marker:
        raise Unusable(f"'{path.name}' is hidden, or still being copied")
    if stat.S_ISDIR(status.st_mode):
        for child in path.iterdir():
            if not _CLUTTER.fullmatch(child.name):
                yield from _files(child, marker)
    elif stat.S_ISREG(status.st_mode):
        yield path, status
    else:  # Following a link would let whoever can write here read the controller's files.
        raise Unusable(f"'{path.name}' is a link or a device, not a file")


def _being_written(path: Path) -> bool:
    """Linux lends nobody a file that is open for writing, which gives away a copy that has merely stalled."""
    with path.open("rb") as stream, suppress(OSError):  # Not every file system and user may ask.
        if sys.platform == "linux":
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal, should a writer come, kills.
            try:
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
