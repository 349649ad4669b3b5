"""Finds the text lines of a binary page image, and puts them in reading order."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np

from ....formats.words.binarisation import InkMask
from ....formats.words.components import Components
from ....formats.words.page import Box
from .fragments import Fragment, FragmentFinder
from .reading_order import split_regions
from .text_components import find_text_components

_MAX_GAP = 1.3
"""A wider gap, in line heights, starts a new segment. It would make the network overlook the narrow spaces."""


@dataclass(frozen=True)
class Segment:
    """A piece of a text line that the network recognises as a whole, such as a line of prose or a table cell."""

    left: int
    right: int
    top: float
    """The y of the top edge, extended to x = 0."""
    height: float
    slope: float

    def top_at(self, x: float) -> float:
        return self.top + self.slope * x

    def bottom_at(self, x: float) -> float:
        return self.top_at(x) + self.height


Row = list[Segment]
"""The segments of one text line, from left to right."""


@dataclass(frozen=True)
class Layout:
    blocks: list[list[Row]]
    vertical_lines: list[Box]
    """The boxes that may hold a line which runs up or down the page."""
    letters: Components
    """The components that are obviously letters. They show whether the result has missed any text."""

    @property
    def segments(self) -> list[Segment]:
        return [segment for block in self.blocks for row in block for segment in row]


def analyse_layout(ink: InkMask, skew: float) -> Layout:
    slope = math.tan(math.radians(skew))
    components, letter_height = find_text_components(ink)
    finder = FragmentFinder(components, letter_height, slope)
    fragments = [fragment for fragment in finder.fragments() if _looks_like_text(fragment, ink, letter_height)]
    blocks = [block for region in split_regions(fragments, slope) for block in _split_blocks(_group_rows(region))]
    return Layout(blocks, finder.vertical_lines(), finder.obvious_letters())


def _looks_like_text(fragment: Fragment, ink: InkMask, letter_height: float) -> bool:
    """Returns whether there is a plain background above or below a fragment. Noise in a photograph has none."""
    if fragment.letters < 4 and fragment.ascent < 0.6 * letter_height:
        return False
    margin = int(fragment.height)
    x = np.arange(max(0, fragment.left - margin), min(ink.shape[1], fragment.right + margin), 2)
    offsets = np.array([[-fragment.ascent - 2], [fragment.descent + 1]])
    y = (fragment.baseline + fragment.slope * x + offsets).astype(np.intp).clip(0, len(ink) - 1)
    # This is 0 if one of the two pixel rows is all paper or all ink, and 0.5 if both are half ink.
    impurity = 0.5 - np.abs(ink[y, x].mean(axis=1) - 0.5).max()
    return bool(impurity < (0.25 if 0.7 * letter_height < fragment.ascent < 2 * letter_height else 0.1))


def _group_rows(region: list[Fragment]) -> list[Row]:
    """Groups fragments into rows. They come longest first, and each joins the first row whose baseline it shares."""
    lines: list[list[Fragment]] = []
    typical = median(fragment.ascent for fragment in region if fragment.letters >= min(8, region[0].letters))
    for fragment in region:
        if line := next((line for line in lines if _is_on_line(fragment, line[0])), None):
            line.append(fragment)
        else:
            # A word such as "was" that is alone on its line needs room above it, or it is read as capitals.
            small = fragment.letters < 10 and 0.55 < fragment.ascent / typical < 0.8
            lines.append([replace(fragment, ascent=typical) if small else fragment])
    left = min(fragment.left for fragment in region)
    return sorted(map(_make_row, lines), key=lambda row: row[0].top_at(left) - 0.1 * row[0].height)


def _is_on_line(fragment: Fragment, first: Fragment) -> bool:
    drop = fragment.baseline_at(fragment.middle) - first.baseline_at(fragment.middle)
    if drop - fragment.ascent < -1.5 * first.ascent or drop + fragment.descent > 0.5 * first.ascent:
        return False
    is_adjacent = first.left - first.height < fragment.right and fragment.left < first.right + first.height
    if fragment.letters < 4 and is_adjacent:
        return drop > -0.8 * first.ascent  # A superscript, or the rest of a broken letter.
    return abs(drop) < 0.4 * first.ascent and fragment.ascent > 0.55 * first.ascent


def _make_row(fragments: list[Fragment]) -> Row:
    """Merges nearby fragments into segments. All get the same height, so that lower case is not read as capitals."""
    slope, baseline = fragments[0].slope, fragments[0].baseline
    baselines = [(each.baseline_at(each.middle) - slope * each.middle, each) for each in fragments]
    top = min(y - each.ascent for y, each in baselines)
    # The models expect room for descenders, even in a line that has none.
    bottom = max(baseline + 0.25 * (baseline - top), *(y + each.descent for y, each in baselines))
    row: Row = []
    for left, right in sorted((each.left, each.right) for each in fragments):
        if row and left - row[-1].right < _MAX_GAP * (bottom - top):
            left, right = row[-1].left, max(right, row.pop().right)
        row.append(Segment(left, right, top, bottom - top, slope))
    return row


def _split_blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Splits the rows into blocks wherever the line spacing is larger than usual."""
    first_segments = (row[0] for row in rows)
    spacings = [below.bottom_at(below.left) - above.bottom_at(below.left) for above, below in pairwise(first_segments)]
    typical = median(spacings or [0])
    breaks = [index for index, each in enumerate(spacings, 1) if each > min(1.3 * typical, 3 * rows[index][0].height)]
    return (rows[start:end] for start, end in pairwise([0, *breaks, len(rows)]))
