"""Makes room for the cells that would be cut off, and changes the author's layout as little as it can.

A cell that is a little too wide gets a smaller font. A longer text is wrapped, and its row grows. A column is
widened only for a number, for a word that would be broken, or for a text that would take very many lines. A sheet
that was one page wide stays so, and a form that filled one page still fits it.
"""

from collections import defaultdict
from functools import cache, partial

from .cells import TextCell, read_texts
from .font_metrics import SAFETY_FACTOR, FontMetrics
from .grid import CellStyle, Grid
from .links import wrap_links
from .number_texts import NumberTexts
from .page_style import PageStyle
from .pagination import Pagination
from .sheet import Sheet, runs

_MIN_FONT_SCALE = 0.8
"""A font is never made smaller than this share of its size."""
_GAP = 100
"""The space that keeps a number apart from its neighbour."""
_PREFERRED_LINES, _MAX_LINES = 3, 10
_MAX_COLUMN_WIDTH = 7000
"""No column is widened past this just to look better."""
_PAGE_SHARE = 0.85
"""The share of a page's height that one row may take. The rest is for title rows."""
_MANY_LINES = 30
"""For a text of more lines, the height that LibreOffice chooses can be a line too low."""
_MAX_SINGLE_CHANGES = 200
"""Each merge and each change of height takes a call to LibreOffice. Above this many, simpler methods are used."""

_Cells = dict[int, list[int]]
"""The rows for each column."""


def fit_cells(sheet: Sheet, page: PageStyle) -> bool:
    """Returns whether anything was changed."""
    grid, numbers = Grid(sheet), NumberTexts(sheet.model, sheet.office)
    layout = _SheetLayout(grid, page, numbers)
    layout.measure_numbers(numbers)
    layout.measure_texts()
    layout.widen_columns()
    layout.end_merged_areas_at_page_edges()
    layout.shrink_or_wrap_texts()
    wrap_links(layout.texts, grid)
    layout.heighten_rows()
    if grid.is_changed:
        page.remeasure_texts()
    return grid.is_changed


