"""A template: its manifest, and its files unpacked where Typst can read them and nothing else."""

import errno
import re
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from ....model.failure import Fault
from ....model.template import MAX_TEMPLATE_BYTES, MAX_TEMPLATE_FILES
from ..encodings import Decoder
from . import PRELUDE
from .manifest import MANIFEST, Manifest, read_manifest
from .zip_reader import UnreadableZip, Zip, open_zip

_PACKAGE = re.compile(rb'\b(?:import|include)\s+"(@[ -!#-~]+)"')
_BAD_NAME = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG)


class Template:
    """Made from a shipped folder or a zip. Only the manifest is read until the template is used."""

    def __init__(self, name: str, origin: Path) -> None:
        self.name = name
        self._origin = origin

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return read_manifest(Decoder(MANIFEST).decode(self._read(only=MANIFEST)[MANIFEST], "utf-8"))
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise self.broken(f"{MANIFEST}: {error}") from None

    @cached_property
    def folder(self) -> Path:
        # Held, so that the folder lasts exactly as long as this object.
        self._temporary = tempfile.TemporaryDirectory(prefix="template-")
        folder = Path(self._temporary.name).resolve()
        prelude = {file.name: file.read_bytes() for file in PRELUDE.iterdir()}
        for name, data in (self._read() | prelude).items():
            if name.endswith(".typ") and (package := _PACKAGE.search(data)):
                raise self.broken(f"{name} imports the package {package[1].decode()}; copy its files in instead")
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
            except OSError as error:
                if error.errno not in _BAD_NAME:
                    raise
                raise self.broken(f"'{name}' cannot be unpacked: {error.strerror}") from None
        return folder

    def file(self, name: str) -> Path:
        with suppress(OSError, ValueError):  # A name that no file can have.
            path = (self.folder / name).resolve()
            if path.is_relative_to(self.folder) and path.is_file():
                return path
        raise self.broken(f"it has no file '{name.removeprefix(f'{self.folder}/')}'")

    def broken(self, why: str) -> Fault:
        return Fault("bad-template", f"The template '{self.name}' is broken: {why.rstrip('.')}.", "Mend the template.")

    def _read(self, only: str = "") -> dict[str, bytes]:
        if self._origin.is_dir():
            files = filter(Path.is_file, self._origin.rglob(only or "*"))
            return {file.relative_to(self._origin).as_posix(): file.read_bytes() for file in files}
        try:
            with open_zip(self._origin) as archive:
                members = self._members(archive)
                return {name: archive.read(member) for name, member in members.items() if only in ("", name)}
        except UnreadableZip as error:
            raise self.broken(f"its zip cannot be read: {error}") from None

    def _members(self, archive: Zip) -> dict[str, str]:
        """By their path from the manifest, since people zip the folder as often as its files. None is hidden."""
        if len(archive.sizes) > MAX_TEMPLATE_FILES or sum(archive.sizes.values()) > MAX_TEMPLATE_BYTES:
            raise self.broken(f"it has more than {MAX_TEMPLATE_FILES:,} files or {MAX_TEMPLATE_BYTES >> 20} MiB")
        members = {PurePosixPath(member.replace("\\", "/")): member for member in archive.sizes}
        if outside := next((path for path in members if path.is_absolute() or ".." in path.parts), None):
            raise self.broken(f"'{outside}' lies outside it")
        tops = [path.parent for path in members if path.name == MANIFEST]
        if not tops:
            raise self.broken(f"it has no {MANIFEST}")
        top = min(tops, key=lambda path: len(path.parts))
        inside = {str(path.relative_to(top)): member for path, member in members.items() if top in path.parents}
        return {name: member for name, member in inside.items() if "/." not in f"/{name}"}
