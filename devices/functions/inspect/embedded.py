# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The files embedded in a PDF, by name or pinned to a page."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import pymupdf

from ....model.document import Document
from ....model.function import Work
from . import PDF, InspectParams
from .part import Part
from .pdf import open_pdf

_SAME_CONTENT = ("/Alternative", "/Data", "/Source")
"""Relationships of a file that says what the pages say, as the XML in a Factur-X invoice does."""


def has_parts(pdf: pymupdf.Document, embedded: str) -> bool:
    """A portfolio's own page is only a cover, so its files always count."""
    is_portfolio = pdf.xref_get_key(pdf.pdf_catalog(), "Collection")[0] != "null"
    return (is_portfolio or embedded == "convert") and next(_files(pdf), None) is not None


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part]:
    path = work.path(container.file)
    yield Part(container.name, path.read_bytes(), own_type=PDF)
    with open_pdf(path, container.name, work.limits, params.password) as pdf:
        for name, read in _files(pdf):
            yield Part(name, read())


def _files(pdf: pymupdf.Document) -> Iterator[tuple[str, Callable[[], bytes]]]:
    kind, associated = pdf.xref_get_key(pdf.pdf_catalog(), "AF")
    if kind == "xref":
        associated = pdf.xref_object(int(associated.split()[0]))
    twins = {
        pdf.xref_get_key(xref, "F")[1]
        for xref in map(int, re.findall(r"(\d+) \d+ R", associated))
        if pdf.xref_get_key(xref, "AFRelationship")[1] in _SAME_CONTENT
    }
    for index in range(pdf.embfile_count()):
        entry = pdf.embfile_info(index)
        if entry["filename"] not in twins:
            yield entry["ufilename"] or entry["filename"] or entry["name"], partial(pdf.embfile_get, index)
    for number in range(pdf.page_count):
        for xref, annotation, _ in pdf.page_annot_xrefs(number):
            kind, stream = pdf.xref_get_key(xref, "FS/EF/F")
            if annotation == pymupdf.mupdf.PDF_ANNOT_FILE_ATTACHMENT and kind == "xref":
                names = (pdf.xref_get_key(xref, key) for key in ("FS/UF", "FS/F"))
                name = next((value for kind, value in names if kind == "string"), "attachment")
                yield name, partial(pdf.xref_stream, int(stream.split()[0]))
