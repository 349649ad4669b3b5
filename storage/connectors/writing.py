"""Writes files to a target. Doing it twice leaves the same files as doing it once."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from ...model.document import Blob
from ...model.sources import IfExists
from .connector import TargetConnector

_MAX_THREADS = 16
"""Writing a file mostly waits for a disk or a server, which handle many requests as quickly as one."""

_MAX_BYTES_AT_ONCE = 256 << 20
"""An upload that must not overwrite is held in memory whole."""


def write_files(
    target: TargetConnector, files: Mapping[str, Blob], path_of: Callable[[Blob], Path], if_exists: IfExists
) -> dict[str, str | None]:
    """Writes files durably. Maps each name to the name that the file got, or to None if the name was taken."""

    def write_one(name: str) -> str | None:
        file = files[name]
        for choice in (name, _with_hash(name, file)) if if_exists == "keep-both" else (name,):
            if target.put(choice, path_of(file), replace=if_exists == "replace") or target.has_identical(choice, file):
                return choice
        return None

    largest = max((file.size for file in files.values()), default=0)
    with ThreadPoolExecutor(min(_MAX_THREADS, 1 + _MAX_BYTES_AT_ONCE // (largest + 1))) as threads:
        written = dict(zip(files, threads.map(write_one, files), strict=True))
    target.sync(filter(None, written.values()))
    return written


def _with_hash(name: str, file: Blob) -> str:
    """Adds the file's hash to a name. Unlike a counter, it needs no search and is the same on a second attempt."""
    path = PurePosixPath(name)
    return str(path.with_stem(f"{path.stem}-{file.sha256[:12]}"))
