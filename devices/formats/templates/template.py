"""Loads a template, and unpacks its files into a folder of their own, which is all that Typst may read."""

import errno
import re
import tempfile
from contextlib import closing, suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from ....model.failure import Fault
from ....model.template import MAX_TEMPLATE_BYTES, MAX_TEMPLATE_FILES
from ..encodings import Decoder
from . import PRELUDE, SHIPPED
from .manifest import MANIFEST, Manifest, read_manifest
from .zip_reader import ZipReader

_PACKAGE = re.compile(rb'\b(?:import|include)\s+"(@[ -!#-~]+)"')
_BAD_NAME = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG)


class Template:
    """A template from a shipped folder or a zip. Only its manifest is read until it is used."""

    def __init__(self, name: str, origin: Path) -> None:
        self.name = name
        self._origin = origin

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return read_manifest(Decoder(MANIFEST).decode(self._read(only=MANIFEST)[MANIFEST], "utf-8"))
        except (ValueError, RecursionError) as error:
            raise self.broken(f"{MANIFEST}: {error}") from None

    @cached_property
    def folder(self) -> Path:
        # The folder is removed when this object, and so this reference, is gone.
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
        with suppress(OSError, ValueError):  # These are raised for a name that no file can have.
            path = (self.folder / name).resolve()
            if path.is_relative_to(self.folder) and path.is_file():
                return path
        raise self.broken(f"it has no file '{name.removeprefix(f'{self.folder}/')}'")

    def broken(self, reason: str) -> Fault:
        message = f"The template '{self.name}' is broken: {reason.rstrip('.')}."
        return Fault("bad-template", message, "Correct the template.")

    def _read(self, only: str = "") -> dict[str, bytes]:
        if self._origin.is_dir():
            files = filter(Path.is_file, self._origin.rglob(only or "*"))
            return {file.relative_to(self._origin).as_posix(): file.read_bytes() for file in files}
        with closing(ZipReader(self._origin, lambda why: self.broken(f"its zip cannot be read: {why}"))) as archive:
            return {name: archive.read(member) for name, member in self._members(archive).items() if only in ("", name)}

    def _members(self, archive: ZipReader) -> dict[str, str]:
        """Returns the names of the zip's files, by their path from the manifest. Hidden files are left out.

        The manifest need not be at the top, because people zip the folder as often as they zip its files.
        """
        if len(archive.sizes) > MAX_TEMPLATE_FILES or sum(archive.sizes.values()) > MAX_TEMPLATE_BYTES:
            raise self.broken(f"it has more than {MAX_TEMPLATE_FILES:,} files or {MAX_TEMPLATE_BYTES >> 20} MiB")
        members = {PurePosixPath(member.replace("\\", "/")): member for member in archive.sizes}
        if outside := next((path for path in members if path.is_absolute() or ".." in path.parts), None):
            raise self.broken(f"the path '{outside}' points outside it")
        tops = [path.parent for path in members if path.name == MANIFEST]
        if not tops:
            raise self.broken(f"it has no {MANIFEST}")
        top = min(tops, key=lambda path: len(path.parts))
        inside = {str(path.relative_to(top)): member for path, member in members.items() if top in path.parents}
        return {name: member for name, member in inside.items() if "/." not in f"/{name}"}


@cache
def shipped_templates() -> dict[str, Template]:
    return {folder.name: Template(folder.name, folder) for folder in sorted(SHIPPED.iterdir())}
