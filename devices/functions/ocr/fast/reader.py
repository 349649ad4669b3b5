"""Reads a sheet on the fast path."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from ....formats.words.blobs import Blobs
from ....formats.words.ink import Ink, ink_of
from ....formats.words.page import (
    Block,
    Box,
    TextLine,
    Word,
    confidence_of,
    has_middle_of,
    join_unspaced,
    keep_words,
    words_of,
)
from ..reading import Reading
from ..sheet import Sheet
from .language import load
from .layout import Layout, Row, Span, analyse
from .mixed import read_mixed

_PROMISING, _LEGIBLE = 0.8, 0.9
_SAMPLE = 8
"""Spans. If none of the widest is promising, the sheet is most likely the wrong way up."""
_MOST_SIDEWAYS = 16
"""Lines. A sheet that has more is better read turned."""


class FastReader:
    def __init__(self, models: Sequence[Path]) -> None:
        """Raises `Unsupported` if a model is not for the fast path."""
        self._languages = [load(model) for model in models]

    def read(self, sheet: Sheet, skew: float, *, may_give_up: bool = False) -> Reading:
        ink = ink_of(sheet.picture)
        layout = analyse(ink, skew)
        spans = sorted(layout.spans, key=lambda span: span.right - span.left, reverse=True)
        read = read_mixed(sheet.picture, spans[:_SAMPLE], self._languages)
        if may_give_up and not any(confidence_of(words) > _PROMISING for words in read.values() if words):
            return Reading(sheet, skew, sheet.page(_blocks(layout, read), "fast"), gave_up=len(spans) > _SAMPLE)
        read |= read_mixed(sheet.picture, spans[_SAMPLE:], self._languages)
        blocks = _blocks(layout, {span: words for span, words in read.items() if not _is_grain(span, words, ink)})
        for box in sorted(layout.sideways, key=lambda box: box[3] - box[1], reverse=True)[:_MOST_SIDEWAYS]:
            if not _is_read(box, blocks) and (line := self._read_sideways(sheet.picture, box)):
                blocks = [*keep_words(blocks, lambda word, box=line.box: not has_middle_of(box, word.box)), [line]]
        return Reading(sheet, skew, sheet.page(blocks, "fast"), missed=_missed(layout.letters, blocks))

    def _read_sideways(self, picture: Image.Image, box: Box) -> TextLine | None:
        """The better of reading it upward and downward, if either is legible."""
        left, top, right, bottom = box
        margin = right - left
        box = (
            max(0, left - margin // 2),
            max(0, top - margin),
            min(picture.width, right + margin // 2),
            min(picture.height, bottom + margin),
        )
        lines: list[TextLine] = []
        for turn in (90, 270):
            piece = picture.crop(box).rotate(turn, expand=True)
            layout = analyse(ink_of(piece), 0)
            for line in chain(*_blocks(layout, read_mixed(piece, layout.spans, self._languages))):
                if confidence_of(line.words) > _LEGIBLE and len(line.text) > 3:
                    lines.append(TextLine([_put_back(word, box, turn) for word in line.words], turn))
        return max(lines, key=lambda line: confidence_of(line.words) * len(line.text), default=None)


def _blocks(layout: Layout, read: dict[Span, list[Word]]) -> list[Block]:
    def line(row: Row) -> TextLine:
        return TextLine([word for span in row for word in join_unspaced(read.get(span, []))])

    return [lines for block in layout.blocks if (lines := [each for each in map(line, block) if each.words])]


def _is_grain(span: Span, words: list[Word], ink: Ink) -> bool:
    """A few doubtful letters amid ink are the grain of a photograph. They must not join a line beside it."""
    if sum(len(word.text) for word in words) > 4 or confidence_of(words) > _PROMISING:
        return False
    top, height = int(span.top_at(span.left)), int(span.height)
    surroundings = ink[max(0, top - height) : top + 2 * height, max(0, span.left - height) : span.right + height]
    return bool(np.count_nonzero(surroundings) > 0.6 * surroundings.size)


def _missed(letters: Blobs, blocks: list[Block]) -> float:
    """The share of them that lie in no legible word."""
    boxes = [word.box for word in words_of(blocks) if word.confidence > 0.5]
    x, y = (letters.left + letters.right) // 2, (letters.top + letters.bottom) // 2
    left, top, right, bottom = np.array(boxes, np.intp).reshape(-1, 4).T[:, :, None]
    step = len(x) // 200 + 1  # A sample, since every letter meets every word.
    x, y = x[::step], y[::step]
    found = ((left <= x) & (x <= right) & (top <= y) & (y <= bottom)).any(axis=0)
    return int(np.count_nonzero(~found)) / max(100, len(found))


def _put_back(word: Word, piece: Box, turn: int) -> Word:
    """From a piece of the sheet that was cut out and turned, to the sheet."""
    (left, top, right, bottom), (x0, y0, x1, y1) = piece, word.box
    if turn == 90:
        return replace(word, box=(right - y1, top + x0, right - y0, top + x1))
    return replace(word, box=(left + y0, bottom - x1, left + y1, bottom - x0))


def _is_read(box: Box, blocks: list[Block]) -> bool:
    """Whether sure words stand there already: a column of figures is legible from the side too."""
    return any(
        has_middle_of(box, word.box) for word in words_of(blocks) if word.confidence > _LEGIBLE and len(word.text) > 2
    )
