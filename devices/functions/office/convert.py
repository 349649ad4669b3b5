"""The operation `office`: repairs a file, has LibreOffice export it, and checks the PDF against the file."""

import mimetypes
import re
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.faults import password_fault
from ...formats.office.encryption import decrypt
from ...formats.office.flat_xml import as_docx
from ...formats.office.media_types import FILTERS, OFFICE_ENCRYPTED
from ...formats.pdf.facts import store_converted
from ...formats.text_check import check_glyphs, check_loss
from . import OfficeParams
from .calc.export import export_workbook
from .checks.embedded_files import check_embedded_files
from .checks.fonts import check_substitutions, uses_colour_font
from .checks.glyphs import check_outlines
from .impress.export import export_presentation
from .libreoffice import LibreOffice, UnreadableError, running
from .loaded_document import CALC, WRITER, LoadedDocument
from .office_file import OfficeFile, open_office_file
from .repairs.steps import repair_file
from .stored_text.reading import read_stored_text
from .writer.export import export_text_document
from .writer.imported_parts import read_imports


def convert(document: Document, params: OfficeParams, work: Work) -> Document:
    path, media_type = as_docx(*decrypt(document, params.password, work), document.name, work.scratch)
    document, name = document.with_facts(media_type=media_type), document.name
    with open_office_file(path, document, work) as file:
        stored_text, imports = read_stored_text(file), read_imports(file)
        repair_file(file)
        file.save_package()
        office = running(work.settings, params.locale)
        with _load(office, file, params.password) as model:
            loaded = LoadedDocument(model, office, file, stored_text, params)
            if loaded.export_filter == WRITER:
                exported = export_text_document(loaded, imports)
            else:
                exported = export_workbook(loaded) if loaded.export_filter == CALC else export_presentation(loaded)
    if uses_colour_font(loaded.fonts):
        from .emoji import draw_emoji  # Its libraries would slow down the start of every engine.

        loaded.close_pdf()
        draw_emoji(loaded.target, file)
    check_embedded_files(file, exported.shown)

    with loaded.open_pdf() as pdf:
        findings = [
            *(check_outlines(pdf, name) or check_glyphs(exported.expected, pdf, name)),
            *check_loss(exported.loss, name),
            *check_substitutions(loaded.fonts, pdf, name),
            *dict.fromkeys(file.findings),
        ]
        result = store_converted(document, pdf, "libreoffice", findings, work, loaded.full_of_text)
    shows_name = _unspaced(_file_name(document).stem) in _unspaced(exported.shown)
    return result.with_facts(shows_name=True) if shows_name else result


@contextmanager
def _load(office: LibreOffice, file: OfficeFile, password: str) -> Generator[Any]:
    """Loads the file, at first without the password: a job has one password for all its files, encrypted or not."""
    document = file.document
    is_encrypted, model = document.media_type == OFFICE_ENCRYPTED, None
    for attempt in dict.fromkeys(("", password)):
        try:
            with office.load(file.path, FILTERS[document.media_type], attempt, _file_name(document).name) as model:
                yield model
            return
        except UnreadableError as error:
            is_encrypted |= error.wants_password
            if model is not None or not is_encrypted:
                message = f"LibreOffice cannot read '{document.name}'. It is damaged, or written in an unusual way."
                remedy = "Save it again, or as PDF, from the program that made it."
                raise Fault("damaged-file", message, remedy) from None
    raise password_fault(document.name, password)


def _file_name(document: Document) -> PurePath:
    """Returns the name under which LibreOffice gets the file. Headers may print it, and its extension must fit."""
    stem = re.sub(r"[/\0.]", "_", document.stem)[:60]
    return PurePath(f"{stem or '_'}{mimetypes.guess_extension(document.media_type) or ''}")


def _unspaced(text: str) -> str:
    return "".join(text.casefold().split())
