"""Opens files below a folder that other users can change at any time, without following symbolic links.

A link could make Oakgall read, write or remove its own files. Checking for links first is not enough, because one can
be swapped in after the check. So each component of a path is opened relative to its parent's descriptor, with
O_NOFOLLOW. Only `root`, which the topology names, is trusted.
"""

# ruff: noqa: PTH208 - pathlib cannot list a folder by its descriptor.

import errno
import os
import stat
import uuid
from collections.abc import Generator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY)
"""Opens a folder without the right to list it."""


class UnusablePath(Exception):
    """A path below the folder is a link or a device. It is left where it is."""


def not_plain(name: str) -> UnusablePath:
    return UnusablePath(f"'{name}' is a link or a device, not a plain file or folder")


@contextmanager
def open_folder(root: Path | int, *steps: str, create: bool = False, to_list: bool = True) -> Generator[int]:
    """Opens a folder and yields its descriptor. `root` is a path, or the descriptor of an open folder."""
    flags = os.O_DIRECTORY | (os.O_RDONLY if to_list else _PASS_THROUGH)
    folder = os.dup(root) if isinstance(root, int) else os.open(root, flags)
    try:
        for step in steps:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
                    os.fsync(folder)
            parent, folder = folder, _open(folder, step, flags)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def open_file(root: Path | int, *steps: str) -> BufferedReader:
    with open_folder(root, *steps[:-1], to_list=False) as folder:
        descriptor = _open(folder, steps[-1], os.O_NONBLOCK | os.O_NOCTTY)  # Opening a pipe would wait for a writer.
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise not_plain(steps[-1])
    return os.fdopen(descriptor, "rb")


def remove_folder(parent: int, name: str) -> None:
    """Removes as much of a folder as it can. Nested entries are moved up first: `shutil.rmtree` fails on deep trees."""
    with suppress(OSError, UnusablePath), open_folder(parent, name) as top:
        pending = os.listdir(top)
        while pending:
            with suppress(OSError, UnusablePath):
                _remove_entry(top, pending)
        os.rmdir(name, dir_fd=parent)


def _remove_entry(top: int, pending: list[str]) -> None:
    name = pending.pop()
    if not stat.S_ISDIR(os.lstat(name, dir_fd=top).st_mode):
        os.unlink(name, dir_fd=top)
        return
    with open_folder(top, name) as folder:
        for child in os.listdir(folder):
            os.rename(child, moved := uuid.uuid4().hex, src_dir_fd=folder, dst_dir_fd=top)
            pending.append(moved)
    os.rmdir(name, dir_fd=top)


def _open(folder: int, name: str, flags: int) -> int:
    try:
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | flags, dir_fd=folder)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR, errno.ENXIO):
            raise not_plain(name) from None
        raise
