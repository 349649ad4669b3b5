"""Exports a loaded presentation or drawing, with room for the text that runs over the edge of a slide."""

from ..loaded import Exported, Loaded
from .overflow import reveal_overflow
from .slides import check_slides, prepare_slides


def export_presentation(loaded: Loaded) -> Exported:
    slides = prepare_slides(loaded.model, loaded.path)
    expected = loaded.stored_text or slides.text
    loaded.export()
    shown = reveal_overflow(loaded, slides.shown, expected)
    return Exported(expected, shown, list(check_slides(slides, len(loaded.open_pdf()), loaded.name)))
