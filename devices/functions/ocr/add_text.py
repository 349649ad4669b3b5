"""The operation `add-text`, which writes the words of a PDF's annexes into it as a text layer."""

from collections.abc import Iterator

import pikepdf
from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.pdf.signatures import remove_signatures
from ...formats.words.page import load_words, nearest_rotation
from ...formats.words.text_layer import TextLayerWriter
from . import AddTextParams, TranscribeParams
from .old_layer import remove_old_layer
from .transcribe import transcribe


def add_text(document: Document, params: AddTextParams, work: Work) -> Iterator[Document]:
    annexes = {name: file for name, file in document.annexes.items() if not name.endswith("/words")}
    yield replace(_make_searchable(document, params.rotate, work), annexes=annexes).with_facts(pages_without_text=0)
    if params.sidecar != "none":
        yield transcribe(document, TranscribeParams(format=params.sidecar), work)


def _make_searchable(document: Document, rotate: bool, work: Work) -> Document:
    with pikepdf.open(work.path(document.file)) as pdf:
        writer, changed = TextLayerWriter(pdf), False
        for number, target in enumerate(pdf.pages, 1):
            page = load_words(document, number, work)
            if not (page and page.blocks):
                continue  # If nothing was recognised on a page, its old layer stays.
            if page.replaces != "nothing":
                remove_old_layer(pdf, target, visible_too=page.replaces == "all")
            if rotate:
                target.obj.Rotate = nearest_rotation(page.placement)
            writer.write(target, page)
            changed = True
        if not changed:
            return document
        writer.finish()
        if remove_signatures(pdf):
            document = _unsigned_copy(document)
        pdf.save(path := work.scratch / "searchable.pdf", deterministic_id=True, fix_metadata_version=False)
    return replace(document, file=work.keep(path))


def _unsigned_copy(document: Document) -> Document:
    message = f"'{document.name}' is signed. Its searchable copy is not: keep the original as the proof."
    copy = replace(document, name=f"{document.stem}.unsigned-copy.pdf").with_facts(signed=False)
    return copy.with_findings(Finding("signature-removed", message))
