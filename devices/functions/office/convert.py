# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""The operation `office`."""

import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ..inspect.faults import locked
from ..inspect.fidelity import RESTYLED, check_glyphs, check_text, text_of
from ..inspect.office_files import check_files
from ..inspect.pdf import converted, open_pdf
from . import FILTERS, OFFICE_ENCRYPTED, OfficeParams
from .calc.export import check_numbers, export_workbook
from .encryption import decrypted
from .fonts import FontUse, recording_font_use, substitutions, uses_colour_font
from .glyphs import check_outlines
from .impress.overflow import reveal_overflow
from .impress.slides import check_slides, prepare_slides
from .libreoffice import Unreadable, running
from .loaded import CALC, WRITER, Loaded, export_filter_of
from .pictures import isolate_pictures
from .repair import repaired
from .source import read_source
from .writer.export import export_text_document
from .writer.flat import as_docx
from .writer.imported import read_imports

_FAITHFUL = {
    "UseLosslessCompression": True,
    "ReduceImageResolution": False,
    "ExportFormFields": False,  # Their values are drawn on the page.
    "ExportNotes": True,
    "ExportBookmarks": True,
}


def convert(document: Document, params: OfficeParams, work: Work) -> Document:
    path, media_type = decrypted(document, params.password, work)
    path, media_type = as_docx(path, media_type, document.name, work.scratch)
    document, target = document.with_facts(media_type=media_type), work.scratch / "converted.pdf"
    source = read_source(path, document, work.limits)
    imports = read_imports(path, document, work)
    path, repair_findings = repaired(path, document, work)
    named = _file_name(document)

    fonts: FontUse = {}

    def export(password: str) -> Loaded:
        office = running(work.settings, params.locale)
        with office.opened(path, FILTERS[document.media_type], password, named.name) as model:
            export_filter = export_filter_of(model)

            def write_pdf() -> Path:
                # One page past the limit is enough to refuse a sheet that would print a million.
                with recording_font_use(office.toolkit, fonts):
                    office.export(model, target, export_filter, _FAITHFUL | {"PageRange": f"1-{work.limits.pages + 1}"})
                return target

            if export_filter == CALC:
                return export_workbook(model, office, write_pdf, params, document.name)
            if export_filter != WRITER:
                slides = prepare_slides(model, path)
                write_pdf()
                return Loaded(source.text or slides.text, slides)
            isolate_pictures(model, path)
            return export_text_document(model, office, write_pdf, source.text, imports, document.name)

    loaded = _with_password_if_needed(export, document, params.password)
    if uses_colour_font(fonts):
        from .emoji import draw_emoji  # Its libraries would slow down the start of every engine.

        repair_findings += draw_emoji(target, document.name)
    expected = loaded.text if loaded.has_cells else loaded.text or source.text
    with open_pdf(target, document.name, work.limits) as pdf:
        shown = loaded.shown or text_of(pdf.pages())
        if loaded.slides:
            shown = reveal_overflow(pdf, expected, shown)
        findings = [
            *(check_outlines(pdf, document.name) or check_glyphs(expected, pdf, document.name)),
            *check_text(expected, shown, document.name, tolerance=RESTYLED),
            *substitutions(fonts, pdf, document.name),
            *source.findings,
            *check_files(path, document, work.limits),
            *repair_findings,
            *loaded.findings,
            *check_numbers(loaded, shown, document.name),
            *check_slides(loaded.slides, len(pdf), document.name),
        ]
        made = converted(document, pdf, "libreoffice", findings, work)
    return made.with_facts(shows_name=True) if _unspaced(named.stem) in _unspaced(shown) else made


def _with_password_if_needed(export: Callable[[str], Loaded], document: Document, password: str) -> Loaded:
    """The password is given only to a file that asks for it: a job has one for all its files."""
    if document.media_type != OFFICE_ENCRYPTED:
        try:
            return export("")
        except Unreadable as error:
            if not error.wants_password:
                message = f"LibreOffice cannot read '{document.name}'. It is damaged, or written in an unusual way."
                remedy = "Save it again, or as PDF, from the program that made it."
                raise Fault("damaged-file", message, remedy) from None
    with suppress(Unreadable):
        if password:
            return export(password)
    raise locked(document.name, password)


def _file_name(document: Document) -> PurePath:
    """The document's name, which its headers may print, with an extension that cannot mislead."""
    stem = re.sub(r"[/\0.]", "_", document.stem)[:60]
    return PurePath(f"{stem or '_'}{mimetypes.guess_extension(document.media_type) or ''}")


def _unspaced(text: str) -> str:
    return "".join(text.casefold().split())