class _SheetLayout:
    def __init__(self, grid: Grid, page: PageStyle, numbers: NumberTexts) -> None:
        self._grid, self._sheet, self._page = grid, grid.sheet, page
        self._metrics = cache(partial(FontMetrics, grid.sheet.office))
        self.texts = list(read_texts(grid, numbers, self._metrics))
        self._needed: dict[int, float] = defaultdict(float)
        self._preferred: dict[int, float] = defaultdict(float)
        """The width that each column must have, and the one that it gets if the page has room."""
        self._paginate()

    def measure_numbers(self, numbers: NumberTexts) -> None:
        """Requests widths for the numbers, and lets those that may not fit shrink, so that none turns into ###."""
        shrunk: _Cells = defaultdict(list)
        for column, cells in self._sheet.printed.items():
            rows_by_style: dict[CellStyle, list[int]] = defaultdict(list)
            for row, value in cells.items():
                if not isinstance(value, str):
                    rows_by_style[self._grid.style(row, column)].append(row)
            for style, rows in rows_by_style.items():
                if style.slope or not all(style.span) or (style.shrinks and not style.wraps):
                    continue
                texts = numbers.longest([cells[row] for row in rows], style.number_format)
                width = max(map(self._metrics(style.font).width, texts)) * SAFETY_FACTOR + style.padding
                room = self._grid.widths(range(column, column + style.span[1]))
                # The general format drops decimals to fit, which it would not do in a cell that shrinks.
                can_shrink = not numbers.is_general(style.number_format)
                if width / SAFETY_FACTOR > room:
                    wide_enough = self._grid.width(column) + width - room + _GAP
                    must_widen = not can_shrink or width * _MIN_FONT_SCALE > room
                    self._ask_for_width(column, wide_enough if must_widen else 0, wide_enough)
                if can_shrink and width > room * 0.95:
                    shrunk[column] += rows
        self._grid.set_format(shrunk, ShrinkToFit=True, IsTextWrapped=False)

    def measure_texts(self) -> None:
        for cell in self.texts:
            if cell.style.slope or cell.area.size > 1:
                continue
            own = self._grid.width(cell.column)
            if cell.width <= own:
                continue
            least = best = cell.width * cell.metrics.line_height(cell.text) / (self._room.height * _PAGE_SHARE) * 1.2
            if not cell.wraps and self._pages.is_cut(cell) and not self._can_shrink(cell) and not self._can_merge(cell):
                least = max(least, min(max(cell.min_width, cell.width / _MAX_LINES), _MAX_COLUMN_WIDTH))
                best = max(least, min(cell.width / _PREFERRED_LINES, _MAX_COLUMN_WIDTH))
            self._ask_for_width(cell.column, least, best)

    def widen_columns(self) -> None:
        was_one_page_wide = self._pages.content_width() <= self._room.width
        growth = sum(max(width - self._grid.width(column), 0) for column, width in self._preferred.items())
        has_room = not was_one_page_wide or self._pages.content_width() + growth <= self._room.width
        wanted = self._preferred if has_room else self._needed
        for column in self._sheet.printed:
            own = self._grid.width(column)
            # LibreOffice cuts off a column that is wider than the page.
            if (width := min(max(own, wanted[column]), self._room.width - 10)) != own:
                self._grid.set_width(column, width)
        if was_one_page_wide and self._pages.content_width() > self._room.width:
            self._page.scale_down(self._room.width / self._pages.content_width() / SAFETY_FACTOR)
        if self._grid.is_changed:
            self._paginate()

    def end_merged_areas_at_page_edges(self) -> None:
        """Shortens merged areas that span two pages, whose text would be split in the middle of words."""
        for cell in self.texts:
            edge = next((column for column in cell.area.columns[1:] if column in self._pages.edges), None)
            if edge is None or cell.style.slope:
                continue
            whole, first_part = self._grid.widths(cell.area.columns), self._grid.widths(range(cell.column, edge))
            steps = self._pages.directions(cell)
            start = 0 if steps == (1,) else max(whole - cell.width, 0) / len(steps)
            least = max(cell.min_width, whole / _MAX_LINES)
            if start < first_part < start + min(cell.width, whole) and first_part >= least:
                self._merge(cell, right=edge - 1)

    def shrink_or_wrap_texts(self) -> None:
        shrunk: _Cells = defaultdict(list)
        wrapped: _Cells = defaultdict(list)
        for cell in [cell for cell in self.texts if not cell.wraps and self._pages.is_cut(cell)]:
            if self._can_shrink(cell):
                shrunk[cell.column].append(cell.row)
                continue
            if self._can_merge(cell):
                self._merge(cell, right=cell.column + len(self._pages.free_columns(cell, step=1)))
            cell.wraps = True
            wrapped[cell.column].append(cell.row)
        self._grid.set_format(shrunk, ShrinkToFit=True)
        self._grid.set_format(wrapped, IsTextWrapped=True)

    def heighten_rows(self) -> None:
        too_low: set[int] = set()
        measured: list[tuple[TextCell, float]] = []
        height_before = self._pages.content_height()
        for cell in self.texts:
            height = self._height_on_one_page(cell)
            if cell.area.size > 1 or (cell.style.slope and cell.wraps):  # LibreOffice finds no height for these.
                measured.append((cell, height))
            elif cell.row not in too_low and self._shortfall(cell, height):
                too_low.add(cell.row)
            if height > cell.metrics.line_height(cell.text) * _MANY_LINES:
                measured.append((cell, height * SAFETY_FACTOR))
        self._grid.fit_heights(self._join_runs(runs(too_low)))
        for cell, height in measured:
            if shortfall := self._shortfall(cell, height):
                rows = [row for row in cell.area.rows if self._grid.height(row)]
                for row in rows:
                    self._grid.set_height(row, self._grid.height(row) + shortfall / len(rows))
        if height_before <= self._room.height < self._pages.content_height() <= self._room.height / _MIN_FONT_SCALE:
            self._page.scale_down(self._room.height / self._pages.content_height() / SAFETY_FACTOR)

    def _ask_for_width(self, column: int, needed: float, preferred: float) -> None:
        self._needed[column] = max(self._needed[column], needed)
        self._preferred[column] = max(self._preferred[column], preferred)

    def _merge(self, cell: TextCell, right: int) -> None:
        self._grid.merge(area := cell.area._replace(right=right), instead_of=cell.area)
        cell.area = area

    def _paginate(self) -> None:
        self._pages = pages = Pagination(self._grid, self._page)
        self._room = pages.room
        notes = sum(not cell.wraps and pages.is_cut(cell) and self._runs_over_columns(cell) for cell in self.texts)
        self._may_merge = notes <= _MAX_SINGLE_CHANGES

    def _can_shrink(self, cell: TextCell) -> bool:
        # LibreOffice counts pages as if the text overflowed at full size, so one at the edge would add a blank page.
        after = cell.area.right + 1
        is_at_edge = after in self._pages.edges and cell.row not in self._sheet.cells.get(cell.column + 1, ())
        is_close = cell.width * _MIN_FONT_SCALE <= self._grid.widths(cell.area.columns)
        return is_close and not (is_at_edge and not self._sheet.print_areas)

    def _can_merge(self, cell: TextCell) -> bool:
        # A note that overflows several columns is wrapped across all of them, and not within its own.
        return self._may_merge and self._runs_over_columns(cell)

    def _runs_over_columns(self, cell: TextCell) -> bool:
        if cell.area.size > 1 or self._pages.directions(cell) != (1,):
            return False
        room = self._grid.width(cell.column) + self._grid.widths(self._pages.free_columns(cell, step=1))
        return room >= max(1.5 * self._grid.width(cell.column), min(cell.width / _MAX_LINES, _MAX_COLUMN_WIDTH))

    def _height_on_one_page(self, cell: TextCell) -> float:
        """Returns the text's height, after shrinking its font if LibreOffice would cut the row at the page's end."""
        width = self._grid.widths(cell.area.columns)
        font, most = cell.style.font, self._room.height * _PAGE_SHARE * len(cell.area.rows)
        while (height := cell.height(width)) > most and font.size > 1:
            font = font._replace(size=round(font.size * 0.9, 1) - 0.1)
            cell.metrics, cell.width = self._metrics(font), self._metrics(font).width(cell.text)
        if font != cell.style.font:
            sizes = dict.fromkeys(("CharHeight", "CharHeightAsian", "CharHeightComplex"), font.size)
            self._grid.set_format({cell.column: [cell.row]}, **sizes)
        return height

    def _shortfall(self, cell: TextCell, height: float) -> float:
        """Returns how much higher the cell must be. The space above and below the letters may be cut."""
        line = cell.metrics.line_height(cell.text)
        missing = height - sum(map(self._grid.height, cell.area.rows))
        return missing + line / 10 if missing > line / 4 else 0

    def _join_runs(self, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Joins very many runs of rows into few, across rows that are neither hidden nor higher."""
        if len(spans) <= _MAX_SINGLE_CHANGES:
            return spans
        joined = spans[:1]
        for top, bottom in spans[1:]:
            start, end = joined[-1]
            if all(0 < self._grid.height(row) <= self._grid.height(top) + 2 for row in range(end + 1, top)):
                joined[-1] = start, bottom
            else:
                joined.append((top, bottom))
        return joined
