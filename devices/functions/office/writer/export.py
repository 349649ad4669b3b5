# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Exports a text document that LibreOffice has loaded, with its imported parts and with room for all its text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pymupdf

from ...inspect.fidelity import compare, text_of
from ..libreoffice import LibreOffice
from ..loaded import Loaded
from .imported import Imports, insert_imports
from .overflow import make_room
from .revisions import check_revisions


def export_text_document(
    model: Any, office: LibreOffice, export: Callable[[], Path], stored_text: str, imports: Imports, name: str
) -> Loaded:
    """`export` writes the PDF of the model as it then is. `stored_text` is empty if only LibreOffice reads the file."""
    insert_imports(imports, office, model)
    expected = stored_text + imports.text or model.getText().getString()
    findings = [*imports.findings, *check_revisions(model, name)]
    shown = _text_of(path := export())
    if (loss := compare(expected, shown)).letters and make_room(model, loss):
        first = path.rename(path.with_suffix(".first"))
        if compare(expected, shown_again := _text_of(export())).letters < loss.letters:
            shown = shown_again
        else:
            first.rename(path)
    return Loaded(expected, findings=findings, shown=shown)


def _text_of(path: Path) -> str:
    with pymupdf.open(path) as pdf:
        return text_of(pdf.pages())
