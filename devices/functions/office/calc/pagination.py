"""Finds the page breaks between a sheet's columns, and how far a text can overflow into the cells beside it."""

import re
from collections.abc import Iterator

from .cells import TextCell
from .grid import Grid
from .page_style import PageStyle
from .sheet import Area

_MAX_OVERFLOW_COLUMNS = 50
_STARTS_RIGHT_TO_LEFT = re.compile(r"[\W\d]*[\u0590-\u08ff]")


class Pagination:
    """The page breaks for the current column widths. It must be created again after they change."""

    def __init__(self, grid: Grid, page: PageStyle) -> None:
        self._grid, self._sheet = grid, grid.sheet
        # A print area may be whole rows, of which LibreOffice prints only the part that is used.
        self._areas = [
            area._replace(right=self._sheet.used.right) if len(area.columns) == grid.column_count else area
            for area in self._sheet.print_areas or [self._sheet.used]
        ]
        self.room = page.room(self.content_width())
        self.edges = {0, grid.column_count, *self._find_edges(page)}
        """The columns at which a page starts or a print area ends. Both cut off a text that overflows."""

    def content_width(self) -> int:
        return max(self._grid.widths(area.columns) for area in self._areas)

    def content_height(self) -> int:
        return max(map(self._grid.height_of, self._areas))

    def is_cut(self, cell: TextCell) -> bool:
        """Returns whether a text that is not wrapped has too little room beside it."""
        missing = cell.width - self._grid.widths(cell.area.columns)
        if missing <= 0 or cell.style.slope:
            return False
        if cell.area.size > 1:
            return True
        steps = self.directions(cell)
        return any(self._grid.widths(self.free_columns(cell, step)) < missing / len(steps) for step in steps)

    def directions(self, cell: TextCell) -> tuple[int, ...]:
        """Returns whether the text overflows towards the later columns (1), the earlier ones (-1), or both."""
        alignment = cell.style.alignment
        if alignment == "CENTER":
            return 1, -1
        is_at_right = alignment == "RIGHT" or (alignment == "STANDARD" and _STARTS_RIGHT_TO_LEFT.match(cell.text))
        return (1,) if bool(is_at_right) == self._grid.is_right_to_left else (-1,)

    def free_columns(self, cell: TextCell, step: int) -> list[int]:
        """Returns the empty neighbours on one side and on the same page, as far as the text needs them."""
        found: list[int] = []
        column, width = cell.column + step, self._grid.width(cell.column)
        while (
            width < cell.width and max(column, column - step) not in self.edges and self._grid.is_free(cell.row, column)
        ):
            found.append(column)
            column, width = column + step, width + self._grid.width(column)
        return found

    def _find_edges(self, page: PageStyle) -> Iterator[int]:
        is_one_page_wide, manual_breaks = page.is_one_page_wide, page.manual_breaks()
        titles = (
            Area.from_address(self._sheet.api.getTitleColumns()) if self._sheet.api.getPrintTitleColumns() else None
        )
        for area in self._areas:
            yield area.left
            # Without a print area, a text may overflow past the last column, to the edge of that page.
            overflow = 0 if area in self._sheet.print_areas else _MAX_OVERFLOW_COLUMNS
            filled, end = 0, min(area.right + 1 + overflow, self._grid.column_count)
            for column in range(area.left, end):
                filled += self._grid.width(column)
                # A sheet that is fitted to the page's width becomes smaller to show such a text, within reason.
                room = self.room.width * (1.5 if is_one_page_wide and column > area.right else 1)
                if filled > room + 1 or column in manual_breaks:
                    yield column
                    if column > area.right:
                        break
                    repeated = self._grid.widths(titles.columns) if titles and titles.right < column else 0
                    filled = repeated + self._grid.width(column)
            else:
                yield end
