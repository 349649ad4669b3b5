# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""A document that LibreOffice has loaded, and the result of exporting it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pymupdf

from ...formats.pdf.opening import open_pdf
from ...formats.text_check import Loss, compare, text_of
from . import OfficeParams
from .checks.fonts import FontUse, recording_font_use
from .libreoffice import LibreOffice
from .office_file import OfficeFile

WRITER, CALC = "writer_pdf_Export", "calc_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": CALC,
    "com.sun.star.presentation.PresentationDocument": "impress_pdf_Export",
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
}
_FULL_OF_TEXT = 500
_EXPORT_SETTINGS = {
    "UseLosslessCompression": True,
    "ReduceImageResolution": False,
    "ExportFormFields": False,  # Their values are drawn on the page.
    "ExportPlaceholders": True,  # The prompts of a text document's template, which Word prints too.
    "ExportNotes": True,
    "ExportBookmarks": True,
}


class LoadedDocument:
    def __init__(self, model: Any, office: LibreOffice, file: OfficeFile, text: str, params: OfficeParams) -> None:
        self.model, self.office, self.file, self.params = model, office, file, params
        self.stored_text = text
        """The text that was read from the file itself. It is empty for a format that only LibreOffice reads."""
        self.target = file.work.scratch / "converted.pdf"
        services = model.getSupportedServiceNames()
        self.export_filter = next(name for service, name in _EXPORT_FILTERS.items() if service in services)
        self.fonts = FontUse()
        """The fonts that the exports have used."""
        self.full_of_text: set[int] = set()
        """The pages on which `shown_text` found so much text that they need no OCR, whatever images they have."""
        self._pdf: pymupdf.Document | None = None

    def export(self) -> Path:
        """Writes a PDF of the document in its current state."""
        self.close_pdf()
        # One page past the limit is enough to refuse a sheet that would print a million.
        settings = _EXPORT_SETTINGS | {"PageRange": f"1-{self.file.work.limits.pages + 1}"}
        with recording_font_use(self.office.toolkit, self.fonts):
            self.office.export(self.model, self.target, self.export_filter, settings)
        return self.target

    def open_pdf(self) -> pymupdf.Document:
        """Returns the last export. It stays open for all the checks, because loading its fonts is slow."""
        if self._pdf is None or self._pdf.is_closed:
            self._pdf = open_pdf(self.target, self.file.name, self.file.work.limits)
        return self._pdf

    def close_pdf(self) -> None:
        """Closes the PDF, which is necessary before its file is replaced."""
        if self._pdf is not None and not self._pdf.is_closed:
            self._pdf.close()

    def shown_text(self) -> str:
        texts = [text_of([page]) for page in self.open_pdf().pages()]
        self.full_of_text = {index for index, text in enumerate(texts) if len(text) > _FULL_OF_TEXT}
        return "".join(texts)


@dataclass(frozen=True)
class ExportResult:
    expected: str
    """The text that the pages must show."""
    shown: str

    @cached_property
    def loss(self) -> Loss:
        return compare(self.expected, self.shown)
