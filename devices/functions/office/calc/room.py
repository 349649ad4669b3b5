"""Makes room for the cells that would be cut off, and changes the author's layout as little as it can.

A cell that is a little too wide is set in smaller type. A longer text is wrapped, and its row grows. A column is
widened only for a number, for a word that would be broken, or for a text that would take very many lines. A sheet
that was one page wide stays so, and a form that filled one page still fits it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from ..libreoffice import LibreOffice
from .grid import Grid, Style
from .numbers import NumberTexts
from .page import Page
from .ruler import Ruler
from .sheet import Area, Sheet, runs

_SMALLEST_TYPE = 0.8
"""Type shrinks to this share of its size at most."""
_SAFETY = 1.02
"""Allows for the error of our estimates of width."""
_GAP = 100
"""Keeps a number apart from its neighbour."""
_PREFERRED_LINES, _MOST_LINES = 3, 10
_WIDEST_COLUMN = 7000
"""No column is widened past this for the sake of looks."""
_PAGE_SHARE = 0.85
"""The share of a page's height that one row may take. The rest is for title rows."""
_MOST_COLUMNS_RUN_OVER = 50
_MANY = 200
"""Merging and changing heights take a call each, so a long list is treated more plainly."""
_STARTS_RIGHT_TO_LEFT = re.compile(r"[\W\d]*[\u0590-\u08ff]")

_Cells = dict[int, list[int]]
"""The rows for each column."""


