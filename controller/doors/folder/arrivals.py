"""Finds the inputs in a jobs folder that their senders have finished writing. An arrival is a file or a subfolder."""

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

_TEMPORARY_NAME = re.compile(r"(?is)\..*|.*\.(tmp|part|partial|filepart|crdownload)")
"""The names under which programs write a file before they rename it."""
_EMPTY_FILE_FACTOR = 30
"""An empty file must stay unchanged this many times longer. Scanners create a file long before they write to it."""
_MAX_DEPTH, _MAX_PATH_BYTES = 100, 3000
"""The limits for a path within a batch. The paths of its results must still fit in 4,096 bytes."""


class FileState(NamedTuple):
    name: str
    """The file's path, which begins with the arrival's own name."""
    size: int
    modified: int
    is_marker: bool


Snapshot = list[FileState]
"""An arrival's files, in natural order."""


class Arrivals:
    def __init__(self, section: FolderSection) -> None:
        self._section = section
        self._seen: dict[Path, tuple[Snapshot, float]] = {}
        """Each arrival's last snapshot, and when it last changed by our clock. A file server's may be wrong."""
        self.problems: dict[Path, Exception] = {}
        """The errors of the arrivals that could not be used in the last scan."""

    def scan(self) -> list[tuple[Path, Snapshot]]:
        """Returns the arrivals that are ready to be taken, in the natural order of their names."""
        now, before = time.monotonic(), self._seen
        self._seen, self.problems = {}, {}
        ready: list[tuple[Path, Snapshot]] = []
        with open_folder(self._section.path) as folder:
            for name in os.listdir(folder):
                path = self._section.path / name
                try:
                    if not self._is_candidate(folder, name):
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

    def _is_candidate(self, folder: int, name: str) -> bool:
        """Whether this is a file with a final name, or a subfolder that has its marker file."""
        if is_clutter(name) or _TEMPORARY_NAME.fullmatch(name):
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
    """Lists the files of the arrival `name` in the open directory `folder`."""
    return sorted(_files(folder, [name], marker), key=lambda file: natural_order(file.name))


def _files(folder: int, steps: list[str], marker: str) -> Iterator[FileState]:
    name, path = steps[-1], "/".join(steps)
    if len(steps) > _MAX_DEPTH or len(os.fsencode(path)) > _MAX_PATH_BYTES:
        raise UnusablePath(f"'{steps[0]}' has a path of more than {_MAX_DEPTH} levels or {_MAX_PATH_BYTES:,} bytes")
    status = os.lstat(name, dir_fd=folder)
    is_marker = len(steps) == 2 and _is_marker(name, marker)
    if _TEMPORARY_NAME.fullmatch(name) and not is_marker:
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
    """Also accepts the marker with `.txt`, which Windows adds to a new file without showing it."""
    return name.casefold() in (marker.casefold(), f"{marker.casefold()}.txt")


def _is_open_for_writing(folder: int, file: FileState) -> bool:
    """Tells a stalled copy from a complete one. Linux grants no read lease on a file that is open for writing."""
    try:
        stream = open_file(folder, *file.name.split("/"))
    except BlockingIOError:  # A file server holds a lease on it for its sender.
        return True
    with stream, suppress(OSError):  # Some file systems and users cannot take leases.
        if sys.platform == "linux":
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # A writer triggers this signal. The default kills.
            try:
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
