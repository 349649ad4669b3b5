# pyright: reportUnknownMemberType=false
"""The files embedded in an office file.

A file that the page shows as an icon would be lost, so it becomes a part. One whose content is drawn in place does not:
its author chose what the page shows of it, and the rest may be private. Objects on hidden slides and sheets are left
out, like everything else there.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import olefile

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ....model.limits import Limits
from ...formats.faults import damaged
from ...formats.office import binary_objects, flat_xml, xml_objects
from ...formats.office.encryption import decrypted
from ...formats.office.ole import BROKEN_OLE, EmbeddedFile
from ...formats.office.package import opened_package
from . import InspectParams
from .part import ContainerPart


def has_files(document: Document, params: InspectParams, work: Work) -> bool:
    return any(_files_for_pages(document, params, work))


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    yield ContainerPart(container.name, work.path(container.file).read_bytes(), own_type=container.media_type)
    for file in _files_for_pages(container, params, work):
        yield ContainerPart(file.name, _content(file))


def embedded_files(path: Path, document: Document, limits: Limits) -> Iterator[EmbeddedFile]:
    """If the document itself is damaged, this finds nothing, and leaves the verdict to the operation `office`."""
    try:
        for number, file in enumerate(filter(None, _objects(path, document, limits)), 1):
            yield file if file.name.rpartition(".")[0] else replace(file, name=f"object-{number}{file.name}")
    except Fault as fault:
        if fault.failure.code != "damaged-file":
            raise


def _files_for_pages(document: Document, params: InspectParams, work: Work) -> Iterator[EmbeddedFile]:
    files = embedded_files(_plain_copy(document, params.password, work), document, work.limits)
    return (file for file in files if params.embedded == "all" or not file.in_place)


def _plain_copy(document: Document, password: str, work: Work) -> Path:
    """A file that cannot be opened is left as it is, for the operation `office` to refuse."""
    original = work.path(document.file)
    try:
        path, _ = flat_xml.as_docx(*decrypted(document, password, work), document.name, work.scratch)
    except Fault:
        return original
    # An embedded file may need such a copy too, which must not replace this one.
    return original if path == original else path.replace(work.scratch / document.file.sha256)


def _content(file: EmbeddedFile) -> Iterator[bytes]:
    try:
        yield file.read()
    except BROKEN_OLE as error:
        raise damaged(file.name, "embedded file", error) from None


def _objects(path: Path, document: Document, limits: Limits) -> Iterator[EmbeddedFile | None]:
    with opened_package(path, document, limits) as package:
        if package:
            yield from xml_objects.in_package(package)
        elif document.media_type.endswith("flat-xml"):
            yield from xml_objects.in_flat_file(path, limits)
        elif document.media_type == "text/rtf":
            yield from binary_objects.in_rtf(path)
        elif olefile.isOleFile(str(path)):
            yield from binary_objects.in_compound_file(path, limits)
