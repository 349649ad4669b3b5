"""A folder as a source and as a target.

Symbolic links that stay inside the folder work. A path is resolved first, and then opened without following any link,
so a link that is swapped in between the two steps is refused.
"""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...model.document import Blob
from ...model.sources import FolderSettings, FolderSource
from ..atomic_write import write_atomically
from ..no_follow import UnusablePath, not_plain, open_file, open_folder
from ..store import sync_path
from .connector import CHUNK, Lookup, ObjectMissing, Refused, SourceObject, Unavailable, bad_key, path_for

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_PERMANENT = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class FolderReader:
    def __init__(self, source: FolderSource) -> None:
        self._root = source.path
        self._pattern = source.pattern

    def describe(self, lookup: Lookup) -> SourceObject:
        with self._locate(lookup) as (folder, name):
            status = _stable_status(folder, name)
        return SourceObject(_version(status), has_file=stat.S_ISREG(status.st_mode))

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[SourceObject]:
        with self._locate(lookup) as (folder, name):
            status = _stable_status(folder, name)
            stream = open_file(folder, name) if stat.S_ISREG(status.st_mode) else None
        if not stream:
            yield SourceObject(has_file=False)
            return
        with stream:
            yield SourceObject(_version(status), size=status.st_size, content=_read(stream, _version(status)))

    @contextmanager
    def _locate(self, lookup: Lookup) -> Generator[tuple[int, str]]:
        """Yields the descriptor of the folder that contains the object, and the object's name in it."""
        with _disk_errors():
            try:
                steps = _inside(self._root, path_for(self._pattern, lookup))
                if not steps:
                    raise bad_key(lookup["key"], "is a link that leaves its source")
                with open_folder(self._root, *steps[:-1], to_list=False) as folder:
                    yield folder, steps[-1]
            except (OSError, UnusablePath) as error:
                if isinstance(error, OSError) and error.errno not in _ABSENT:
                    raise
                raise (ObjectMissing() if self._root.is_dir() else Unavailable("its folder is not there")) from None


class FolderWriter:
    def __init__(self, target: FolderSettings) -> None:
        self._root = target.path

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        subfolder, _, last = name.rpartition("/")
        steps = _inside(self._root, subfolder) if subfolder else ()
        if steps is None:
            raise Refused(f"'{name}' leads through a link that leaves its folder")
        with _disk_errors(), file.open("rb") as content:
            return write_atomically(content, self._root, *steps, last, replace=replace)

    def has_identical(self, name: str, file: Blob) -> bool:
        steps = _inside(self._root, name)
        with _disk_errors(), suppress(UnusablePath, FileNotFoundError):
            if steps:
                with open_file(self._root, *steps) as stream:
                    same_size = os.fstat(stream.fileno()).st_size == file.size
                    return same_size and hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
        return False

    def sync(self, names: Iterable[str]) -> None:
        subfolders = {folder for name in names for folder in Path(name).parents}
        with _disk_errors():
            for subfolder in subfolders:
                sync_path(self._root / subfolder)


def _inside(root: Path, relative: str) -> tuple[str, ...] | None:
    """Resolves a path and returns its components below the root, or None if it leads outside the root."""
    path, root = Path(os.path.realpath(root / relative)), Path(os.path.realpath(root))
    return path.relative_to(root).parts or (".",) if path.is_relative_to(root) else None


def _stable_status(folder: int, name: str) -> os.stat_result:
    """Returns a file's status. Waits out the file system's clock tick, in which a write would not change its times."""
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        raise not_plain(name)
    tick = 0.02 if status.st_ctime_ns % 10**9 else 2
    if 0 <= (age := time.time() - status.st_ctime) < tick:
        time.sleep(tick - age)
        return os.lstat(name, dir_fd=folder)
    return status


def _version(status: os.stat_result) -> str:
    """Returns a file's version. It includes the ctime, because unlike the mtime that cannot be set back."""
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


def _read(stream: BinaryIO, version: str) -> Iterator[bytes]:
    with _disk_errors():
        while chunk := stream.read(CHUNK):
            yield chunk
        if _version(os.fstat(stream.fileno())) != version:
            raise Unavailable("the file changed while it was read")


@contextmanager
def _disk_errors() -> Generator[None]:
    try:
        yield
    except UnusablePath as error:
        raise Refused(error) from None
    except OSError as error:
        raise (Refused if error.errno in _PERMANENT else Unavailable)(error.strerror) from None
