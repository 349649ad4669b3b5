# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Exports a loaded presentation or drawing, with room for the text that runs over the edge of a slide."""

from ...inspect.fidelity import text_of
from ..loaded import Exported, Loaded
from .overflow import reveal_overflow
from .slides import check_slides, prepare_slides


def export_presentation(loaded: Loaded) -> Exported:
    slides = prepare_slides(loaded.model, loaded.path)
    expected = loaded.stored_text or slides.text
    loaded.export()
    with loaded.open_pdf() as pdf:
        shown = reveal_overflow(pdf, expected, text_of(pdf.pages()))
        return Exported(expected, shown, list(check_slides(slides, len(pdf), loaded.name)))
