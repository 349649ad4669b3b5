"""Reads the zips that hold a template or a job's assets."""

import struct
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..faults import BROKEN_ZIP

_DAMAGE = (*BROKEN_ZIP, struct.error)


class UnreadableZip(Exception):
    pass


class Zip:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        files = (member for member in archive.infolist() if not member.filename.endswith(("/", "\\")))
        self.sizes = {member.filename: member.file_size for member in files}
        """Of each file by its name. zipfile never gives more bytes than these."""

    def read(self, name: str) -> bytes:
        with _reading():
            return self._archive.read(name)


@contextmanager
def open_zip(file: Path) -> Generator[Zip]:
    with _reading():
        archive = zipfile.ZipFile(file)
    with archive:
        yield Zip(archive)


@contextmanager
def _reading() -> Generator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UnreadableZip(error) from None
