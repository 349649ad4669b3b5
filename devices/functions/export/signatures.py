"""Writing a signed PDF anew breaks its signatures."""

from collections.abc import Iterator

import pikepdf

from ....model.document import Finding
from ..ocr.signatures import remove_signatures


def unsign(pdf: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    if "/AcroForm" in pdf.Root and remove_signatures(pdf):
        yield Finding("signature-removed", f"'{name}' is digitally signed; the result is a copy that is not.")
