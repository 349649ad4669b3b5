"""A template: its manifest, and its files unpacked where Typst can read them and nothing else."""

import re
import shutil
import tempfile
import zipfile
import zlib
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from ....model.failure import Fault
from .manifest import MANIFEST, Manifest, read_manifest

_PRELUDE = Path(__file__).with_name("oakgall.typ")
_MOST_BYTES, _MOST_FILES = 512 << 20, 10_000
_PACKAGE = re.compile(rb'\b(?:import|include)\s+"(@[^"]+)"')


class Template:
    """Made from a shipped folder or a zip. Only the manifest is read until the template is used."""

    def __init__(self, name: str, origin: Path) -> None:
        self.name = name
        self._origin = origin

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return read_manifest(self._read(MANIFEST)[MANIFEST])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self.broken(f"{MANIFEST}: {error}") from None

    @cached_property
    def folder(self) -> Path:
        # Held, so that the folder lasts exactly as long as this object.
        self._temporary = tempfile.TemporaryDirectory(prefix="template-")
        folder = Path(self._temporary.name).resolve()
        for name, data in self._read().items():
            if name.endswith(".typ") and (package := _PACKAGE.search(data)):
                raise self.broken(f"{name} imports the package {package[1].decode()}; copy its files in instead")
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
            except (FileExistsError, NotADirectoryError, IsADirectoryError):
                raise self.broken(f"'{name}' is both a file and a folder") from None
        shutil.copyfile(_PRELUDE, folder / _PRELUDE.name)
        return folder

    def file(self, name: str) -> Path:
        path = (self.folder / name).resolve()
        if not path.is_relative_to(self.folder) or not path.is_file():
            raise self.broken(f"it has no file '{name.removeprefix(f'{self.folder}/')}'")
        return path

    def broken(self, why: str) -> Fault:
        return Fault("bad-template", f"The template '{self.name}' is broken: {why.rstrip('.')}.", "Mend the template.")

    def _read(self, only: str = "") -> dict[str, bytes]:
        if self._origin.is_dir():
            files = filter(Path.is_file, self._origin.rglob(only or "*"))
            return {file.relative_to(self._origin).as_posix(): file.read_bytes() for file in files}
        try:
            with zipfile.ZipFile(self._origin) as archive:
                members = self._members(archive)
                return {name: archive.read(member) for name, member in members.items() if only in ("", name)}
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise self.broken(f"its zip cannot be read: {error}") from None

    def _members(self, archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
        """By their path from the manifest, since people zip the folder as often as its files."""
        members = {PurePosixPath(each.filename.replace("\\", "/")): each for each in archive.infolist()}
        if len(members) > _MOST_FILES or sum(each.file_size for each in members.values()) > _MOST_BYTES:
            raise self.broken(f"it has more than {_MOST_FILES:,} files or {_MOST_BYTES >> 20} MiB")
        if outside := next((path for path in members if path.is_absolute() or ".." in path.parts), None):
            raise self.broken(f"'{outside}' lies outside it")
        tops = [path.parent for path in members if path.name == MANIFEST and not members[path].is_dir()]
        if not tops:
            raise self.broken(f"it has no {MANIFEST}")
        top = min(tops, key=lambda path: len(path.parts))
        inside = {path.relative_to(top): member for path, member in members.items() if top in path.parents}
        return {
            str(path): member
            for path, member in inside.items()
            if not member.is_dir() and not any(part.startswith(".") for part in path.parts)
        }
