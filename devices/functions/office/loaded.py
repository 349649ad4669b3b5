"""What LibreOffice found in a file that it has loaded, asked over UNO, so that the PDF can be checked against it."""

from dataclasses import dataclass, field
from typing import Any

from ....model.document import Finding
from .impress.slides import Slides

WRITER, CALC, _IMPRESS = "writer_pdf_Export", "calc_pdf_Export", "impress_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": CALC,
    "com.sun.star.presentation.PresentationDocument": _IMPRESS,
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
}


@dataclass(frozen=True)
class Loaded:
    text: str = ""
    slides: Slides | None = None
    has_cells: bool = False
    """It is a workbook, and `text` is that of the cells that are to be printed."""
    findings: list[Finding] = field(default_factory=list[Finding])
    shown: str = ""
    """The text of the PDF, if it has been read already."""


def export_filter_of(model: Any) -> str:
    services = model.getSupportedServiceNames()
    return next(name for service, name in _EXPORT_FILTERS.items() if service in services)
