"""Exports a loaded text document, with its imported parts and with room for all its text."""

from ..loaded import Exported, Loaded
from ..pictures import isolate_pictures
from .imported import Imports, insert_imports
from .overflow import make_room
from .page_fields import has_marks, insert_page_fields
from .revisions import check_revisions


def export_text_document(loaded: Loaded, imports: Imports) -> Exported:
    model = loaded.model
    isolate_pictures(model, loaded.path)
    insert_imports(imports, loaded.office, model)
    if imports.parts or has_marks(loaded.path):
        insert_page_fields(model)
    expected = loaded.stored_text + imports.text or model.getText().getString()
    findings = [*imports.findings, *check_revisions(model, loaded.name)]
    path = loaded.export()
    first = Exported(expected, loaded.shown_text(), findings)
    if first.loss.letters and make_room(model, first.loss):
        kept = path.rename(path.with_suffix(".first"))
        loaded.export()
        if (second := Exported(expected, loaded.shown_text(), findings)).loss.letters < first.loss.letters:
            return second
        loaded.close_pdf()
        kept.rename(path)
        loaded.full_of_text.clear()
    return first
