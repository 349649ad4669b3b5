"""Reads an e-invoice as a container of the documents that are embedded in it."""

from collections.abc import Iterator
from contextlib import suppress

from .....model import xml
from .....model.document import Document
from .....model.failure import Fault
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.e_invoice.syntax import embedded_files
from .. import InspectParams


def has_enclosures(document: Document, work: Work) -> bool:
    source = work.path(document.file).read_bytes()
    return b"BinaryObject" in source and next(_enclosures(source), None) is not None


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    source = work.path(container.file).read_bytes()
    yield ContainerPart(container.name, source, own_type=container.media_type)
    yield from _enclosures(source)


def _enclosures(source: bytes) -> Iterator[ContainerPart]:
    """Yields the embedded documents. Damaged XML and damaged documents are skipped, since `compose` reports them."""
    with suppress(Fault):
        files = embedded_files(xml.parse(source, "The invoice"))
        yield from (ContainerPart(file.name, file.content) for file in files if file.content)