@dataclass(slots=True)
class _Text:
    row: int
    column: int
    text: str
    style: Style
    ruler: Ruler
    width: float
    """What it needs if it is not wrapped, with the cell's padding."""
    area: Area
    """The cell, or the merged area that it starts."""
    wraps: bool

    def height(self, cell_width: float) -> float:
        line = self.ruler.line_height(self.text)
        if self.style.slope:
            lines_side_by_side = max((cell_width - self.style.padding) // line, 1) if self.wraps else 1
            last_word = self.ruler.longest_word(self.text) if lines_side_by_side > 1 else 0
            return max(line, min(self.width / lines_side_by_side + last_word / 2, self.width) * self.style.slope)
        return line * len(self.lines(cell_width))

    def lines(self, cell_width: float) -> list[str]:
        return self.ruler.lines(self.text, (cell_width - self.style.padding) / _SAFETY if self.wraps else math.inf)


def make_room(sheet: Sheet, page: Page, model: Any, office: LibreOffice) -> bool:
    """Says whether anything was changed."""
    grid = Grid(sheet, model, office)
    numbers = NumberTexts(model, office)
    _leave_out_invisible_texts(grid, numbers)
    layout = _Layout(grid, page, office)
    layout.measure_numbers(numbers)
    layout.measure_texts()
    layout.widen_columns()
    layout.end_merged_areas_at_page_edges()
    layout.shrink_or_wrap_texts()
    layout.wrap_links()
    layout.heighten_rows()
    if grid.is_changed:
        page.forget_text_widths()
    return grid.is_changed


def _leave_out_invisible_texts(grid: Grid, numbers: NumberTexts) -> None:
    for column, cells in grid.sheet.printed.items():
        for row in [row for row, value in cells.items() if isinstance(value, str)]:
            if numbers.hides_text(grid.style(row, column).number_format):
                del cells[row]
                grid.sheet.has_invisible_text = True


class _Layout:
    def __init__(self, grid: Grid, page: Page, office: LibreOffice) -> None:
        self._grid, self._sheet, self._page = grid, grid.sheet, page
        self._ruler = cache(partial(Ruler, office))
        self._texts = list(self._read_texts())
        areas = self._sheet.print_areas or [self._sheet.used]
        # A print area may be whole rows, of which LibreOffice prints only the part that is used.
        self._areas = [
            area._replace(right=self._sheet.used.right) if len(area.columns) == grid.column_count else area
            for area in areas
        ]
        self._manual_breaks = page.manual_breaks()
        self._needed: dict[int, float] = defaultdict(float)
        self._preferred: dict[int, float] = defaultdict(float)
        """The width that each column must have, and the one that it gets if the page has room."""
        self._paginate()

    def measure_numbers(self, numbers: NumberTexts) -> None:
        """Numbers that may not fit are also allowed to shrink, so that none can turn into ###."""
        shrunk: _Cells = defaultdict(list)
        for column, cells in self._sheet.printed.items():
            rows_by_style: dict[Style, list[int]] = defaultdict(list)
            for row, value in cells.items():
                if not isinstance(value, str):
                    rows_by_style[self._grid.style(row, column)].append(row)
            for style, rows in rows_by_style.items():
                if style.slope or not all(style.span) or (style.shrinks and not style.wraps):
                    continue
                texts = numbers.longest([cells[row] for row in rows], style.number_format)
                width = max(map(self._ruler(style.font).width, texts)) * _SAFETY + style.padding
                room = self._grid.widths(range(column, column + style.span[1]))
                # The general format drops decimals to fit, which it would not do in a cell that shrinks.
                can_shrink = not numbers.is_general(style.number_format)
                if width / _SAFETY > room:
                    wide_enough = self._grid.width(column) + width - room + _GAP
                    must_widen = not can_shrink or width * _SMALLEST_TYPE > room
                    self._ask_for_width(column, wide_enough if must_widen else 0, wide_enough)
                if can_shrink and width > room * 0.95:
                    shrunk[column] += rows
        self._grid.set_format(shrunk, ShrinkToFit=True, IsTextWrapped=False)

    def measure_texts(self) -> None:
        for cell in self._texts:
            if cell.style.slope or cell.area.size > 1:
                continue
            own = self._grid.width(cell.column)
            if cell.width <= own:
                continue
            least = best = cell.width * cell.ruler.line_height(cell.text) / (self._room.height * _PAGE_SHARE) * 1.2
            if not cell.wraps and self._is_cut(cell) and not self._can_shrink(cell) and not self._can_merge(cell):
                word = cell.ruler.longest_word(cell.text) * _SAFETY + cell.style.padding
                least = max(least, min(max(word, cell.width / _MOST_LINES), _WIDEST_COLUMN))
                best = max(least, min(cell.width / _PREFERRED_LINES, _WIDEST_COLUMN))
            self._ask_for_width(cell.column, least, best)

    def widen_columns(self) -> None:
        was_one_page_wide = self._content_width() <= self._room.width
        growth = sum(max(width - self._grid.width(column), 0) for column, width in self._preferred.items())
        has_room = not was_one_page_wide or self._content_width() + growth <= self._room.width
        wanted = self._preferred if has_room else self._needed
        for column in self._sheet.printed:
            own = self._grid.width(column)
            # LibreOffice cuts off a column that is wider than the page.
            if (width := min(max(own, wanted[column]), self._room.width - 10)) != own:
                self._grid.set_width(column, width)
        if was_one_page_wide and self._content_width() > self._room.width:
            self._page.scale_down(self._room.width / self._content_width() / _SAFETY)
        if self._grid.is_changed:
            self._paginate()

    def end_merged_areas_at_page_edges(self) -> None:
        """Otherwise the text of an area that reaches over two pages would be torn apart, in the middle of words."""
        for cell in self._texts:
            edge = next((column for column in cell.area.columns[1:] if column in self._edges), None)
            if edge is None or cell.style.slope:
                continue
            whole, first_part = self._grid.widths(cell.area.columns), self._grid.widths(range(cell.column, edge))
            steps = self._directions(cell)
            start = 0 if steps == (1,) else max(whole - cell.width, 0) / len(steps)
            least = max(cell.ruler.longest_word(cell.text) * _SAFETY + cell.style.padding, whole / _MOST_LINES)
            if start < first_part < start + min(cell.width, whole) and first_part >= least:
                self._merge(cell, right=edge - 1)

    def shrink_or_wrap_texts(self) -> None:
        shrunk: _Cells = defaultdict(list)
        wrapped: _Cells = defaultdict(list)
        for cell in [cell for cell in self._texts if not cell.wraps and self._is_cut(cell)]:
            if self._can_shrink(cell):
                shrunk[cell.column].append(cell.row)
                continue
            if self._can_merge(cell):
                self._merge(cell, right=cell.column + len(self._free_columns(cell, step=1)))
            cell.wraps = True
            wrapped[cell.column].append(cell.row)
        self._grid.set_format(shrunk, ShrinkToFit=True)
        self._grid.set_format(wrapped, IsTextWrapped=True)

    def wrap_links(self) -> None:
        possible_links = cache(self._grid.possible_links)
        for cell in self._texts:
            width = self._grid.widths(cell.area.columns)
            if cell.wraps and cell.width > width and cell.row in possible_links(cell.column):
                self._grid.break_link(cell.row, cell.column, cell.lines(width))

    def heighten_rows(self) -> None:
        too_low: set[int] = set()
        measured: list[tuple[_Text, float]] = []
        height_before = self._content_height()
        for cell in self._texts:
            height = self._height_on_one_page(cell)
            if cell.area.size > 1 or (cell.style.slope and cell.wraps):  # LibreOffice finds no height for these.
                measured.append((cell, height))
            elif cell.row not in too_low and self._shortfall(cell, height):
                too_low.add(cell.row)
        self._grid.fit_heights(self._joined(runs(too_low)))
        for cell, height in measured:
            if shortfall := self._shortfall(cell, height):
                rows = [row for row in cell.area.rows if self._grid.height(row)]
                for row in rows:
                    self._grid.set_height(row, self._grid.height(row) + shortfall / len(rows))
        if height_before <= self._room.height < self._content_height() <= self._room.height / _SMALLEST_TYPE:
            self._page.scale_down(self._room.height / self._content_height() / _SAFETY)

    def _read_texts(self) -> Iterator[_Text]:
        for column, cells in self._sheet.printed.items():
            for row, text in cells.items():
                if not isinstance(text, str) or text.isspace():
                    continue
                style = self._grid.style(row, column)
                if all(style.span) and style.alignment != "REPEAT" and (style.wraps or not style.shrinks):
                    ruler = self._ruler(style.font)
                    width = ruler.width(text.rstrip()) * _SAFETY + style.padding
                    area = Area(row, column, row + style.span[0] - 1, column + style.span[1] - 1)
                    yield _Text(row, column, text, style, ruler, width, area, style.wraps)

    def _ask_for_width(self, column: int, needed: float, preferred: float) -> None:
        self._needed[column] = max(self._needed[column], needed)
        self._preferred[column] = max(self._preferred[column], preferred)

    def _merge(self, cell: _Text, right: int) -> None:
        self._grid.merge(area := cell.area._replace(right=right), instead_of=cell.area)
        cell.area = area

    def _content_width(self) -> int:
        return max(self._grid.widths(area.columns) for area in self._areas)

    def _content_height(self) -> int:
        return max(map(self._grid.height_of, self._areas))

    def _paginate(self) -> None:
        """Finds the columns at which a page starts or a print area ends, since both cut off a text that runs on."""
        self._room = self._page.room(self._content_width())
        self._edges = {0, self._grid.column_count}
        is_one_page_wide = self._page.is_one_page_wide
        titles = Area.of(self._sheet.api.getTitleColumns()) if self._sheet.api.getPrintTitleColumns() else None
        for area in self._areas:
            self._edges.add(area.left)
            is_open = area not in self._sheet.print_areas
            filled, column = 0, area.left
            # Without a print area, a text may run on past the last column, to the edge of that page.
            while column < min(area.right + 1 + (_MOST_COLUMNS_RUN_OVER if is_open else 0), self._grid.column_count):
                filled += self._grid.width(column)
                # A sheet that is fitted to the page's width becomes smaller to show such a text, within reason.
                room = self._room.width * (1.5 if is_one_page_wide and column > area.right else 1)
                if filled > room + 1 or column in self._manual_breaks:
                    if column > area.right:
                        break
                    self._edges.add(column)
                    repeated = self._grid.widths(titles.columns) if titles and titles.right < column else 0
                    filled = repeated + self._grid.width(column)
                column += 1
            self._edges.add(column)
        notes = sum(not cell.wraps and self._is_cut(cell) and self._runs_over_columns(cell) for cell in self._texts)
        self._may_merge = notes <= _MANY

    def _is_cut(self, cell: _Text) -> bool:
        """Whether the text, which is not wrapped, finds too little room beside it."""
        missing = cell.width - self._grid.widths(cell.area.columns)
        if missing <= 0 or cell.style.slope:
            return False
        if cell.area.size > 1:
            return True
        steps = self._directions(cell)
        return any(self._grid.widths(self._free_columns(cell, step)) < missing / len(steps) for step in steps)

    def _directions(self, cell: _Text) -> tuple[int, ...]:
        """Whether the text runs on towards the later columns (1), the earlier ones (-1), or both."""
        alignment = cell.style.alignment
        if alignment == "CENTER":
            return 1, -1
        is_at_right = alignment == "RIGHT" or (alignment == "STANDARD" and _STARTS_RIGHT_TO_LEFT.match(cell.text))
        return (1,) if bool(is_at_right) == self._grid.is_right_to_left else (-1,)

    def _free_columns(self, cell: _Text, step: int) -> list[int]:
        """The empty neighbours on one side, on the same page, as far as the text needs them."""
        found: list[int] = []
        column, width = cell.column + step, self._grid.width(cell.column)
        while (
            width < cell.width
            and max(column, column - step) not in self._edges
            and self._grid.is_free(cell.row, column)
        ):
            found.append(column)
            column, width = column + step, width + self._grid.width(column)
        return found

    def _can_shrink(self, cell: _Text) -> bool:
        """LibreOffice counts pages as if the text ran on at full size, so one at the edge would add a blank page."""
        after = cell.area.right + 1
        is_at_edge = after in self._edges and cell.row not in self._sheet.cells.get(cell.column + 1, ())
        is_close = cell.width * _SMALLEST_TYPE <= self._grid.widths(cell.area.columns)
        return is_close and not (is_at_edge and not self._sheet.print_areas)

    def _can_merge(self, cell: _Text) -> bool:
        """A note that runs on over several columns is wrapped across them, and not within its own."""
        return self._may_merge and self._runs_over_columns(cell)

    def _runs_over_columns(self, cell: _Text) -> bool:
        if cell.area.size > 1 or self._directions(cell) != (1,):
            return False
        room = self._grid.width(cell.column) + self._grid.widths(self._free_columns(cell, step=1))
        return room >= max(1.5 * self._grid.width(cell.column), min(cell.width / _MOST_LINES, _WIDEST_COLUMN))

    def _height_on_one_page(self, cell: _Text) -> float:
        """The height that the text needs. LibreOffice cuts off a row at the page's end, so type shrinks to avoid it."""
        width = self._grid.widths(cell.area.columns)
        font, most = cell.style.font, self._room.height * _PAGE_SHARE * len(cell.area.rows)
        while (height := cell.height(width)) > most and font.size > 1:
            font = font._replace(size=round(font.size * 0.9, 1) - 0.1)
            cell.ruler, cell.width = self._ruler(font), self._ruler(font).width(cell.text)
        if font != cell.style.font:
            sizes = dict.fromkeys(("CharHeight", "CharHeightAsian", "CharHeightComplex"), font.size)
            self._grid.set_format({cell.column: [cell.row]}, **sizes)
        return height

    def _shortfall(self, cell: _Text, height: float) -> float:
        """How much higher the cell must be. The space that a font leaves above and below its letters may be cut."""
        line = cell.ruler.line_height(cell.text)
        missing = height - sum(map(self._grid.height, cell.area.rows))
        return missing + line / 10 if missing > line / 4 else 0

    def _joined(self, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Joins very many runs of rows into few, across rows that are neither hidden nor higher."""
        if len(spans) <= _MANY:
            return spans
        joined = spans[:1]
        for top, bottom in spans[1:]:
            start, end = joined[-1]
            if all(0 < self._grid.height(row) <= self._grid.height(top) + 2 for row in range(end + 1, top)):
                joined[-1] = start, bottom
            else:
                joined.append((top, bottom))
        return joined
