"""The operation `office`."""

import mimetypes
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ..inspect.faults import damaged, locked
from ..inspect.fidelity import check_text, text_of
from ..inspect.pdf import converted
from . import FILTERS, ODF, OFFICE_ENCRYPTED, OfficeParams
from .fonts import substitutions
from .libreoffice import Unreadable, running
from .odf import decrypted
from .source import read_source

_TEXT, _SHEETS, _SLIDES = "writer_pdf_Export", "calc_pdf_Export", "impress_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": _TEXT,
    "com.sun.star.sheet.SpreadsheetDocument": _SHEETS,
    "com.sun.star.presentation.PresentationDocument": _SLIDES,
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
}
_FAITHFUL = {
    "UseLosslessCompression": True,
    "ReduceImageResolution": False,
    "ExportFormFields": False,  # Their values are drawn on the page.
    "ExportNotes": True,
    "ExportBookmarks": True,
}


class Loaded(NamedTuple):
    """What LibreOffice found in a file."""

    text: str
    """Of a word processor's format that `source.py` cannot read."""
    slides: list[bool]
    """Whether each is shown."""
    sheets: dict[str, bool]
    """The same, by name."""


def convert(document: Document, params: OfficeParams, work: Work) -> Document:
    path = work.path(document.file)
    if params.password and document.media_type.startswith(ODF) and zipfile.is_zipfile(path):
        path = decrypted(path, work.scratch / "decrypted", document.name, params.password, work.limits)
    source = read_source(path, document, work.limits)
    target = work.scratch / "converted.pdf"
    named = _named(path, document, work)
    loaded = _convert(named, target, document, params.password, work)
    shown = text_of(target)
    findings = [
        *check_text(source.text or loaded.text, target, document.name, tolerance=0.02, shown=shown),
        *substitutions(source.fonts, target, document.name),
        *source.findings,
        *_check_sheets(loaded.sheets, shown, document.name),
    ]
    made = converted(document, target, "libreoffice", work)
    if "".join(named.stem.casefold().split()) in "".join(shown.casefold().split()):
        made = made.with_facts(shows_name=True)
    return made.with_findings(*findings, *_check_slides(loaded.slides, made))


def _convert(path: Path, target: Path, document: Document, password: str, work: Work) -> Loaded:
    """The password is given only to a file that asks for it: a job has one for all its files."""
    if document.media_type != OFFICE_ENCRYPTED:
        try:
            return _export(path, target, document, "", work)
        except Unreadable as error:
            if not error.wants_password:
                kind = f"office file ({document.media_type})"
                raise damaged(document.name, kind, "LibreOffice cannot read it") from None
    with suppress(Unreadable):
        if password:
            return _export(path, target, document, password, work)
    raise locked(document.name, password)


def _export(path: Path, target: Path, document: Document, password: str, work: Work) -> Loaded:
    office = running(work.settings)
    with office.opened(path, FILTERS[document.media_type], password) as model:
        services = model.getSupportedServiceNames()
        export_filter = next(name for kind, name in _EXPORT_FILTERS.items() if kind in services)
        # One page past the limit is enough to refuse a sheet that would print a million.
        office.export(model, target, export_filter, _FAITHFUL | {"PageRange": f"1-{work.limits.pages + 1}"})
        text = model.getText().getString() if export_filter == _TEXT and not zipfile.is_zipfile(path) else ""
        slides = model.getDrawPages() if export_filter == _SLIDES else ()
        sheets = model.getSheets() if export_filter == _SHEETS else ()
        return Loaded(text, [slide.Visible for slide in slides], {sheet.getName(): sheet.IsVisible for sheet in sheets})


def _named(path: Path, document: Document, work: Work) -> Path:
    """A link that bears the document's name, which its headers may print, and an extension that cannot mislead."""
    stem = re.sub(r"[/\0.]", "_", document.stem)[:60]
    link = work.scratch / "input" / f"{stem}{mimetypes.guess_extension(document.media_type) or ''}"
    link.parent.mkdir()
    link.symlink_to(path.absolute())
    return link


def _check_sheets(sheets: dict[str, bool], text: str, name: str) -> Iterator[Finding]:
    if hidden := [sheet for sheet, visible in sheets.items() if not visible]:
        yield Finding("sheets-hidden", f"Hidden sheets of '{name}' have no page: {', '.join(hidden)}.")
    if sheets and "###" in text:
        yield Finding("text-missing", f"Columns of '{name}' are too narrow for their numbers, and show ### instead.")


def _check_slides(shown: list[bool], made: Document) -> Iterator[Finding]:
    if (pages := len(made.page_numbers)) < sum(shown):
        raise Fault("pages-lost", f"'{made.name}' has {pages} pages for {sum(shown)} slides.", blame="system")
    if hidden := [str(number) for number, visible in enumerate(shown, 1) if not visible]:
        yield Finding("slides-hidden", f"Hidden slides have no page in '{made.name}': {', '.join(hidden)}.")
