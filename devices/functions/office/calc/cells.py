"""The printed texts of a sheet, each with the room that it needs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .grid import Grid, Style
from .numbers import NumberTexts
from .ruler import SAFETY, Font, Ruler
from .sheet import Area


@dataclass(slots=True)
class TextCell:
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

    @property
    def least_width(self) -> float:
        """The width at which no word is broken."""
        return self.ruler.longest_word(self.text) * SAFETY + self.style.padding

    def lines(self, cell_width: float) -> list[str]:
        return self.ruler.lines(self.text, (cell_width - self.style.padding) / SAFETY if self.wraps else math.inf)


def read_texts(grid: Grid, numbers: NumberTexts, ruler_for: Callable[[Font], Ruler]) -> Iterator[TextCell]:
    """Those that can be cut off. A text that its number format hides is taken out of the sheet's printed cells."""
    for column, cells in grid.sheet.printed.items():
        for row, text in list(cells.items()):
            if not isinstance(text, str) or text.isspace():
                continue
            style = grid.style(row, column)
            if numbers.hides_text(style.number_format):
                del cells[row]
                grid.sheet.has_invisible_text = True
            elif all(style.span) and style.alignment != "REPEAT" and (style.wraps or not style.shrinks):
                ruler = ruler_for(style.font)
                width = ruler.width(text.rstrip()) * SAFETY + style.padding
                area = Area(row, column, row + style.span[0] - 1, column + style.span[1] - 1)
                yield TextCell(row, column, text, style, ruler, width, area, style.wraps)
