"""Reads an office file as a container of the files that are embedded in it.

A file that the page shows as an icon would be lost, so it becomes a part. A file whose content is drawn in place
becomes one only with `embedded=all`: its author chose what the page shows of it, and the rest may be private.
"""

from collections.abc import Iterator
from contextlib import suppress

from .....model.document import Document
from .....model.failure import Fault
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.faults import damaged
from ....formats.office.compound_file import BROKEN_OLE
from ....formats.office.embedded.files import embedded_files
from ....formats.office.embedded.ole_objects import EmbeddedFile
from ....formats.office.encryption import decrypt
from ....formats.office.flat_xml import as_docx
from .. import InspectParams


def has_embedded_files(document: Document, params: InspectParams, work: Work) -> bool:
    return any(_files_for_pages(document, params, work))


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    yield ContainerPart(container.name, work.path(container.file).read_bytes(), own_type=container.media_type)
    for file in _files_for_pages(container, params, work):
        yield ContainerPart(file.name, _content(file))


def _files_for_pages(document: Document, params: InspectParams, work: Work) -> Iterator[EmbeddedFile]:
    path = work.path(document.file)
    with suppress(Fault):  # The operation `office` will report why the file cannot be opened.
        path, _ = as_docx(*decrypt(document, params.password, work), document.name, work.scratch)
    files = embedded_files(path, document, work.limits)
    return (file for file in files if params.embedded == "all" or not file.in_place)


def _content(file: EmbeddedFile) -> Iterator[bytes]:
    try:
        yield file.read()
    except BROKEN_OLE as error:
        raise damaged(file.name, "embedded file", error) from None
