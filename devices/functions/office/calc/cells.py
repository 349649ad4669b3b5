"""Reads the printed text cells of a sheet, and computes the space that each needs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .font_metrics import SAFETY_FACTOR, CellFont, FontMetrics
from .grid import CellStyle, Grid
from .number_texts import NumberTexts
from .sheet import Area


@dataclass(slots=True)
class TextCell:
    row: int
    column: int
    text: str
    style: CellStyle
    metrics: FontMetrics
    width: float
    """The width that the text needs if it is not wrapped, including the cell's padding."""
    area: Area
    """The cell, or the merged area that it starts."""
    wraps: bool

    def height(self, cell_width: float) -> float:
        line = self.metrics.line_height(self.text)
        if self.style.slope:
            lines_side_by_side = max((cell_width - self.style.padding) // line, 1) if self.wraps else 1
            last_word = self.metrics.longest_word(self.text) if lines_side_by_side > 1 else 0
            return max(line, min(self.width / lines_side_by_side + last_word / 2, self.width) * self.style.slope)
        return line * len(self.lines(cell_width))

    @property
    def min_width(self) -> float:
        """The smallest width at which no word is broken."""
        return self.metrics.longest_word(self.text) * SAFETY_FACTOR + self.style.padding

    def lines(self, cell_width: float) -> list[str]:
        return self.metrics.lines(
            self.text, (cell_width - self.style.padding) / SAFETY_FACTOR if self.wraps else math.inf
        )


def read_texts(grid: Grid, numbers: NumberTexts, metrics_for: Callable[[CellFont], FontMetrics]) -> Iterator[TextCell]:
    """Yields the texts that can be cut off. It removes those that their number format hides from the printed cells."""
    for column, cells in grid.sheet.printed.items():
        for row, text in list(cells.items()):
            if not isinstance(text, str) or text.isspace():
                continue
            style = grid.style(row, column)
            if numbers.hides_text(style.number_format):
                del cells[row]
                grid.sheet.has_invisible_text = True
            elif all(style.span) and style.alignment != "REPEAT" and (style.wraps or not style.shrinks):
                metrics = metrics_for(style.font)
                width = metrics.width(text.rstrip()) * SAFETY_FACTOR + style.padding
                area = Area(row, column, row + style.span[0] - 1, column + style.span[1] - 1)
                yield TextCell(row, column, text, style, metrics, width, area, style.wraps)
