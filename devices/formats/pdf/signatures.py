"""Writing a signed PDF anew breaks its signatures."""

from collections.abc import Iterator

import pikepdf

from ....model.document import Finding
from ..faults import signature_removed
from .signature_fields import remove_signatures


def unsign(pdf: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    if "/AcroForm" in pdf.Root and remove_signatures(pdf):
        yield signature_removed(name)
