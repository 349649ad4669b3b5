"""Finds the reading order by a recursive XY cut, at horizontal white bands and at gutters between columns of prose.

An area without a gutter stays one region. A table has too little prose to count as columns, so it is read row by row.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence

import numpy as np

from ....formats.words.components import IntArray
from .fragments import FloatArray, Fragment

_MIN_PROSE_WIDTH = 6
"""A fragment that is wider than this many line heights counts as a line of prose."""
_MIN_COLUMN_LINES = 3
"""Fewer lines than this may be left-aligned by chance."""
_ABOVE, _LEFT, _RIGHT, _WITHIN, _BELOW = range(5)
"""The positions of a box relative to a gutter, in reading order."""


def split_regions(fragments: Sequence[Fragment], slope: float) -> Iterator[list[Fragment]]:
    """Yields the fragments of each region, with the regions in reading order."""
    boxes = np.array([_deskewed_box(fragment, slope) for fragment in fragments]).T
    heights = np.array([fragment.height for fragment in fragments])
    pending = [np.arange(len(fragments))] if fragments else []
    while pending:
        region = pending.pop()
        height = float(np.sort(heights[region])[len(region) // 2])
        parts = _split_bands(boxes[:, region], 3.5 * height)
        if not parts.any():
            parts = _split_columns(boxes[:, region], height)
        if len(positions := sorted(set(parts.tolist()), reverse=True)) > 1:
            pending += [region[parts == position] for position in positions]
        else:
            yield [fragments[index] for index in region.tolist()]


def _deskewed_box(fragment: Fragment, slope: float) -> tuple[float, float, float, float]:
    """Returns the fragment's box, down to its baseline, as it would be on a page without skew."""
    y = fragment.baseline_at(fragment.middle)
    baseline, shift = y - slope * fragment.middle, slope * y
    return fragment.left + shift, baseline - fragment.ascent, fragment.right + shift, baseline


def _split_bands(boxes: FloatArray, gap: float) -> IntArray:
    """Returns for each box the number of white bands above it that are higher than `gap`."""
    tops, bottoms = np.sort(boxes[1]), np.sort(boxes[3])
    return np.searchsorted(tops[1:][tops[1:] - bottoms[:-1] > gap], boxes[1], side="right")


def _split_columns(boxes: FloatArray, height: float) -> IntArray:
    """Returns each box's position relative to the gutter with the most prose on both sides, or zeros if none."""
    region = _Region(boxes, height)
    most_lines, positions = _MIN_COLUMN_LINES - 1, np.zeros(boxes.shape[1], np.intp)
    for edge in region.left_edges():
        if gutter := region.gutter_at(edge, more_lines_than=most_lines):
            most_lines, positions = gutter
    return positions


class _Region:
    """The boxes in which a gutter is searched. The array attributes have one entry for each box."""

    def __init__(self, boxes: FloatArray, line_height: float) -> None:
        left, top, right, bottom = boxes
        self._left, self._right, self._width, self._middle = left, right, right - left, (top + bottom) / 2
        self._line_height = line_height
        self._band = _split_bands(boxes, 1.2 * line_height)
        self._prose = prose = self._width > _MIN_PROSE_WIDTH * line_height
        # Narrow boxes can be prose too: a paragraph's last line, or the words of a widely justified line.
        near = np.abs(self._middle[:, None] - self._middle[prose]) < 3.5 * line_height
        within = (left[:, None] > left[prose] - line_height) & (right[:, None] < right[prose] + line_height)
        self._among_prose = (near & within).any(axis=1)

    def left_edges(self) -> list[float]:
        """Returns the left edges of the lines of prose, rounded down to four pixels."""
        return sorted(set((self._left[self._prose] // 4 * 4).tolist()))

    def gutter_at(self, edge: float, more_lines_than: int) -> tuple[int, IntArray] | None:
        """If a column starts at `edge`, returns the lines of prose on the shorter side and each box's position."""
        prose, middle, width, band = self._prose, self._middle, self._width, self._band
        after = self._left >= edge
        crossing = ~after & (self._right > edge - 0.6 * self._line_height)
        before = ~after & ~crossing
        aligned = prose & after & (self._left < edge + 2 * self._line_height)
        if aligned.sum() < _MIN_COLUMN_LINES or (before & prose).sum() <= more_lines_than:
            return None
        # A box that crosses the gutter interrupts it, unless the columns flow around it as around a picture.
        nearby = np.abs(middle[crossing, None] - middle[prose]) < 3 * self._line_height
        interrupting = crossing.copy()
        interrupting[crossing] = ~((nearby & before[prose]).any(axis=1) & (nearby & after[prose]).any(axis=1))
        # Of the sections between the interruptions, take the one with the most lines that start at the edge.
        section = np.searchsorted(np.sort(middle[interrupting]), middle)
        beside = (section == np.bincount(section[aligned]).argmax()) & ~interrupting
        beside &= (band >= band[aligned & beside].min()) & (band <= band[aligned & beside].max())
        sides = before & beside, after & beside
        lines = min(int((side & prose).sum()) for side in sides)
        is_prose = all(width[side & self._among_prose].sum() > 0.75 * width[side].sum() for side in sides)
        if lines <= more_lines_than or not is_prose or (aligned & beside).sum() < _MIN_COLUMN_LINES:
            return None
        above = middle < middle[beside].mean()
        return lines, np.select([*sides, beside, above], [_LEFT, _RIGHT, _WITHIN, _ABOVE], _BELOW)
