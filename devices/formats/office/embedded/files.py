"""Lists the embedded files of an office file of any format. Objects on hidden slides and sheets are left out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import olefile

from .....model.document import Document
from .....model.failure import Fault
from .....model.limits import Limits
from ..media_types import RTF
from ..package import open_package
from .binary_formats import objects_in_compound_file, objects_in_rtf
from .ole_objects import OfficeObjectFile
from .xml_formats import objects_in_flat_xml, objects_in_package


def embedded_files(path: Path, document: Document, limits: Limits) -> Iterator[OfficeObjectFile]:
    """Yields the embedded files. It stops at damage in the document, which the operation `office` reports."""
    try:
        for number, file in enumerate(filter(None, _objects(path, document, limits)), 1):
            yield file if file.name.rpartition(".")[0] else replace(file, name=f"object-{number}{file.name}")
    except Fault as fault:
        if fault.failure.code != "damaged-file":
            raise


def _objects(path: Path, document: Document, limits: Limits) -> Iterator[OfficeObjectFile | None]:
    with open_package(path, document, limits) as package:
        if package:
            yield from objects_in_package(package)
        elif document.media_type.endswith("flat-xml"):
            yield from objects_in_flat_xml(path, limits)
        elif document.media_type == RTF:
            yield from objects_in_rtf(path)
        elif olefile.isOleFile(str(path)):
            yield from objects_in_compound_file(path, limits)
