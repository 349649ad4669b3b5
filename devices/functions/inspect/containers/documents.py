# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Reads a PDF, an e-invoice or an office file as a container: its own pages first, and then the files embedded in it.

In an office file, a file that the page shows as an icon would be lost, so it becomes a part. A file whose content is
drawn in place becomes one only with `embedded=all`: its author chose what the page shows, and the rest may be private.
"""

from collections.abc import Iterator
from contextlib import suppress

from .....model import xml
from .....model.document import Document
from .....model.failure import Fault
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.declarations import PDF
from ....formats.e_invoice.syntax import embedded_files as files_in_invoice
from ....formats.faults import damaged
from ....formats.media_types import E_INVOICE
from ....formats.office.compound_file import BROKEN_OLE
from ....formats.office.embedded.files import embedded_files
from ....formats.office.embedded.ole_objects import OfficeObjectFile
from ....formats.office.encryption import decrypt
from ....formats.office.flat_xml import as_docx
from ....formats.pdf.embedded_files import embedded_streams
from ....formats.pdf.opening import open_pdf
from .. import InspectParams


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    yield ContainerPart(container.name, work.path(container.file).read_bytes(), own_type=container.media_type)
    yield from embedded_parts(container, params, work)


def embedded_parts(document: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    """Yields the embedded files. If the document is damaged or locked, its converter reports that later."""
    path = work.path(document.file)
    if document.media_type == PDF:
        with open_pdf(path, document.name, work.limits, params.password) as pdf:
            yield from (ContainerPart(name, pdf.xref_stream(stream) or b"") for name, stream in embedded_streams(pdf))
    elif document.media_type == E_INVOICE:
        with suppress(Fault):
            source = path.read_bytes()
            files = files_in_invoice(xml.parse(source, "The invoice")) if b"BinaryObject" in source else ()
            yield from (ContainerPart(file.name, file.content) for file in files if file.content)
    else:
        with suppress(Fault):
            path, _ = as_docx(*decrypt(document, params.password, work), document.name, work.scratch)
        for file in embedded_files(path, document, work.limits):
            if params.embedded == "all" or not file.in_place:
                yield ContainerPart(file.name, _content(file))


def _content(file: OfficeObjectFile) -> Iterator[bytes]:
    try:
        yield file.read()
    except BROKEN_OLE:
        raise damaged(file.name, "embedded file", "its structure is broken") from None
