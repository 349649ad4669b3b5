# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Writes an encrypted or damaged PDF anew, as a plain one."""

from pathlib import Path

import pikepdf
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.function import Work
from ..export.signatures import unsign
from ..inspect.pdf import is_encrypted, is_signed, open_pdf
from . import ComposeParams
from .source import Source


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Source:
    findings: list[Finding] = []
    with open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf:
        if pdf.is_repaired:
            message = f"'{document.name}' was damaged and has been repaired. Check its pages."
            findings.append(Finding("pdf-repaired", message))
        if is_encrypted(pdf):
            findings.append(Finding("encryption-removed", f"'{document.name}' was encrypted; the result is not."))
        signed = is_signed(pdf)
        pdf.save(target, garbage=1, encryption=mupdf.PDF_ENCRYPT_NONE, no_new_id=True)
    if signed:
        with pikepdf.open(target, allow_overwriting_input=True) as rewritten:
            findings += unsign(rewritten, document.name)
            rewritten.save()
    return Source(findings=findings)
