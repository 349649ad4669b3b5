"""Exports a loaded text document, with its imported parts and with room for all its text."""

from itertools import islice
from typing import Any

from ..loaded_document import ExportResult, LoadedDocument
from ..office_file import OfficeFile
from .imported_parts import ImportedParts, insert_imports
from .overflow import make_room
from .page_fields import has_marks, insert_page_fields
from .right_to_left import isolate_pictures

_MAX_CHANGES_READ = 200
"""Only this many tracked changes are asked for their authors, since each takes a call to LibreOffice."""


def export_text_document(loaded: LoadedDocument, imports: ImportedParts) -> ExportResult:
    model = loaded.model
    isolate_pictures(model, loaded.file)
    insert_imports(imports, loaded.office, model)
    if imports.parts or has_marks(loaded.file.path):
        insert_page_fields(model)
    expected = loaded.stored_text + imports.text or model.getText().getString()
    _report_tracked_changes(model, loaded.file)
    path = loaded.export()
    first = ExportResult(expected, loaded.shown_text())
    if first.loss.letters and make_room(model, first.loss):
        kept = path.rename(path.with_suffix(".first"))
        loaded.export()
        if (second := ExportResult(expected, loaded.shown_text())).loss.letters < first.loss.letters:
            return second
        loaded.close_pdf()
        kept.rename(path)
        loaded.full_of_text.clear()
    return first


def _report_tracked_changes(model: Any, file: OfficeFile) -> None:
    if not (changes := model.getRedlines()).hasElements():
        return
    authors = sorted({change.RedlineAuthor for change in islice(changes, _MAX_CHANGES_READ)} - {""})
    by = f" by {', '.join(authors[:5])}" if authors else ""
    message = f"'{file.name}' has tracked changes{by} that are neither accepted nor rejected."
    shown = "Its pages mark what was inserted and deleted, unless it was saved with the changes hidden."
    file.report("changes-tracked", f"{message} {shown}")
