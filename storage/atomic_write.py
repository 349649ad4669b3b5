"""Writes a file below a folder atomically, so that a killed process leaves no partial file behind.

Where the file system supports O_TMPFILE, the file has no name until it is complete, and the kernel discards it if its
writer dies. On other file systems, such as NFS and SMB, it is written in a hidden subfolder. A partial file that
remains there is removed when the write is repeated, or by any write into the same folder once it is a day old.
"""

# ruff: noqa: PTH208 - pathlib cannot list a folder by its descriptor.

import fcntl
import hashlib
import os
import re
import shutil
import time
import uuid
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from .no_follow import UnusablePath, open_folder
from .store import sync_path

_PARTS = ".oakgall-parts"
"""Partial files have their own folder, so that they can be found without listing all the finished files."""
_PART = re.compile(r"\.(\w+)-(\d+)-\w+\.part")
"""A hash of the file's name, the time at which the write began, and a random number."""
_ABANDONED_AFTER = 86_400
_TRIES = 50
_CHUNK = 1 << 20


def write_file(content: BinaryIO, root: Path, *steps: str) -> None:
    """Writes a file, replacing any of the same name, and flushes both its content and its name to the disk."""
    write_atomically(content, root, *steps, replace=True)
    with open_folder(root, *steps[:-1]) as folder:
        os.fsync(folder)


def write_atomically(content: BinaryIO, root: Path, *steps: str, replace: bool) -> bool:
    """Returns False if the name is taken. The content is flushed to the disk, but the name is not."""
    _make_folder(root)
    with open_folder(root, *steps[:-1], create=True) as folder:
        try:
            for _ in range(_TRIES - 1):
                with suppress(FileNotFoundError):  # Another writer has removed the folder of partial files.
                    return _write(content, folder, steps[-1], replace=replace)
            return _write(content, folder, steps[-1], replace=replace)
        finally:
            _remove_parts(folder, steps[-1])


def _write(content: BinaryIO, folder: int, name: str, *, replace: bool) -> bool:
    with _unnamed_file(folder) or nullcontext() as unnamed:
        if unnamed:
            _copy(content, unnamed)
            if not replace:
                return _link(_path_of(unnamed), folder, name, folder)
        with suppress(FileExistsError):
            os.mkdir(_PARTS, dir_fd=folder)
        with open_folder(folder, _PARTS) as parts:
            part = f".{_hash(name)}-{time.time():.0f}-{uuid.uuid4().hex}.part"
            if unnamed:  # Only a rename replaces a file, and that needs a name to start from.
                _link(_path_of(unnamed), folder, part, parts)
            else:
                descriptor = os.open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parts)
                with os.fdopen(descriptor, "wb") as stream:
                    _copy(content, stream)
            if replace:
                os.replace(part, name, src_dir_fd=parts, dst_dir_fd=folder)
            return replace or _name_if_free(part, parts, name, folder)


def _unnamed_file(folder: int) -> BinaryIO | None:
    with suppress(AttributeError, OSError):  # If the folder is at fault, the fallback reports that.
        return os.fdopen(os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666, dir_fd=folder), "wb")


def _path_of(unnamed: BinaryIO) -> str:
    return f"/proc/self/fd/{unnamed.fileno()}"


def _copy(content: BinaryIO, stream: BinaryIO) -> None:
    content.seek(0)
    shutil.copyfileobj(content, stream, _CHUNK)
    stream.flush()
    os.fsync(stream.fileno())


def _link(source: str, source_folder: int, name: str, folder: int, *, follow: bool = True) -> bool:
    try:
        os.link(source, name, src_dir_fd=source_folder, dst_dir_fd=folder, follow_symlinks=follow)
    except FileExistsError:
        return False
    return True


def _name_if_free(part: str, parts: int, name: str, folder: int) -> bool:
    with suppress(OSError):
        return _link(part, parts, name, folder, follow=False)
    # This file system has no hard links. A rename would overwrite, so check the name first, under a lock.
    with open_folder(folder, ".") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):
            os.lstat(name, dir_fd=folder)
            return False
        os.rename(part, name, src_dir_fd=parts, dst_dir_fd=folder)
    return True


def _remove_parts(folder: int, name: str) -> None:
    """Removes the partial files of `name` and the abandoned ones, and then their folder if it is empty."""
    with suppress(OSError, UnusablePath), open_folder(folder, _PARTS) as parts:
        for match in filter(None, map(_PART.fullmatch, os.listdir(parts))):
            if match[1] == _hash(name) or int(match[2]) < time.time() - _ABANDONED_AFTER:
                with suppress(FileNotFoundError):
                    os.unlink(match[0], dir_fd=parts)
        os.rmdir(_PARTS, dir_fd=folder)


def _hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_path(folder.parent)
