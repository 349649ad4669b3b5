"""Reads a sheet on the fast path."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from ..ink import ink_of
from ..page import Block, Box, Line, Word, close_up, confidence_of, holds, keep_words, words_of
from ..sheet import Sheet
from ..upright import Reading
from .language import Language
from .layout import Layout, Span, analyse
from .mixed import read_mixed

_PROMISING, _LEGIBLE = 0.8, 0.9
_GLANCE = 8
"""Spans. If none of the widest is promising, the sheet is most likely the wrong way up."""
_MOST_SIDEWAYS = 16
"""Lines. A sheet that has more is better read turned."""

_language = lru_cache(maxsize=8)(Language)


class FastReader:
    def __init__(self, models: Sequence[Path]) -> None:
        """Raises `Unsupported` if a model is not for the fast path."""
        self._languages = [_language(model) for model in models]

    def read(self, sheet: Sheet, skew: float, persist: bool) -> Reading:
        layout = analyse(ink_of(sheet.picture), skew)
        spans = sorted(layout.spans, key=lambda span: span.left - span.right)
        read = read_mixed(sheet.picture, spans[:_GLANCE], self._languages)
        if not persist and not any(confidence_of(words) > _PROMISING for words in read.values() if words):
            return Reading(sheet, skew, sheet.page(_blocks(layout, read), "fast"), whole=len(spans) <= _GLANCE)
        blocks = _blocks(layout, read | read_mixed(sheet.picture, spans[_GLANCE:], self._languages))
        for box in sorted(layout.sideways, key=lambda box: box[1] - box[3])[:_MOST_SIDEWAYS]:
            if not _is_read(box, blocks) and (line := self._read_sideways(sheet.picture, box)):
                blocks = [*keep_words(blocks, lambda word, box=line.box: not holds(box, word.box)), [line]]
        return Reading(sheet, skew, sheet.page(blocks, "fast"))

    def _read_sideways(self, picture: Image.Image, box: Box) -> Line | None:
        left, top, right, bottom = box
        width = right - left
        left, right = max(0, left - width // 2), min(picture.width, right + width // 2)
        top, bottom = max(0, top - width), min(picture.height, bottom + width)
        piece = picture.crop((left, top, right, bottom))
        readings: list[Line] = []
        for turn in (90, 270):
            level = piece.rotate(turn, expand=True)
            layout = analyse(ink_of(level), 0)
            for line in chain(*_blocks(layout, read_mixed(level, layout.spans, self._languages))):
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
        legible = (line for line in readings if confidence_of(line.words) > _LEGIBLE and len(line.text) > 3)
        return max(legible, key=lambda line: confidence_of(line.words) * len(line.text), default=None)


def _blocks(layout: Layout, read: dict[Span, list[Word]]) -> list[Block]:
    rows = (
        [[word for span in row for word in close_up(read.get(span, []))] for row in block] for block in layout.blocks
    )
    return [lines for block in rows if (lines := [Line(words) for words in block if words])]


def _is_read(box: Box, blocks: list[Block]) -> bool:
    """Whether sure words stand there already: a column of figures is legible from the side too."""
    return any(holds(box, word.box) for word in words_of(blocks) if word.confidence > _LEGIBLE and len(word.text) > 2)
