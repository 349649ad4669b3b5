# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""What the exporters of text documents, workbooks and presentations are given, and what each of them returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pymupdf

from ....model.document import Finding
from ....model.function import Work
from ...formats.pdf.opening import open_pdf
from ...formats.text_check import Loss, compare, text_of
from . import OfficeParams
from .fonts import FontUse, recording_font_use
from .libreoffice import LibreOffice

_FULL_OF_TEXT = 500
_FAITHFUL = {
    "UseLosslessCompression": True,
    "ReduceImageResolution": False,
    "ExportFormFields": False,  # Their values are drawn on the page.
    "ExportPlaceholders": True,  # The prompts of a text document's template, which Word prints too.
    "ExportNotes": True,
    "ExportBookmarks": True,
}


@dataclass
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
    full_of_text: set[int] = field(default_factory=set[int])
    """The pages on which `shown_text` found so much text that they need no OCR, whatever images they have."""
    _pdf: pymupdf.Document | None = None

    @property
    def target(self) -> Path:
        return self.work.scratch / "converted.pdf"

    def export(self) -> Path:
        """Writes the PDF of the model as it now is."""
        self.close_pdf()
        # One page past the limit is enough to refuse a sheet that would print a million.
        settings = _FAITHFUL | {"PageRange": f"1-{self.work.limits.pages + 1}"}
        with recording_font_use(self.office.toolkit, self.fonts):
            self.office.export(self.model, self.target, self.export_filter, settings)
        return self.target

    def open_pdf(self) -> pymupdf.Document:
        """The last export. It stays open for all the checks, since loading its fonts takes as long as reading it."""
        if self._pdf is None or self._pdf.is_closed:
            self._pdf = open_pdf(self.target, self.name, self.work.limits)
        return self._pdf

    def close_pdf(self) -> None:
        """Call this before the file is replaced."""
        if self._pdf is not None and not self._pdf.is_closed:
            self._pdf.close()

    def shown_text(self) -> str:
        texts = [text_of([page]) for page in self.open_pdf().pages()]
        self.full_of_text = {index for index, text in enumerate(texts) if len(text) > _FULL_OF_TEXT}
        return "".join(texts)


@dataclass(frozen=True)
class Exported:
    expected: str
    """The text that the pages must show."""
    shown: str
    findings: list[Finding]

    @cached_property
    def loss(self) -> Loss:
        return compare(self.expected, self.shown)
