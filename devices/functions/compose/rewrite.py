# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Writes an encrypted or damaged PDF anew, as a plain one."""

from collections.abc import Iterator
from pathlib import Path

import pikepdf
from pymupdf import mupdf

from ....model.document import Document, Finding
from ....model.function import Work
from ..export.signatures import unsign
from ..inspect.pdf import is_signed, open_pdf
from . import ComposeParams


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Iterator[Finding]:
    with open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf:
        if pdf.is_repaired:
            yield Finding("pdf-repaired", f"'{document.name}' was damaged and has been repaired. Check its pages.")
        if pdf.xref_get_key(-1, "Encrypt")[0] != "null":
            yield Finding("encryption-removed", f"'{document.name}' was encrypted; the result is not.")
        signed = is_signed(pdf)
        pdf.save(target, garbage=1, encryption=mupdf.PDF_ENCRYPT_NONE, no_new_id=True)
    if signed:
        with pikepdf.open(target, allow_overwriting_input=True) as rewritten:
            yield from unsign(rewritten, document.name)
            rewritten.save()
