"""Wraps links. LibreOffice does not wrap a link, so each of its lines becomes a link of its own."""

from functools import cache, partial
from typing import Any

from .cells import TextCell
from .grid import Grid
from .sheet import Area, Sheet

_FORMULA_OR_FORMATTED = 16 | 512  # From CellFlags.


def wrap_links(texts: list[TextCell], grid: Grid) -> None:
    possible_links = cache(partial(_possible_links, grid.sheet))
    for text in texts:
        width = grid.widths(text.area.columns)
        if not (text.wraps and text.width > width and text.row in possible_links(text.column)):
            continue
        cell = grid.sheet.api.getCellByPosition(text.column, text.row)
        if cell.getFormula().startswith("=HYPERLINK("):
            grid.begin_change()
            cell.setString(cell.getString())  # It becomes plain text, since its address cannot be asked for.
        elif address := _address_of(cell):
            grid.begin_change()
            _write_links(cell, address, text.lines(width), grid.sheet.model)


def _possible_links(sheet: Sheet, column: int) -> set[int]:
    """Returns the rows whose cell is a formula or has formatted text, since every link is one of those."""
    cells = sheet.range(sheet.used._replace(left=column, right=column))
    found = cells.queryContentCells(_FORMULA_OR_FORMATTED).getRangeAddresses()
    return {row for address in found for row in Area.from_address(address).rows}


def _address_of(cell: Any) -> str:
    """Returns the cell's URL, or an empty string unless the whole cell is one link."""
    fields = list(cell.getTextFields())
    return fields[0].URL if len(fields) == 1 and getattr(fields[0], "Representation", None) == cell.getString() else ""


def _write_links(cell: Any, address: str, lines: list[str], model: Any) -> None:
    cell.setString("")
    end = cell.createTextCursor()
    for number, line in enumerate(lines):
        link = model.createInstance("com.sun.star.text.TextField.URL")
        link.URL, link.Representation = address, line
        if number:
            cell.insertString(end, "\n", False)
        cell.insertTextContent(end, link, False)
