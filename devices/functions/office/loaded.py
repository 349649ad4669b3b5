"""What LibreOffice found in a file that it has loaded, asked over UNO, so that the PDF can be checked against it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ....model.document import Finding

_WRITER, CALC, _IMPRESS = "writer_pdf_Export", "calc_pdf_Export", "impress_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": _WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": CALC,
    "com.sun.star.presentation.PresentationDocument": _IMPRESS,
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
}


@dataclass(frozen=True)
class Loaded:
    text: str = ""
    slides: list[bool] = field(default_factory=list[bool])
    """Whether each is shown."""
    has_cells: bool = False
    """It is a workbook, and `text` is that of the cells that are to be printed."""
    findings: list[Finding] = field(default_factory=list[Finding])


def export_filter_of(model: Any) -> str:
    services = model.getSupportedServiceNames()
    return next(name for service, name in _EXPORT_FILTERS.items() if service in services)


def read_loaded(model: Any, export_filter: str, with_text: bool) -> Loaded:
    """Asking for the text is slow, so `with_text` is only for formats that `source.py` cannot read."""
    if export_filter == _IMPRESS:
        slides = [(slide, slide.Visible) for slide in model.getDrawPages()]
        texts = [text for slide, visible in slides if with_text and visible for text in _shape_texts(slide)]
        return Loaded(" ".join(texts), slides=[visible for _, visible in slides])
    return Loaded(model.getText().getString() if with_text and export_filter == _WRITER else "")


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        kind = shape.getShapeType()
        if kind.endswith(".GroupShape"):
            yield from _shape_texts(shape)
        elif kind.endswith(".TableShape"):
            yield from _table_texts(shape.Model)
        elif hasattr(shape, "getString") and not getattr(shape, "IsEmptyPresentationObject", False):
            yield shape.getString()


def _table_texts(table: Any) -> Iterator[str]:
    columns = range(table.ColumnCount)
    for row in range(table.RowCount):
        yield from (table.getCellByPosition(column, row).getString() for column in columns)
