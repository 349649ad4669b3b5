"""What lies in a jobs folder, and whether its sender has finished with it. An arrival is a file or a subfolder."""

import fcntl
import re
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....model.naming import is_clutter, natural_order
from ....topology.intake import FolderSection

_UNFINISHED = re.compile(r"(?is)\..*|.*\.(tmp|part|partial|filepart|crdownload)")
"""What copying programs write, before they rename it."""
_EMPTY_FILE_FACTOR = 30
"""How many times longer an empty file must be left alone. Scanners make the file long before its first byte."""


class FileState(NamedTuple):
    name: str
    """Its path, which begins with the arrival's own name."""
    size: int
    modified: int
    is_marker: bool


Snapshot = list[FileState]
"""An arrival's files, in natural order."""


class Unusable(Exception):
    """An arrival that is left where it is."""


class Arrivals:
    def __init__(self, section: FolderSection) -> None:
        self._section = section
        self._seen: dict[Path, tuple[Snapshot, float]] = {}
        """How each arrival was last seen, and since when it is so. By our clock, since a share's may be wrong."""
        self.problems: dict[Path, str] = {}
        """Why arrivals could not be used at the last scan."""

    def scan(self) -> list[tuple[Path, Snapshot]]:
        """The arrivals that are ready to be taken, in the natural order of their names."""
        now, before = time.monotonic(), self._seen
        self._seen, self.problems = {}, {}
        ready: list[tuple[Path, Snapshot]] = []
        for path in self._section.path.iterdir():
            try:
                if not self._is_offered(path):
                    continue
                files = snapshot(path, self._section.marker)
                earlier, since = before.get(path, (None, now))
                self._seen[path] = files, since if files == earlier else now
                if files == earlier and self._has_settled(files, now - since):
                    ready.append((path, files))
            except FileNotFoundError:
                continue
            except (Unusable, OSError) as error:
                self.problems[path] = str(error)
        return sorted(ready, key=lambda arrival: natural_order(arrival[0].name))

    def _is_offered(self, path: Path) -> bool:
        if is_clutter(path.name) or _UNFINISHED.fullmatch(path.name):
            return False
        return not path.is_dir() or any(_is_marker(each.name, self._section.marker) for each in path.iterdir())

    def _has_settled(self, files: Snapshot, unchanged_for: float) -> bool:
        has_empty_file = any(not (file.size or file.is_marker) for file in files)
        if unchanged_for < self._section.settle * (_EMPTY_FILE_FACTOR if has_empty_file else 1):
            return False
        return not any(_is_open_for_writing(self._section.path / file.name) for file in files)


def snapshot(arrival: Path, marker: str) -> Snapshot:
    return sorted(_files(arrival, [arrival.name], marker), key=lambda file: natural_order(file.name))


def _files(path: Path, steps: list[str], marker: str) -> Iterator[FileState]:
    status = path.lstat()
    is_marker = len(steps) == 2 and _is_marker(path.name, marker)
    if _UNFINISHED.fullmatch(path.name) and not is_marker:
        raise Unusable(f"'{path.name}' is hidden, or still being copied")
    if stat.S_ISDIR(status.st_mode):
        for child in path.iterdir():
            if not is_clutter(child.name):
                yield from _files(child, [*steps, child.name], marker)
    elif stat.S_ISREG(status.st_mode):
        yield FileState("/".join(steps), status.st_size, status.st_mtime_ns, is_marker)
    else:  # Following a link would let whoever can write here read the controller's files.
        raise Unusable(f"'{path.name}' is a link or a device, not a file")


def _is_marker(name: str, marker: str) -> bool:
    """Windows adds `.txt` to a new file, and hides that it did."""
    return name.casefold() in (marker.casefold(), f"{marker.casefold()}.txt")


def _is_open_for_writing(path: Path) -> bool:
    """Linux grants no read lease on such a file. That tells a copy that has stalled from one that is complete."""
    with path.open("rb", buffering=0) as stream, suppress(OSError):  # Not every file system and user may ask.
        if sys.platform == "linux":
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal, should a writer come, kills.
            try:
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
