"""Reads a sheet on the fast path."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from ..ink import ink_of
from ..page import Block, Box, Line, close_up, confidence_of, holds, keep_words, words_of
from ..sheet import Sheet
from .language import Language
from .layout import Row, analyse
from .mixed import read_mixed

_MOST_SIDEWAYS = 16
"""Lines. A sheet that has more is better read turned."""

_language = lru_cache(maxsize=8)(Language)


class FastReader:
    name = "fast"

    def __init__(self, models: Sequence[Path]) -> None:
        """Raises `Unsupported` if a model is not for the fast path."""
        self._languages = [_language(model) for model in models]

    def read(self, sheet: Sheet, skew: float) -> list[Block]:
        layout = analyse(ink_of(sheet.picture), skew)
        blocks = self._read(sheet.picture, layout.blocks)
        for box in sorted(layout.sideways, key=lambda box: box[1] - box[3])[:_MOST_SIDEWAYS]:
            if (line := self._read_sideways(sheet.picture, box)) and not _is_read(line.box, blocks):
                blocks = [*keep_words(blocks, lambda word, box=line.box: not holds(box, word.box)), [line]]
        return [block for block in blocks if block]

    def _read(self, picture: Image.Image, blocks: list[list[Row]]) -> list[Block]:
        read = read_mixed(picture, [span for block in blocks for row in block for span in row], self._languages)
        lines = ([[word for span in row for word in close_up(read[span])] for row in block] for block in blocks)
        return [[Line(words) for words in block if words] for block in lines]

    def _read_sideways(self, picture: Image.Image, box: Box) -> Line | None:
        left, top, right, bottom = box
        width = right - left
        left, right = max(0, left - width // 2), min(picture.width, right + width // 2)
        top, bottom = max(0, top - width), min(picture.height, bottom + width)
        piece = picture.crop((left, top, right, bottom))
        readings: list[Line] = []
        for turn in (90, 270):
            level = piece.rotate(turn, expand=True)
            for line in (line for block in self._read(level, analyse(ink_of(level), 0).blocks) for line in block):
                boxes = (word.box for word in line.words)
                placed = (
                    (right - y1, top + x0, right - y0, top + x1)
                    if turn == 90
                    else (left + y0, bottom - x1, left + y1, bottom - x0)
                    for x0, y0, x1, y1 in boxes
                )
                readings.append(
                    Line([replace(word, box=box) for word, box in zip(line.words, placed, strict=True)], turn)
                )
        legible = (line for line in readings if confidence_of(line.words) > 0.9 and len(line.text) > 3)
        return max(legible, key=lambda line: confidence_of(line.words) * len(line.text), default=None)


def _is_read(box: Box, blocks: list[Block]) -> bool:
    """Whether sure words stand there already: a column of figures is legible from the side too."""
    return any(holds(box, word.box) for word in words_of(blocks) if word.confidence > 0.9 and len(word.text) > 2)
