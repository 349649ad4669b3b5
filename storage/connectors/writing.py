"""Writes files to a target. Doing it twice leaves the same files as doing it once."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from ...model.document import Blob
from ...model.sources import IfExists
from .connector import TargetConnector

_MOST_THREADS = 16
"""A file mostly waits for a disk or a server, and these answer many as quickly as one."""

_MOST_BYTES_AT_ONCE = 256 << 20
"""An upload that must not overwrite is held in memory whole."""


def write_files(
    writer: TargetConnector, files: Mapping[str, Blob], path_of: Callable[[Blob], Path], if_exists: IfExists
) -> dict[str, str | None]:
    """Put files in a target, durably. Gives for each name the one that its file has there, or None if it has none."""

    def place_one(name: str) -> str | None:
        file = files[name]
        for choice in (name, _with_hash(name, file)) if if_exists == "keep-both" else (name,):
            if writer.put(choice, path_of(file), replace=if_exists == "replace") or writer.holds(choice, file):
                return choice
        return None

    largest = max((file.size for file in files.values()), default=0)
    with ThreadPoolExecutor(min(_MOST_THREADS, 1 + _MOST_BYTES_AT_ONCE // (largest + 1))) as threads:
        placed = dict(zip(files, threads.map(place_one, files), strict=True))
    writer.sync(filter(None, placed.values()))
    return placed


def _with_hash(name: str, file: Blob) -> str:
    """Unlike a counter, this needs no search, and is the same on a second attempt."""
    path = PurePosixPath(name)
    return str(path.with_stem(f"{path.stem}-{file.sha256[:12]}"))
