"""Exports a loaded presentation or drawing, with room for the text that runs over the edge of a slide."""

from .....model.failure import Fault
from ..loaded_document import ExportResult, LoadedDocument
from .overflow import reveal_overflow
from .slides import prepare_slides


def export_presentation(loaded: LoadedDocument) -> ExportResult:
    slides, text = prepare_slides(loaded.model, loaded.file)
    expected = loaded.stored_text or text
    loaded.export()
    shown = reveal_overflow(loaded, slides, expected)
    if (pages := len(loaded.open_pdf())) < len(slides):
        message = f"'{loaded.file.name}' has {pages} pages for {len(slides)} slides."
        raise Fault("pages-lost", message, blame="system")
    return ExportResult(expected, shown)
