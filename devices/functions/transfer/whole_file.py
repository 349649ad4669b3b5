"""Writes a file into a folder so that it appears whole, and so that a kill leaves no part of it behind.

Where the file system allows, the file has no name until it is complete, and the kernel discards it if its writer dies.
On other file systems, such as NFS and SMB, it is written in a hidden subfolder. A part that a kill leaves there is
removed when the write is repeated, or by any write into the same folder once the part is a day old.
"""

import fcntl
import hashlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ....storage.store import sync_path
from .places import CHUNK, Down

_PARTS = ".oakgall-parts"
"""A folder of their own, so that finding parts does not take a listing of all that was ever delivered."""
_PART = re.compile(r"\.(\w+)-(\d+)-\w+\.part")
"""A hash of the file's name, the time at which the write began, and a random number."""
_ABANDONED_AFTER = 86_400
_TRIES = 50


def write_whole(content: BinaryIO, path: Path, *, replace: bool) -> bool:
    """False if the name is taken. The bytes are on the disk before they have the name, which itself is not synced."""
    _make_folder(path.parent)
    parts, prefix = path.with_name(_PARTS), hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    for _ in range(_TRIES):
        part = parts / f".{prefix}-{time.time():.0f}-{uuid.uuid4().hex}.part"
        try:
            with suppress(FileNotFoundError):  # Another writer has finished, and cleaned up under this one.
                return _write(content, path, part, replace=replace)
        finally:
            _remove_parts(parts, prefix)
    raise Down("files vanish from its folder while they are written")


def _write(content: BinaryIO, path: Path, part: Path, *, replace: bool) -> bool:
    with _unnamed_file(path.parent) as unnamed:
        if unnamed:
            _copy(content, unnamed)
            if not replace:
                return _link(unnamed, path)
        with suppress(FileExistsError):  # Unlike `exist_ok`, this does not mind if the folder is gone again at once.
            part.parent.mkdir()
        if unnamed:  # Only a rename replaces a file, and that needs a name to start from.
            _link(unnamed, part)
        else:
            with part.open("xb") as stream:
                _copy(content, stream)
    if replace:
        part.replace(path)
    return replace or _name_if_free(part, path)


@contextmanager
def _unnamed_file(folder: Path) -> Generator[BinaryIO | None]:
    """None where there are no such files."""
    descriptor = None
    with suppress(AttributeError, OSError):  # If the folder is to blame, the write of a part will say so.
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    if descriptor is None:
        yield None
    else:
        with os.fdopen(descriptor, "wb") as stream:
            yield stream


def _copy(content: BinaryIO, stream: BinaryIO) -> None:
    content.seek(0)
    shutil.copyfileobj(content, stream, CHUNK)
    stream.flush()
    os.fsync(stream.fileno())


def _link(unnamed: BinaryIO, path: Path) -> bool:
    try:
        # The descriptor is not used, but without one Python would link the link in /proc and not the file.
        os.link(f"/proc/self/fd/{unnamed.fileno()}", path, src_dir_fd=unnamed.fileno())
    except FileExistsError:
        return False
    return True


def _name_if_free(part: Path, path: Path) -> bool:
    try:
        path.hardlink_to(part)
    except FileExistsError:
        return False
    except OSError:  # A share that has no links. Renaming overwrites, so look first, and one at a time.
        with _locked(path.parent):
            if os.path.lexists(path):
                return False
            part.rename(path)
    return True


@contextmanager
def _locked(folder: Path) -> Generator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _remove_parts(parts: Path, prefix: str) -> None:
    """Remove the parts of one file and those that are abandoned, and then their folder if it is empty."""
    with suppress(OSError):
        for part in parts.iterdir():
            match = _PART.fullmatch(part.name)
            if match and (match[1] == prefix or int(match[2]) < time.time() - _ABANDONED_AFTER):
                part.unlink(missing_ok=True)
        parts.rmdir()


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_path(folder.parent)
