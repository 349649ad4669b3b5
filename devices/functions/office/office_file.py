"""An office file on its way to LibreOffice: its current content, and the findings about it so far."""

import re
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.office.compound_file import CompoundFile
from ...formats.office.media_types import RTF
from ...formats.office.package import Package, new_path, open_package
from .writer.rtf import RtfFile


class OfficeFile:
    def __init__(self, path: Path, package: Package, document: Document, work: Work) -> None:
        self.path = path
        """The latest copy. The input itself is never written to."""
        self.package = package
        """The members of its zip archive. It is empty for other formats, so that repairs of members do nothing."""
        self.document, self.name, self.media_type, self.work = document, document.name, document.media_type, work
        self.findings: list[Finding] = []

    @cached_property
    def rtf(self) -> RtfFile | None:
        """The parsed file, if it is RTF. Parsing is slow, so reading its text and repairing it share the result."""
        return RtfFile(self.path.read_bytes(), self.name) if self.media_type == RTF else None

    def search(self, members: str, pattern: re.Pattern[bytes]) -> bool:
        """Returns whether `pattern` occurs in these members or, if the file is not a package, anywhere in it."""
        return self.package.search(members, pattern) if self.package else bool(pattern.search(self.path.read_bytes()))

    def report(self, code: str, message: str) -> None:
        self.findings.append(Finding(code, message))

    def rewrite(self, content: bytes) -> None:
        self.path = new_path(self.work.scratch)
        self.path.write_bytes(content)

    def rewrite_stream(self, name: str, content: bytes) -> None:
        """Replaces a stream of a compound file with content of the same length."""
        copy = shutil.copyfile(self.path, new_path(self.work.scratch))
        with CompoundFile(copy, write_mode=True) as ole:
            ole.write_stream(name, content)
        self.path = copy

    def save_package(self) -> None:
        if self.package:
            self.path = self.package.save(self.work.scratch)


@contextmanager
def open_office_file(path: Path, document: Document, work: Work) -> Generator[OfficeFile]:
    with open_package(path, document, work.limits) as package:
        yield OfficeFile(path, package, document, work)
