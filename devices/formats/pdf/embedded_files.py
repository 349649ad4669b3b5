"""Lists the files embedded in a PDF, both those in its name tree and those attached to a page."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator

import pymupdf
from pymupdf import mupdf

_SAME_CONTENT = ("Alternative", "Data", "Source")
"""The relationships of a file that repeats the content of the pages, as the XML in a Factur-X invoice does."""


def has_parts(pdf: pymupdf.Document, embedded: str) -> bool:
    """Returns whether the PDF has files to unpack. A portfolio's page is only a cover, so its files always count."""
    is_portfolio = pdf.xref_get_key(pdf.pdf_catalog(), "Collection")[0] != "null"
    return (is_portfolio or embedded != "keep") and next(embedded_streams(pdf), None) is not None


def embedded_streams(pdf: pymupdf.Document) -> Iterator[tuple[str, int]]:
    """Yields each file's name and the number of its stream. PyMuPDF's own list misses those in a nested name tree."""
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
