"""The operation `office`: repairs a file, has LibreOffice export it, and checks the PDF against the file."""

import mimetypes
import re
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.faults import password_fault
from ...formats.office.encryption import decrypted
from ...formats.office.flat_xml import as_docx
from ...formats.office.media_types import FILTERS, OFFICE_ENCRYPTED
from ...formats.office.package import opened_package
from ...formats.pdf.facts import store_converted
from ...formats.text_check import check_glyphs, check_loss
from . import OfficeParams
from .calc.export import export_workbook
from .fonts import substitutions, uses_colour_font
from .glyphs import check_outlines
from .impress.export import export_presentation
from .libreoffice import LibreOffice, Unreadable, running
from .loaded import Exported, Loaded
from .objects import check_files
from .repair import repaired
from .source import read_source
from .writer.export import export_text_document
from .writer.imported import Imports, read_imports

_WRITER, _CALC = "writer_pdf_Export", "calc_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": _WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": _CALC,
    "com.sun.star.presentation.PresentationDocument": "impress_pdf_Export",
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
}


def convert(document: Document, params: OfficeParams, work: Work) -> Document:
    path, media_type = decrypted(document, params.password, work)
    path, media_type = as_docx(path, media_type, document.name, work.scratch)
    document, name = document.with_facts(media_type=media_type), document.name
    with opened_package(path, document, work.limits) as package:
        source = read_source(path, package, document)
        imports = read_imports(package, document, work)
        path, repair_findings = repaired(path, package, source, document, work)

    office = running(work.settings, params.locale)
    with _opened(office, path, document, params.password) as model:
        loaded = Loaded(model, office, path, name, source.text, _export_filter_of(model), params, work)
        exported = _export(loaded, imports)
    if uses_colour_font(loaded.fonts):
        from .emoji import draw_emoji  # Its libraries would slow down the start of every engine.

        loaded.close_pdf()
        repair_findings += draw_emoji(loaded.target, name)

    with loaded.open_pdf() as pdf:
        findings = [
            *(check_outlines(pdf, name) or check_glyphs(exported.expected, pdf, name)),
            *check_loss(exported.loss, name),
            *substitutions(loaded.fonts, pdf, name),
            *source.findings,
            *check_files(path, document, exported.shown, work),
            *repair_findings,
            *exported.findings,
        ]
        made = store_converted(document, pdf, "libreoffice", findings, work, loaded.full_of_text)
    shows_name = _unspaced(_file_name(document).stem) in _unspaced(exported.shown)
    return made.with_facts(shows_name=True) if shows_name else made


@contextmanager
def _opened(office: LibreOffice, path: Path, document: Document, password: str) -> Generator[Any]:
    """A job has one password for all its files, so the password is given only to a file that asks for it."""
    is_encrypted, model = document.media_type == OFFICE_ENCRYPTED, None
    for attempt in dict.fromkeys(("", password)):
        try:
            with office.opened(path, FILTERS[document.media_type], attempt, _file_name(document).name) as model:
                yield model
            return
        except Unreadable as error:
            is_encrypted |= error.wants_password
            if model is not None or not is_encrypted:
                message = f"LibreOffice cannot read '{document.name}'. It is damaged, or written in an unusual way."
                remedy = "Save it again, or as PDF, from the program that made it."
                raise Fault("damaged-file", message, remedy) from None
    raise password_fault(document.name, password)


def _export_filter_of(model: Any) -> str:
    services = model.getSupportedServiceNames()
    return next(name for service, name in _EXPORT_FILTERS.items() if service in services)


def _export(loaded: Loaded, imports: Imports) -> Exported:
    if loaded.export_filter == _WRITER:
        return export_text_document(loaded, imports)
    return export_workbook(loaded) if loaded.export_filter == _CALC else export_presentation(loaded)


def _file_name(document: Document) -> PurePath:
    """The document's name, which its headers may print, with an extension that cannot mislead."""
    stem = re.sub(r"[/\0.]", "_", document.stem)[:60]
    return PurePath(f"{stem or '_'}{mimetypes.guess_extension(document.media_type) or ''}")


def _unspaced(text: str) -> str:
    return "".join(text.casefold().split())
