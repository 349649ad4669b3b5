from pathlib import Path

import pikepdf
from pikepdf import pdfa

from ....model.document import Finding
from ....model.failure import Fault


def write_archival(pdf: pikepdf.Pdf, target: Path, name: str, format: str, parts_shown: bool) -> list[Finding]:
    try:
        pdfa.save(pdf, target, format.removeprefix("pdfa-"))
    except pdfa.PdfaError as error:
        raise Fault("not-conformant", f"'{name}' cannot be made PDF/A: {error.report.findings[0].message}.") from None
    return []
