"""Reads and changes the sizes and formats of a sheet's cells. LibreOffice is asked for each only when it is needed.

Lengths are in hundredths of a millimetre, as everywhere in LibreOffice's interface.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .font_metrics import CellFont
from .sheet import Area, Sheet, runs

_PROPERTIES = (  # LibreOffice wants them in alphabetical order.
    *("CharFontName", "CharHeight", "CharPosture", "CharWeight", "HoriJustify", "IsTextWrapped", "NumberFormat"),
    *("Orientation", "ParaIndent", "ParaLeftMargin", "ParaRightMargin", "RotateAngle", "ShrinkToFit"),
)
_ROWS_AT_ONCE = 32

Alignment = Literal["STANDARD", "LEFT", "CENTER", "RIGHT", "BLOCK", "REPEAT"]


@dataclass(frozen=True, eq=False)
class CellStyle:
    font: CellFont
    alignment: Alignment
    padding: int
    """The part of the cell's width that its margins and its indent take."""
    wraps: bool
    shrinks: bool
    slope: float
    """The sine of the text's angle: 0 for level text, and 1 for upright text."""
    number_format: int
    span: tuple[int, int]
    """The number of rows and columns of the merged area that starts at the cell, or (0, 0) for a covered cell."""

    @property
    def is_merged(self) -> bool:
        return self.span != (1, 1)


