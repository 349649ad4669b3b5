"""Reads the cells of a loaded sheet, and finds out which of them the author chose to print.

A call to LibreOffice takes a tenth of a millisecond, and one that returns a new object takes several times as long. So
cells are read in blocks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from ..loaded_document import LoadedDocument

CellValue = str | float | None
"""None stands for an error, such as #DIV/0!."""
_CellsByColumn = dict[int, dict[int, CellValue]]
"""The cells that are not empty, by column and then by row."""

_SMALL_BLOCK, _LARGEST_BLOCK = 20_000, 500_000
_MIN_DENSITY = 0.05
_COUNT = 3  # From GeneralFunction.
_ANY_CONTENT = 1 | 2 | 4 | 16  # From CellFlags: numbers, dates, texts and formulas.


class Area(NamedTuple):
    """A rectangle of cells, counted from zero, with its last row and column."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def from_address(cls, address: Any) -> Self:
        return cls(address.StartRow, address.StartColumn, address.EndRow, address.EndColumn)

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    def halves(self) -> tuple[Self, Self]:
        if len(self.rows) > len(self.columns):
            middle = (self.top + self.bottom) // 2
            return self._replace(bottom=middle), self._replace(top=middle + 1)
        middle = (self.left + self.right) // 2
        return self._replace(right=middle), self._replace(left=middle + 1)


class Sheet:
    def __init__(self, loaded: LoadedDocument, api: Any, name: str, is_printed_anyway: bool) -> None:
        self.model, self.office, self.api, self.name = loaded.model, loaded.office, api, name
        """`api` is LibreOffice's object for the sheet."""
        self._is_printed_anyway = is_printed_anyway
        cursor = api.createCursor()
        cursor.gotoEndOfUsedArea(True)  # From the first cell on.
        address = cursor.getRangeAddress()
        self.index: int = address.Sheet
        self.used = Area.from_address(address)
        self.cells: _CellsByColumn = defaultdict(dict)
        self._read(self.used, cursor)

        self.print_areas: list[Area] = []
        self.printed: _CellsByColumn = {}
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        """The hidden rows and columns include only those that have content."""
        self.has_invisible_text = False
        """Whether a text was taken out of `printed` because its number format, such as `;;;`, shows nothing."""
        self.has_cells_outside = False
        """Whether a cell that is not hidden is outside the print areas."""
        if self.cells:
            self.print_areas = [Area.from_address(each) for each in api.getPrintAreas()]
            self._find_printed(self._visible_areas(cursor))

    def range(self, area: Area) -> Any:
        return self.api.getCellRangeByPosition(area.left, area.top, area.right, area.bottom)

    def texts(self) -> Iterator[str]:
        """Yields the texts of the printed cells. Numbers are left out, since their formats change the digits."""
        return (value for cells in self.printed.values() for value in cells.values() if isinstance(value, str))

    def _read(self, area: Area, block: Any) -> None:
        """Reads the cells of an area. A large area is split, so that the empty stretches in it can be skipped."""
        if area.size > _SMALL_BLOCK:
            visible = block.computeFunction(_COUNT)
            if not visible and not block.queryContentCells(_ANY_CONTENT).getCount():
                return
            if area.size > min(visible / _MIN_DENSITY, _LARGEST_BLOCK):
                for half in area.halves():
                    self._read(half, self.range(half))
                return
        for column, values in enumerate(zip(*block.getDataArray(), strict=True), area.left):
            if found := {row: value for row, value in enumerate(values, area.top) if value != ""}:
                self.cells[column].update(found)

    def _visible_areas(self, used: Any) -> list[Area]:
        if used.computeFunction(_COUNT) == sum(map(len, self.cells.values())):  # It counts only what is visible.
            return [self.used]
        return [Area.from_address(each) for each in used.queryVisibleCells().getRangeAddresses()]

    def _find_printed(self, visible: list[Area]) -> None:
        visible_rows = _union({area.rows for area in visible})
        visible_columns = _union({area.columns for area in visible})
        areas = self._printed_areas()
        for column, cells in self.cells.items():
            if column not in visible_columns and visible:
                self.hidden_columns.add(column)
                continue
            self.hidden_rows.update(row for row in cells if row not in visible_rows)
            spans = [area.rows for area in areas if column in area.columns]
            shown = [row for row in cells if row in visible_rows]
            if printed := {row: cells[row] for span in spans for row in shown if row in span}:
                self.printed[column] = printed
            self.has_cells_outside |= len(printed) < len(shown)

    def _printed_areas(self) -> list[Area]:
        if not self.print_areas:
            return [self.used] if self._is_printed_anyway or is_marked_for_printing(self.api) else []
        areas = list(self.print_areas)
        if self.api.getPrintTitleRows():
            titles = Area.from_address(self.api.getTitleRows())
            areas += [area._replace(top=titles.top, bottom=titles.bottom) for area in areas if titles.top < area.top]
        if self.api.getPrintTitleColumns():
            titles = Area.from_address(self.api.getTitleColumns())
            areas += [area._replace(left=titles.left, right=titles.right) for area in areas if titles.left < area.left]
        return areas


def is_marked_for_printing(api: Any) -> bool:
    return bool(api.getPropertyValue("AutomaticPrintArea") or api.getPrintAreas())


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Returns the first and the last of each run of consecutive numbers."""
    found: list[tuple[int, int]] = []
    for number in sorted(numbers):
        if found and found[-1][1] == number - 1:
            found[-1] = found[-1][0], number
        else:
            found.append((number, number))
    return found


def column_name(column: int) -> str:
    before, letter = divmod(column, 26)
    return (column_name(before - 1) if before else "") + chr(ord("A") + letter)


def _union(spans: Iterable[range]) -> set[int]:
    return {number for span in spans for number in span}
