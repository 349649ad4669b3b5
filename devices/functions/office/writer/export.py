"""Exports a loaded text document, with its imported parts and with room for all its text."""

from ...inspect.fidelity import compare
from ..loaded import Exported, Loaded
from ..pictures import isolate_pictures
from .imported import Imports, insert_imports
from .overflow import make_room
from .revisions import check_revisions


def export_text_document(loaded: Loaded, imports: Imports) -> Exported:
    model = loaded.model
    isolate_pictures(model, loaded.path)
    insert_imports(imports, loaded.office, model)
    expected = loaded.stored_text + imports.text or model.getText().getString()
    findings = [*imports.findings, *check_revisions(model, loaded.name)]
    path = loaded.export()
    shown = loaded.shown_text()
    if (loss := compare(expected, shown)).letters and make_room(model, loss):
        first = path.rename(path.with_suffix(".first"))
        loaded.export()
        if compare(expected, shown_again := loaded.shown_text()).letters < loss.letters:
            shown = shown_again
        else:
            first.rename(path)
    return Exported(expected, shown, findings)
