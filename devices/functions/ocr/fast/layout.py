"""Where a sheet's lines are, in reading order: from ink to blobs, to phrases, to regions, to rows."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from ....formats.words.blobs import Blobs, find_blobs
from ....formats.words.ink import Ink
from ....formats.words.page import Box
from .order import regions
from .phrases import Phrase, PhraseFinder

_WIDEST_GAP = 1.3
"""In line heights. Across a wider one the network would overlook the narrow spaces."""


@dataclass(frozen=True)
class Span:
    """What the network reads in one go: a line of prose, or a cell of a table."""

    left: int
    right: int
    top: float
    """Its y where x is 0."""
    height: float
    slope: float

    def top_at(self, x: float) -> float:
        return self.top + self.slope * x

    def bottom_at(self, x: float) -> float:
        return self.top_at(x) + self.height


Row = list[Span]


@dataclass(frozen=True)
class Layout:
    blocks: list[list[Row]]
    sideways: list[Box]
    """Where a line may run up or down."""
    letters: Blobs
    """Those that a reading must not miss."""

    @property
    def spans(self) -> list[Span]:
        return [span for block in self.blocks for row in block for span in row]


def analyse(ink: Ink, skew: float) -> Layout:
    slope = math.tan(math.radians(skew))
    blobs, size = find_blobs(ink)
    finder = PhraseFinder(blobs, size, slope)
    phrases = [phrase for phrase in finder.phrases() if _looks_like_type(phrase, ink, size)]
    blocks = [block for region in regions(phrases, slope) for block in _blocks(_rows(region))]
    return Layout(blocks, finder.sideways(), finder.sure_letters())


def _looks_like_type(phrase: Phrase, ink: Ink, size: float) -> bool:
    """Type has a plain background above or below it, where the grain of a photograph has more grain."""
    if phrase.letters < 4 and phrase.ascent < 0.6 * size:
        return False
    x = np.arange(max(0, phrase.left - int(phrase.height)), min(ink.shape[1], phrase.right + int(phrase.height)), 2)
    offsets = np.array([[-phrase.ascent - 2], [phrase.descent + 1]])
    y = (phrase.baseline + phrase.slope * x + offsets).astype(np.intp).clip(0, len(ink) - 1)
    # 0 if one of the two rows is all paper or all ink, and 0.5 if both are half and half.
    impurity = 0.5 - np.abs(ink[y, x].mean(axis=1) - 0.5).max()
    return bool(impurity < (0.25 if 0.7 * size < phrase.ascent < 2 * size else 0.1))


def _rows(region: list[Phrase]) -> list[Row]:
    """Each phrase joins an earlier one on whose line it stands. The surest were found first."""
    lines: list[list[Phrase]] = []
    usual = median(phrase.ascent for phrase in region if phrase.letters >= min(8, region[0].letters))
    for phrase in region:
        if line := next((line for line in lines if _on_line(phrase, line[0])), None):
            line.append(phrase)
        else:
            # A word such as "was", alone on its line, needs the headroom that would show its letters to be small.
            small = phrase.letters < 10 and 0.55 < phrase.ascent / usual < 0.8
            lines.append([replace(phrase, ascent=usual) if small else phrase])
    left = min(phrase.left for phrase in region)
    return sorted(map(_row, lines), key=lambda row: row[0].top_at(left) - 0.1 * row[0].height)


def _on_line(phrase: Phrase, leader: Phrase) -> bool:
    drop = phrase.baseline_at(phrase.middle) - leader.baseline_at(phrase.middle)
    if drop - phrase.ascent < -1.5 * leader.ascent or drop + phrase.descent > 0.5 * leader.ascent:
        return False
    if phrase.letters < 4 and leader.left - leader.height < phrase.right and phrase.left < leader.right + leader.height:
        return drop > -0.8 * leader.ascent  # A raised number, or the rest of a broken letter.
    return abs(drop) < 0.4 * leader.ascent and phrase.ascent > 0.55 * leader.ascent


def _row(phrases: list[Phrase]) -> Row:
    """All its spans are equally high, so that a cell of small letters is not taken for one of capitals."""
    slope, baseline = phrases[0].slope, phrases[0].baseline
    feet = [(each.baseline_at(each.middle) - slope * each.middle, each) for each in phrases]
    top = min(foot - each.ascent for foot, each in feet)
    # The models expect room for descenders, even in a line that has none.
    bottom = max(baseline + 0.25 * (baseline - top), *(foot + each.descent for foot, each in feet))
    row: Row = []
    for left, right in sorted((each.left, each.right) for each in phrases):
        if row and left - row[-1].right < _WIDEST_GAP * (bottom - top):
            left, right = row[-1].left, max(right, row.pop().right)
        row.append(Span(left, right, top, bottom - top, slope))
    return row


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Parts the rows where they stand further apart than most do."""
    firsts = (row[0] for row in rows)
    steps = [below.bottom_at(below.left) - above.bottom_at(below.left) for above, below in pairwise(firsts)]
    usual = median(steps or [0])
    breaks = [index for index, step in enumerate(steps, 1) if step > min(1.3 * usual, 3 * rows[index][0].height)]
    return (rows[start:end] for start, end in pairwise([0, *breaks, len(rows)]))
