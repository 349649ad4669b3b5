"""A folder as a source and as a target."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ....model.document import Blob
from ....model.sources import Folder, FolderSource
from ....storage.store import sync_path
from .places import CHUNK, Down, Entry, Lookup, Missing, Refused, bad_key, path_for
from .whole_file import write_whole

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_LASTING = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class Reader:
    def __init__(self, source: FolderSource) -> None:
        self._root = source.path
        self._pattern = source.pattern

    def describe(self, lookup: Lookup) -> Entry:
        with self._finding(lookup) as path:
            status = _settled(path)
        return Entry(_version(status), has_file=stat.S_ISREG(status.st_mode))

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[Entry]:
        with self._finding(lookup) as path:
            status = _settled(path)
            stream = path.open("rb") if stat.S_ISREG(status.st_mode) else None
        if not stream:
            yield Entry(has_file=False)
            return
        with stream:
            yield Entry(_version(status), size=status.st_size, content=_read(stream, _version(status)))

    @contextmanager
    def _finding(self, lookup: Lookup) -> Generator[Path]:
        with _on_disk():
            try:
                path = _inside(self._root, path_for(self._pattern, lookup))
                if not path:
                    raise bad_key(lookup["key"], "is a link that leaves its source")
                yield path
            except OSError as error:
                if error.errno not in _ABSENT:
                    raise
                raise (Missing() if self._root.is_dir() else Down("its folder is not there")) from None


class Writer:
    def __init__(self, target: Folder) -> None:
        self._root = target.path

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        subfolder, _, last = name.rpartition("/")
        folder = _inside(self._root, subfolder) if subfolder else self._root
        if not folder:
            raise Refused(f"'{name}' leads through a link that leaves its folder")
        with _on_disk(), file.open("rb") as content:
            return write_whole(content, folder / last, replace=replace)

    def holds(self, name: str, file: Blob) -> bool:
        path = self._root / name
        with _on_disk():
            if not path.is_file() or path.stat().st_size != file.size:
                return False
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256

    def sync(self, names: Iterable[str]) -> None:
        subfolders = {folder for name in names for folder in Path(name).parents}
        with _on_disk():
            for subfolder in subfolders:
                sync_path(self._root / subfolder)


def publish(content: BinaryIO, path: Path, *, replace: bool) -> bool:
    """Have one file appear whole, and survive a loss of power. False if the name is taken."""
    written = write_whole(content, path, replace=replace)
    sync_path(path.parent)
    return written


def _inside(root: Path, relative: str) -> Path | None:
    path = Path(os.path.realpath(root / relative))
    return path if path.is_relative_to(os.path.realpath(root)) else None


def _settled(path: Path) -> os.stat_result:
    """A file's status, once the clock's tick is over in which a second write would leave its times as they are."""
    status = path.stat()
    tick = 0.02 if status.st_ctime_ns % 10**9 else 2
    if 0 <= (age := time.time() - status.st_ctime) < tick:
        time.sleep(tick - age)
        return path.stat()
    return status


def _version(status: os.stat_result) -> str:
    """With the time of change, which unlike the time of writing cannot be set back."""
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


def _read(stream: BinaryIO, version: str) -> Iterator[bytes]:
    with _on_disk():
        while chunk := stream.read(CHUNK):
            yield chunk
        if _version(os.fstat(stream.fileno())) != version:
            raise Down("the file changed while it was read")


@contextmanager
def _on_disk() -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise (Refused if error.errno in _LASTING else Down)(error.strerror) from None
