"""What LibreOffice found in a file that it has loaded, asked over UNO, so that the PDF can be checked against it."""

from dataclasses import dataclass, field
from typing import Any

<<<<<<< HEAD
from ....model.document import Finding

_WRITER, CALC, _IMPRESS = "writer_pdf_Export", "calc_pdf_Export", "impress_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": _WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": CALC,
    "com.sun.star.presentation.PresentationDocument": _IMPRESS,
    "com.sun.star.drawing.DrawingDocument": "draw_pdf_Export",
=======
from .impress.slides import Slides

WRITER, _CALC, IMPRESS, DRAW = "writer_pdf_Export", "calc_pdf_Export", "impress_pdf_Export", "draw_pdf_Export"
_EXPORT_FILTERS = {
    "com.sun.star.text.TextDocument": WRITER,
    "com.sun.star.sheet.SpreadsheetDocument": _CALC,
    "com.sun.star.presentation.PresentationDocument": IMPRESS,
    "com.sun.star.drawing.DrawingDocument": DRAW,
>>>>>>> 77bc62f (Draw SmartArt, and keep a presentation's dates, comments and overflowing text)
}


@dataclass(frozen=True)
class Loaded:
    text: str = ""
<<<<<<< HEAD
    slides: list[bool] = field(default_factory=list[bool])
    """Whether each is shown."""
    has_cells: bool = False
    """It is a workbook, and `text` is that of the cells that are to be printed."""
    findings: list[Finding] = field(default_factory=list[Finding])
=======
    slides: Slides | None = None
    sheets: dict[str, bool] = field(default_factory=dict[str, bool])
    """The same, by name."""
>>>>>>> 77bc62f (Draw SmartArt, and keep a presentation's dates, comments and overflowing text)


def export_filter_of(model: Any) -> str:
    services = model.getSupportedServiceNames()
    return next(name for service, name in _EXPORT_FILTERS.items() if service in services)


def read_loaded(model: Any, export_filter: str, with_text: bool) -> Loaded:
    """Asking for the text is slow, so `with_text` is only for formats that `source.py` cannot read."""
<<<<<<< HEAD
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
=======
    if export_filter == _CALC:
        sheets = [(sheet, sheet.IsVisible) for sheet in model.getSheets()]
        texts = [text for sheet, visible in sheets if with_text and visible for text in _cell_texts(sheet)]
        return Loaded(" ".join(texts), sheets={sheet.getName(): visible for sheet, visible in sheets})
    return Loaded(model.getText().getString() if with_text and export_filter == WRITER else "")


def _cell_texts(sheet: Any) -> list[str]:
    """Numbers are left out, since their formats change the digits."""
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    end = cursor.getRangeAddress()
    last_row = min(end.EndRow, _MOST_CELLS // (end.EndColumn + 1))
    rows = sheet.getCellRangeByPosition(0, 0, end.EndColumn, last_row).getDataArray()
    return [cell for row in rows for cell in row if isinstance(cell, str)]
>>>>>>> 77bc62f (Draw SmartArt, and keep a presentation's dates, comments and overflowing text)
