"""Reads the zips that hold a template or a job's assets."""

import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

from ....model.failure import Fault
from ..faults import BROKEN_ZIP


class ZipReader:
    def __init__(self, file: Path, fault_for: Callable[[str], Fault]) -> None:
        """`fault_for` turns the reason why the zip cannot be read into the error to raise."""
        self._fault_for = fault_for
        try:
            self._archive = zipfile.ZipFile(file)
        except (*BROKEN_ZIP, struct.error):
            raise fault_for("it is no zip file, or is cut short") from None
        files = (member for member in self._archive.infolist() if not member.filename.endswith(("/", "\\")))
        self.sizes = {member.filename: member.file_size for member in files}
        """The size of each file, by its name. zipfile never returns more bytes than this."""

    def read(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except (*BROKEN_ZIP, struct.error):
            raise self._fault_for(f"'{name}' in it is damaged, encrypted, or compressed in an unknown way") from None

    def close(self) -> None:
        self._archive.close()
