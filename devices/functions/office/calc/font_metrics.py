"""Estimates the room that a text needs, from the widths of its characters in the font that LibreOffice would use."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..libreoffice import LibreOffice
from ..uno_objects import POINT

SAFETY_FACTOR = 1.02
"""The margin for errors in the estimates."""

_MEASURED_SIZE = 1000
_WIDE = "\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef"
"""Chinese, Japanese and Korean characters. A line may end after any of them."""
_UNBREAKABLE = re.compile(f"[{_WIDE}]|[^ {_WIDE}]+ *| +")
_NEEDS_TALLER_FONT = re.compile("[\u0600-\u1cff\u2e80-\U0001ffff]")
_TALLER_LINE = 1.5


class CellFont(NamedTuple):
    name: str
    size: float
    """The size in points."""
    weight: float
    is_italic: bool


class _CharacterWidths(dict[str, int]):
    """Asks LibreOffice for each character once."""

    def __init__(self, office: LibreOffice, name: str, weight: float, is_italic: bool) -> None:
        self._font = office.font(name, _MEASURED_SIZE, weight, is_italic)
        metric = self._font.getFontMetric()
        self.line_height: int = metric.Ascent + metric.Descent

    def __missing__(self, character: str) -> int:
        self[character] = width = self._font.getStringWidth(character)
        return width


_character_widths = lru_cache(maxsize=128)(_CharacterWidths)


class FontMetrics:
    """Measures in hundredths of a millimetre. It ignores kerning, so its widths are slightly too large."""

    def __init__(self, office: LibreOffice, font: CellFont) -> None:
        self._widths = _character_widths(office, font.name, font.weight, font.is_italic)
        self._scale = font.size * POINT / _MEASURED_SIZE

    def width(self, text: str) -> float:
        """Returns the width of the longest line, if the text is not wrapped."""
        if "\n" in text:
            return max(map(self.width, text.split("\n")))
        return sum(map(self._widths.__getitem__, text)) * self._scale

    def longest_word(self, text: str) -> float:
        return max((self.width(word.rstrip()) for word in _UNBREAKABLE.findall(text)), default=0)

    def line_height(self, text: str) -> float:
        # Other scripts come from a fallback font, which is usually taller.
        least = _TALLER_LINE * _MEASURED_SIZE if _NEEDS_TALLER_FONT.search(text) else 0
        return max(self._widths.line_height, least) * self._scale

    def lines(self, text: str, width: float) -> list[str]:
        """Returns the lines of the text when it is wrapped at `width`."""
        return [line for paragraph in text.rstrip().split("\n") for line in self._wrapped(paragraph, width)]

    def _wrapped(self, paragraph: str, width: float) -> list[str]:
        if self.width(paragraph) <= width:
            return [paragraph]
        lines, filled = [""], 0.0
        for word in _UNBREAKABLE.findall(paragraph):
            length = self.width(word.rstrip())
            if filled and filled + length > width:
                lines.append("")
                filled = 0
            for piece in word if length > width else [word]:  # A word that is longer than a line is broken.
                if length > width and filled and filled + self.width(piece) > width and piece != " ":
                    lines.append("")
                    filled = 0
                lines[-1] += piece
                filled += self.width(piece)
        return lines
