# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The files embedded in a PDF, by name or pinned to a page."""

from collections.abc import Iterator

import pymupdf
from pymupdf import mupdf

from ....model.document import Document
from ....model.function import Work
from ...formats.declarations import PDF
from ...formats.pdf.opening import open_pdf
from . import InspectParams
from .part import ContainerPart

_SAME_CONTENT = ("Alternative", "Data", "Source")
"""Relationships of a file that says what the pages say, as the XML in a Factur-X invoice does."""


def has_parts(pdf: pymupdf.Document, embedded: str) -> bool:
    """A portfolio's own page is only a cover, so its files always count."""
    is_portfolio = pdf.xref_get_key(pdf.pdf_catalog(), "Collection")[0] != "null"
    return (is_portfolio or embedded != "keep") and next(_files(pdf), None) is not None


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[ContainerPart]:
    path = work.path(container.file)
    yield ContainerPart(container.name, path.read_bytes(), own_type=PDF)
    with open_pdf(path, container.name, work.limits, params.password) as pdf:
        for name, stream in _files(pdf):
            yield ContainerPart(name, pdf.xref_stream(stream) or b"")


def _files(pdf: pymupdf.Document) -> Iterator[tuple[str, int]]:
    """The name of each, and the number of its stream. PyMuPDF's own list misses those in a nested name tree."""
    document = mupdf.pdf_specifics(pdf.this)
    tree = mupdf.pdf_load_name_tree(document, mupdf.pdf_new_name("EmbeddedFiles"))
    files = [tree.pdf_dict_get_val(index) for index in range(tree.pdf_dict_len())]
    for number in range(pdf.page_count):
        annotations = mupdf.pdf_lookup_page_obj(document, number).pdf_dict_gets("Annots")
        files += [annotations.pdf_array_get(index).pdf_dict_gets("FS") for index in range(annotations.pdf_array_len())]
    for file in files:
        stream = file.pdf_dict_getp("EF/F")
        if stream.pdf_is_stream() and file.pdf_dict_gets("AFRelationship").pdf_to_name() not in _SAME_CONTENT:
            yield file.pdf_dict_getsa("UF", "F").pdf_to_text_string(), stream.pdf_to_num()