class Grid:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self._model, self._office = sheet, sheet.model, sheet.office
        self.is_changed = False
        self.is_right_to_left = bool(sheet.api.getPropertyValue("TableLayout"))
        self._columns, self._rows = sheet.api.getColumns(), sheet.api.getRows()
        self.column_count: int = self._columns.getCount()
        self._cursor = sheet.api.createCursorByRange(sheet.range(Area(0, 0, 0, 0)))
        self._cursor_area = Area(0, 0, 0, 0)
        self._widths: dict[int, int] = {}
        self._heights: dict[int, int] = {}
        self._uneven_blocks: set[int] = set()
        self._styles: dict[int, CellStyle] = {}
        self._formats = self._read_formats()

    def style(self, row: int, column: int) -> CellStyle:
        """Returns the style of a cell, which must be in the used area."""
        tops, numbers = self._formats[column]
        number = numbers[bisect_right(tops, row) - 1]
        if number not in self._styles:
            self._styles[number] = self._read_style(row, column)
        return self._styles[number]

    def is_free(self, row: int, column: int) -> bool:
        """Returns whether a neighbour's text can overflow into the cell."""
        if row in self.sheet.cells.get(column, ()):
            return False
        return column not in self._formats or not self.style(row, column).is_merged

    def width(self, column: int) -> int:
        """Returns the width of a column, which is 0 if it is hidden."""
        if column not in self._widths:
            self._widths[column] = self._size(Area(0, column, 0, column)).Width
        return self._widths[column]

    def widths(self, columns: Iterable[int]) -> int:
        return sum(map(self.width, columns))

    def height(self, row: int) -> int:
        """Returns the height of a row, or 0 if it is hidden. If rows are equally high, two calls answer for many."""
        if row not in self._heights:
            self._heights[row] = height = self._size(Area(row, 0, row, 0)).Height
            if (top := row - row % _ROWS_AT_ONCE) not in self._uneven_blocks:
                block = Area(top, 0, top + _ROWS_AT_ONCE - 1, 0)
                if abs(self._size(block).Height / _ROWS_AT_ONCE - height) <= 3:
                    self._heights.update((each, height) for each in block.rows)
                else:
                    self._uneven_blocks.add(top)
        return self._heights[row]

    def height_of(self, area: Area) -> int:
        return self._size(area._replace(right=area.left)).Height

    def set_width(self, column: int, width: float) -> None:
        self.begin_change()
        self._widths[column] = math.ceil(width)
        self._columns.getByIndex(column).setPropertyValue("Width", self._widths[column])

    def set_height(self, row: int, height: float) -> None:
        self.begin_change()
        self._heights[row] = math.ceil(height)
        self._rows.getByIndex(row).setPropertyValue("Height", self._heights[row])

    def fit_heights(self, spans: list[tuple[int, int]]) -> None:
        """Lets LibreOffice choose the heights of these runs of rows. It ignores merged cells, and shows hidden rows."""
        if not spans:
            return
        self.begin_change()
        self._heights.clear()
        # By default it measures text for a screen, on which a cell may take a line less than on paper.
        settings = self._office.service("com.sun.star.sheet.GlobalSheetSettings")
        settings.setPropertyValue("UsePrinterMetrics", True)
        try:
            for top, bottom in spans:
                self.sheet.range(Area(top, 0, bottom, 0)).getRows().setPropertyValue("OptimalHeight", True)
        finally:
            settings.setPropertyValue("UsePrinterMetrics", False)

    def merge(self, area: Area, instead_of: Area) -> None:
        self.begin_change()
        if instead_of.size > 1:
            self.sheet.range(instead_of).merge(False)
        self.sheet.range(area).merge(True)

    def set_format(self, cells: Mapping[int, Iterable[int]], **properties: object) -> None:
        """Changes many cells in one call. `cells` has the rows for each column."""
        address = self._office.structure("com.sun.star.table.CellRangeAddress")
        addresses = tuple(
            address(self.sheet.index, column, top, column, bottom)
            for column, rows in cells.items()
            for top, bottom in runs(rows)
        )
        if addresses:
            self.begin_change()
            ranges = self._model.createInstance("com.sun.star.sheet.SheetCellRanges")
            ranges.addRangeAddresses(addresses, False)
            format_cells(self._model, ranges, **properties)

    def begin_change(self) -> None:
        if not self.is_changed:
            allow_changes(self._model)
        self.is_changed = True

    def _read_formats(self) -> dict[int, tuple[list[int], list[int]]]:
        """Returns, for each column, the rows at which its format changes and a number that stands for each format."""
        changes: dict[int, list[tuple[int, int]]] = defaultdict(list)
        formats = self.sheet.range(self.sheet.used).getUniqueCellFormatRanges()
        for number in range(formats.getCount()):
            for area in map(Area.from_address, formats.getByIndex(number).getRangeAddresses()):
                for column in area.columns:
                    changes[column].append((area.top, number))
        for found in changes.values():
            found.sort()
        return {column: ([top for top, _ in found], [each for _, each in found]) for column, found in changes.items()}

    def _read_style(self, row: int, column: int) -> CellStyle:
        # Cells that have the same format are also merged in the same way.
        self._move_cursor(Area(row, column, row, column))
        found = dict(zip(_PROPERTIES, self._cursor.getPropertyValues(_PROPERTIES), strict=True))
        self._cursor.collapseToMergedArea()
        self._cursor_area = merged = Area.from_address(self._cursor.getRangeAddress())
        alignment, is_stacked = found["HoriJustify"].value, found["Orientation"].value == "STACKED"
        indent = found["ParaIndent"] if alignment in ("LEFT", "RIGHT") else 0
        return CellStyle(
            CellFont(
                found["CharFontName"], found["CharHeight"], found["CharWeight"], found["CharPosture"].value != "NONE"
            ),
            alignment,
            padding=found["ParaLeftMargin"] + found["ParaRightMargin"] + indent,
            wraps=found["IsTextWrapped"] or alignment == "BLOCK",
            shrinks=found["ShrinkToFit"],
            slope=1 if is_stacked else round(abs(math.sin(math.radians(found["RotateAngle"] / 100))), 3),
            number_format=found["NumberFormat"],
            span=(len(merged.rows), len(merged.columns)) if (merged.top, merged.left) == (row, column) else (0, 0),
        )

    def _size(self, area: Area) -> Any:
        self._move_cursor(area)
        return self._cursor.getPropertyValue("Size")

    def _move_cursor(self, area: Area) -> None:
        # Moving one cursor about is several times quicker than asking for each range as a new object.
        now = self._cursor_area
        if now.size > 1:
            self._cursor.collapseToSize(1, 1)
        if (now.top, now.left) != (area.top, area.left):
            self._cursor.gotoOffset(area.left - now.left, area.top - now.top)
        if area.size > 1:
            self._cursor.collapseToSize(len(area.columns), len(area.rows))
        self._cursor_area = area


def allow_changes(model: Any) -> None:
    """Allows changes to the document, which was opened read-only."""
    model.setPropertyValue("IsChangeReadOnlyEnabled", True)
    model.setPropertyValue("IsUndoEnabled", False)


def format_cells(model: Any, ranges: Any, **properties: object) -> None:
    # Otherwise LibreOffice would choose new heights for all the rows between the first cell and the last.
    model.setPropertyValue("IsAdjustHeightEnabled", False)
    for name, value in properties.items():
        ranges.setPropertyValue(name, value)
    model.setPropertyValue("IsAdjustHeightEnabled", True)
