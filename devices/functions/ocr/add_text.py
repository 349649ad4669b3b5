"""The operation `add-text`: the PDF with the words of its annexes as a text layer, and otherwise as it was."""

from collections.abc import Iterator

import pikepdf
from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.function import Work
from . import AddTextParams
from .layer import LayerWriter
from .page import Page, annex_name
from .signatures import remove_signatures


def add_text(document: Document, params: AddTextParams, work: Work) -> Iterator[Document]:
    result = work.scratch / "searchable.pdf"
    with pikepdf.open(work.path(document.file)) as pdf:
        writer = LayerWriter(pdf)
        for number, target in enumerate(pdf.pages, 1):
            if annex := document.annexes.get(annex_name(number)):
                writer.write(target, Page.decode(work.path(annex).read_bytes()))
        writer.finish()
        pdf.save(result, deterministic_id=True, fix_metadata_version=False)
    yield replace(document, file=work.keep(result), annexes={}).with_facts(pages_without_text=0)
