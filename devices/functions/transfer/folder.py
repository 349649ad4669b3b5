"""A folder as a source and as a target."""

import errno
import hashlib
import os
import shutil
import stat
import time
import uuid
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ....model.document import Blob
from ....model.sources import Folder, FolderSource
from ....storage.store import sync_path
from .places import CHUNK, Clues, Down, Entry, Missing, Refused, bad_key, path_for

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_LASTING = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class Reader:
    def __init__(self, source: FolderSource) -> None:
        self._root = source.path
        self._pattern = source.pattern

    def describe(self, clues: Clues) -> Entry:
        with self._finding(clues) as path:
            status = _settled(path)
        return Entry(_version(status), has_file=stat.S_ISREG(status.st_mode))

    @contextmanager
    def open(self, clues: Clues) -> Generator[Entry]:
        with self._finding(clues) as path:
            status = _settled(path)
            stream = path.open("rb") if stat.S_ISREG(status.st_mode) else None
        if not stream:
            yield Entry(has_file=False)
            return
        with stream:
            yield Entry(_version(status), size=status.st_size, content=_read(stream, _version(status)))

    @contextmanager
    def _finding(self, clues: Clues) -> Generator[Path]:
        try:
            path = _inside(self._root, path_for(self._pattern, clues))
            if not path:
                raise bad_key(clues["key"], "is a link that leaves its source")
            yield path
        except OSError as error:
            if error.errno not in _ABSENT:
                raise _trouble(error) from None
            raise (Missing() if self._root.is_dir() else Down("its folder is not there")) from None


class Writer:
    def __init__(self, target: Folder) -> None:
        self._root = target.path

    def put(self, name: str, file: Path, replace: bool) -> bool:
        folder = _inside(self._root, str(Path(name).parent))
        if not folder:
            raise Refused(f"'{name}' leads through a link that leaves its folder")
        try:
            with file.open("rb") as content:
                return publish(content, folder / Path(name).name, replace)
        except OSError as error:
            raise _trouble(error) from None

    def holds(self, name: str, file: Blob) -> bool:
        path = self._root / name
        try:
            if not path.is_file() or path.stat().st_size != file.size:
                return False
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
        except OSError as error:
            raise _trouble(error) from None


def publish(content: BinaryIO, path: Path, replace: bool) -> bool:
    """Have a file appear whole, and survive a loss of power. False if the name is taken."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with part.open("xb") as stream:
            shutil.copyfileobj(content, stream, CHUNK)
            stream.flush()
            os.fsync(stream.fileno())
        if replace:
            part.replace(path)
        elif not _name_if_free(part, path):
            return False
    finally:
        part.unlink(missing_ok=True)
    for changed in (path, *new_folders):
        sync_path(changed.parent)
    return True


def _name_if_free(part: Path, path: Path) -> bool:
    try:
        path.hardlink_to(part)
    except OSError:  # Taken, or a share that has no links, where looking first is the best there is.
        if os.path.lexists(path):
            return False
        part.rename(path)
    return True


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
    try:
        while chunk := stream.read(CHUNK):
            yield chunk
        if _version(os.fstat(stream.fileno())) != version:
            raise Down("the file changed while it was read")
    except OSError as error:
        raise _trouble(error) from None


def _trouble(error: OSError) -> Down | Refused:
    return (Refused if error.errno in _LASTING else Down)(error.strerror)
