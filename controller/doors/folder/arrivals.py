"""What lies in a jobs folder, and whether its sender has finished with it. An arrival is a file or a subfolder."""

# ruff: noqa: PTH208 - pathlib cannot list a folder by its descriptor.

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
from typing import NamedTuple

from ....model.naming import is_clutter, natural_order
from ....storage.no_follow import UnusablePath, not_plain, open_file, open_folder
from ....topology.intake import FolderSection

_UNFINISHED = re.compile(r"(?is)\..*|.*\.(tmp|part|partial|filepart|crdownload)")
"""What copying programs write, before they rename it."""
_EMPTY_FILE_FACTOR = 30
"""How many times longer an empty file must be left alone. Scanners make the file long before its first byte."""
_DEEPEST, _LONGEST_PATH = 100, 3000
"""Within a batch, in folders and in bytes. Its results must still fit in a path of 4,096 bytes."""


class FileState(NamedTuple):
    name: str
    """Its path, which begins with the arrival's own name."""
    size: int
    modified: int
    is_marker: bool


Snapshot = list[FileState]
"""An arrival's files, in natural order."""


class Arrivals:
    def __init__(self, section: FolderSection) -> None:
        self._section = section
        self._seen: dict[Path, tuple[Snapshot, float]] = {}
        """How each arrival was last seen, and since when it is so. By our clock, since a share's may be wrong."""
        self.problems: dict[Path, Exception] = {}
        """Why arrivals could not be used at the last scan."""

    def scan(self) -> list[tuple[Path, Snapshot]]:
        """The arrivals that are ready to be taken, in the natural order of their names."""
        now, before = time.monotonic(), self._seen
        self._seen, self.problems = {}, {}
        ready: list[tuple[Path, Snapshot]] = []
        with open_folder(self._section.path) as folder:
            for name in os.listdir(folder):
                path = self._section.path / name
                try:
                    if not self._is_offered(folder, name):
                        continue
                    files = snapshot(folder, name, self._section.marker)
                    earlier, since = before.get(path, (None, now))
                    self._seen[path] = files, since if files == earlier else now
                    if files == earlier and self._has_settled(folder, files, now - since):
                        ready.append((path, files))
                except FileNotFoundError:
                    continue
                except Exception as error:  # One arrival must not hide the others.
                    self.problems[path] = error
        return sorted(ready, key=lambda arrival: natural_order(arrival[0].name))

    def _is_offered(self, folder: int, name: str) -> bool:
        if is_clutter(name) or _UNFINISHED.fullmatch(name):
            return False
        if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            return True
        with open_folder(folder, name) as batch:
            return any(_is_marker(each, self._section.marker) for each in os.listdir(batch))

    def _has_settled(self, folder: int, files: Snapshot, unchanged_for: float) -> bool:
        has_empty_file = any(not (file.size or file.is_marker) for file in files)
        if unchanged_for < self._section.settle * (_EMPTY_FILE_FACTOR if has_empty_file else 1):
            return False
        return not any(_is_open_for_writing(folder, file) for file in files)


def snapshot(folder: int, name: str, marker: str) -> Snapshot:
    """Of the arrival with that name in an open folder."""
    return sorted(_files(folder, [name], marker), key=lambda file: natural_order(file.name))


def _files(folder: int, steps: list[str], marker: str) -> Iterator[FileState]:
    name, path = steps[-1], "/".join(steps)
    if len(steps) > _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH:
        raise UnusablePath(f"'{steps[0]}' has a path of more than {_DEEPEST} levels or {_LONGEST_PATH:,} bytes")
    status = os.lstat(name, dir_fd=folder)
    is_marker = len(steps) == 2 and _is_marker(name, marker)
    if _UNFINISHED.fullmatch(name) and not is_marker:
        raise UnusablePath(f"'{name}' is hidden, or still being copied")
    if stat.S_ISDIR(status.st_mode):
        with open_folder(folder, name) as subfolder:
            for child in os.listdir(subfolder):
                if not is_clutter(child):
                    yield from _files(subfolder, [*steps, child], marker)
    elif stat.S_ISREG(status.st_mode):
        yield FileState(path, status.st_size, status.st_mtime_ns, is_marker)
    else:
        raise not_plain(name)


def _is_marker(name: str, marker: str) -> bool:
    """Windows adds `.txt` to a new file, and hides that it did."""
    return name.casefold() in (marker.casefold(), f"{marker.casefold()}.txt")


def _is_open_for_writing(folder: int, file: FileState) -> bool:
    """Linux grants no read lease on such a file. That tells a copy that has stalled from one that is complete."""
    try:
        stream = open_file(folder, *file.name.split("/"))
    except BlockingIOError:  # A file server holds a lease on it for its sender.
        return True
    with stream, suppress(OSError):  # Not every file system and user may ask.
        if sys.platform == "linux":
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal, should a writer come, kills.
            try:
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
