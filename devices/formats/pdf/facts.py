"""Finds the facts of a PDF that is open in MuPDF: its pages, and whether it is signed, encrypted or a dynamic form."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
from collections.abc import Container, Iterable
from pathlib import Path

import pymupdf
from msgspec.structs import replace
from pymupdf import mupdf

from ....model.document import Document, Finding, Value
from ....model.function import Work
from ..declarations import PDF
from .opening import catch_page_damage
from .page_contents import lacks_text


def is_plain(pdf: pymupdf.Document) -> bool:
    """Returns whether any program can read the file without converting it first."""
    return not pdf.is_repaired and not is_encrypted(pdf) and not is_dynamic_form(pdf)


def is_dynamic_form(pdf: pymupdf.Document) -> bool:
    """Detects a dynamic XFA form. The viewer must lay such a form out, and its only PDF page is a placeholder."""
    catalog = mupdf.pdf_trailer(mupdf.pdf_specifics(pdf.this)).pdf_dict_gets("Root")
    if not (form := catalog.pdf_dict_getp("AcroForm/XFA")).m_internal:
        return False
    if catalog.pdf_dict_gets("NeedsRendering").pdf_to_bool():
        return True
    # Older forms declare it only in their XML, which is stored in one or several streams.
    parts = [form, *(form.pdf_array_get(index) for index in range(form.pdf_array_len()))]
    streams = (pdf.xref_stream(part.pdf_to_num()) or b"" for part in parts if part.pdf_is_stream())
    has_fields = catalog.pdf_dict_getp("AcroForm/Fields").pdf_array_len() > 0
    return not has_fields and any(re.search(rb"dynamicRender\s*>\s*required", stream) for stream in streams)


def is_encrypted(pdf: pymupdf.Document) -> bool:
    """Returns whether the file is encrypted. PyMuPDF's `is_encrypted` turns false once the file is unlocked."""
    return pdf.xref_get_key(-1, "Encrypt")[0] != "null"


def is_signed(pdf: pymupdf.Document) -> bool:
    if not pdf.is_form_pdf:
        return False
    fields = (xref for page in pdf for xref, kind, _ in page.annot_xrefs() if kind == mupdf.PDF_ANNOT_WIDGET)
    keys = ("V/ByteRange", "Parent/V/ByteRange")
    return any(pdf.xref_get_key(field, key)[0] != "null" for field in fields for key in keys)


def pdf_facts(pdf: pymupdf.Document, full_of_text: Container[int] = ()) -> dict[str, Value]:
    """Returns the PDF's facts. `full_of_text` holds the indexes of pages that the caller already knows to have text."""
    return {
        "media_type": PDF,
        "page_count": pdf.page_count,
        "pages_without_text": sum(lacks_text(pdf[index]) for index in range(len(pdf)) if index not in full_of_text),
        "signed": is_signed(pdf),
    }


def store_converted(
    source: Document,
    pdf: pymupdf.Document,
    converter: str,
    findings: Iterable[Finding],
    work: Work,
    full_of_text: Container[int] = (),
) -> Document:
    """Stores a PDF that was made from `source`, and returns its document with the findings of the conversion."""
    with catch_page_damage(source.name):
        facts = pdf_facts(pdf, full_of_text) | {"source_type": source.media_type, "converter": converter}
    file = work.keep(Path(str(pdf.name)))
    if "container" not in source.facts:
        return source.derive(f"{source.stem}.pdf", file, **facts).with_findings(*findings)
    # A part of a container keeps its name, which becomes its bookmark.
    facts |= {key: value for key, value in source.facts.items() if key.startswith("container")}
    part = "/".join(source.origin[int(source.facts["container_depth"]) :])
    return source.derive(source.name, file, **facts).with_findings(*(replace(each, part=part) for each in findings))
