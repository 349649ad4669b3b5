"""Reads the zips that hold a template or a job's assets."""

import struct
import zipfile
from pathlib import Path

from ..faults import BROKEN_ZIP


class UnreadableZip(Exception):
    """The zip is damaged. Its own type keeps this apart from an `OSError` in writing the unpacked files."""


class ZipReader:
    def __init__(self, file: Path) -> None:
        try:
            self._archive = zipfile.ZipFile(file)
        except (*BROKEN_ZIP, struct.error) as error:
            raise UnreadableZip(error) from None
        files = (member for member in self._archive.infolist() if not member.filename.endswith(("/", "\\")))
        self.sizes = {member.filename: member.file_size for member in files}
        """The size of each file, by its name. zipfile never returns more bytes than this."""

    def read(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except (*BROKEN_ZIP, struct.error) as error:
            raise UnreadableZip(error) from None

    def close(self) -> None:
        self._archive.close()
