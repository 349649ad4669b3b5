"""The operation `office`."""

import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ..inspect.faults import damaged, locked
from ..inspect.fidelity import check_text
from ..inspect.pdf import converted
from . import FILTERS, OfficeParams
from .fonts import substitutions
from .libreoffice import LibreOffice, Unreadable, running
from .source import read_source

_SLIDES = "impress_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": "writer_pdf_Export",
    "com.sun.star.sheet.SpreadsheetDocument": "calc_pdf_Export",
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


def convert(document: Document, params: OfficeParams, work: Work) -> Document:
    source = read_source(work.path(document.file), document, work.limits)
    office, target = running(work.settings), work.scratch / "converted.pdf"
    named, import_filter = _named(document, work), FILTERS[document.media_type]
    try:
        with office.opened(named, import_filter, params.password) as model:
            services = model.getSupportedServiceNames()
            export_filter = next((name for kind, name in _EXPORT_FILTERS.items() if kind in services), None)
            if not export_filter:
                raise Unreadable(wants_password=False)
            # One page past the limit is enough to refuse a sheet that would print a million.
            office.export(model, target, export_filter, _FAITHFUL | {"PageRange": f"1-{work.limits.pages + 1}"})
            slides = _slides(model) if export_filter == _SLIDES else None
    except Unreadable as error:
        if error.wants_password or (params.password and _asks_for_password(office, named, import_filter)):
            raise locked(document.name, params.password) from None
        raise damaged(document.name, f"office file ({document.media_type})", "LibreOffice cannot read it") from None
    findings = [
        *check_text(source.text, target, document.name, tolerance=0.02),
        *substitutions(source.fonts, target, document.name),
        *source.findings,
    ]
    made = converted(document, target, "libreoffice", work)
    return made.with_findings(*findings, *(_check_slides(slides, made) if slides else ()))


def _asks_for_password(office: LibreOffice, path: Path, import_filter: str) -> bool:
    """Given a wrong password, some filters just fail."""
    try:
        with office.opened(path, import_filter, ""):
            return False
    except Unreadable as error:
        return error.wants_password


def _named(document: Document, work: Work) -> Path:
    """A link that bears the document's name, which its headers may print, and an extension that cannot mislead."""
    stem = re.sub(r"[/\0.]", "_", document.stem)[:60]
    link = work.scratch / "input" / f"{stem}{mimetypes.guess_extension(document.media_type) or ''}"
    link.parent.mkdir()
    link.symlink_to(work.path(document.file).absolute())
    return link


def _slides(model: Any) -> list[bool]:
    """Whether each is shown."""
    return [slide.Visible for slide in model.getDrawPages()]


def _check_slides(shown: list[bool], made: Document) -> Iterator[Finding]:
    if (pages := len(made.page_numbers)) < sum(shown):
        raise Fault("pages-lost", f"'{made.name}' has {pages} pages for {sum(shown)} slides.", blame="system")
    if hidden := [str(number) for number, visible in enumerate(shown, 1) if not visible]:
        yield Finding("slides-hidden", f"Hidden slides have no page in '{made.name}': {', '.join(hidden)}.")
