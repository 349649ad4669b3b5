# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads a PDF as a container of the files that are embedded in it."""

from collections.abc import Iterator

from .....model.document import Document
from .....model.function import Work
from ....formats.container_part import ContainerPart
from ....formats.declarations import PDF
from ....formats.pdf.embedded_files import embedded_streams
from ....formats.pdf.opening import open_pdf
from .. import InspectParams


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    path = work.path(container.file)
    yield ContainerPart(container.name, path.read_bytes(), own_type=PDF)
    with open_pdf(path, container.name, work.limits, params.password) as pdf:
        for name, stream in embedded_streams(pdf):
            yield ContainerPart(name, pdf.xref_stream(stream) or b"")
