# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""What the exporters of text documents, workbooks and presentations are given, and what each of them returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pymupdf

from ....model.document import Finding
from ....model.function import Work
from ..inspect.fidelity import text_of
from ..inspect.pdf import open_pdf
from . import OfficeParams
from .fonts import FontUse, recording_font_use
from .libreoffice import LibreOffice

_FAITHFUL = {
    "UseLosslessCompression": True,
    "ReduceImageResolution": False,
    "ExportFormFields": False,  # Their values are drawn on the page.
    "ExportNotes": True,
    "ExportBookmarks": True,
}


@dataclass(frozen=True)
class Loaded:
    """A file that is open in LibreOffice."""

    model: Any
    office: LibreOffice
    path: Path
    """The repaired file that was loaded."""
    name: str
    stored_text: str
    """The text that was read from the file itself. It is empty for a format that only LibreOffice reads."""
    export_filter: str
    params: OfficeParams
    work: Work
    fonts: FontUse = field(default_factory=FontUse)
    """Each export adds the fonts that it used."""

    @property
    def target(self) -> Path:
        return self.work.scratch / "converted.pdf"

    def export(self) -> Path:
        """Writes the PDF of the model as it now is."""
        # One page past the limit is enough to refuse a sheet that would print a million.
        settings = _FAITHFUL | {"PageRange": f"1-{self.work.limits.pages + 1}"}
        with recording_font_use(self.office.toolkit, self.fonts):
            self.office.export(self.model, self.target, self.export_filter, settings)
        return self.target

    def open_pdf(self) -> pymupdf.Document:
        return open_pdf(self.target, self.name, self.work.limits)

    def shown_text(self) -> str:
        with self.open_pdf() as pdf:
            return text_of(pdf.pages())


@dataclass(frozen=True)
class Exported:
    expected: str
    """The text that the pages must show."""
    shown: str
    findings: list[Finding]
