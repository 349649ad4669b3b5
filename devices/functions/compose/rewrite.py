# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Rewrites a PDF that not every program can read: one that is encrypted, damaged, or a dynamic XFA form."""

from pathlib import Path

import pikepdf
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ...formats.pdf import xfa
from ...formats.pdf.facts import is_dynamic_form, is_encrypted, is_signed
from ...formats.pdf.opening import open_pdf
from ...formats.pdf.signatures import unsign
from .conversion import Conversion
from .text import write_text
from .xfa_data import form_data_lines

_DATA_PAGE = "/OAKG_FormData"
"""Marks the pages that list a form's data, so that converting the result again does not repeat them."""


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    findings: list[Finding] = []
    with open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf:
        if pdf.is_repaired:
            message = f"'{document.name}' was damaged and has been repaired. Check its pages."
            findings.append(Finding("pdf-repaired", message))
        if is_encrypted(pdf):
            findings.append(Finding("encryption-removed", f"'{document.name}' was encrypted; the result is not."))
        signed, is_form = is_signed(pdf), is_dynamic_form(pdf)
        pdf.save(target, garbage=1, encryption=mupdf.PDF_ENCRYPT_NONE, no_new_id=True)
    if signed or is_form:
        with pikepdf.open(target, allow_overwriting_input=True) as rewritten:
            findings += unsign(rewritten, document.name)
            if is_form:
                findings.append(_add_form_data(rewritten, document.name, work))
            rewritten.save(deterministic_id=True)
    return Conversion(findings=findings)


def _add_form_data(pdf: pikepdf.Pdf, name: str, work: Work) -> Finding:
    """Appends pages that list the form's data. The form itself stays in the file, for the viewers that can show it."""
    lines = form_data_lines(xfa.xml_of(pdf), name) or ["Nothing is filled in."]
    listing = work.scratch / "data.pdf"
    write_text("\n".join(["Form data", "", *lines]), listing)
    for page in [page for page in pdf.pages if _DATA_PAGE in page.obj]:
        pdf.pages.remove(page)
    first = len(pdf.pages) + 1
    with pikepdf.open(listing) as data:
        for page in data.pages:
            page.obj[_DATA_PAGE] = True
        pdf.add_pages_from(data)
    if "/Perms" in pdf.Root:
        del pdf.Root.Perms  # Adobe's usage rights are a signature, which any change breaks.
    message = f"'{name}' is a dynamic XFA form, whose layout cannot be shown. Its data is listed from page {first} on."
    return Finding("xfa-form", message)
