"""Reading order. A sheet is cut at white bands and at gutters between columns of prose, again and again.

What no gutter parts stays one region. A table has too little prose for a gutter, and so is read row by row.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence

import numpy as np

from ....formats.words.blobs import Integers
from .phrases import Phrase, Reals

_PROSE = 6
"""Line heights from which a phrase is as wide as a line of prose."""
_FEWEST_LINES = 3
"""Of a column. Fewer may stand flush by chance."""
_ABOVE, _LEFT, _RIGHT, _WITHIN, _BELOW = range(5)
"""The places around a gutter, in reading order."""


def regions(phrases: Sequence[Phrase], slope: float) -> Iterator[list[Phrase]]:
    boxes = np.array([_levelled(phrase, slope) for phrase in phrases]).T
    heights = np.array([phrase.height for phrase in phrases])
    pending = [np.arange(len(phrases))] if phrases else []
    while pending:
        region = pending.pop()
        height = float(np.sort(heights[region])[len(region) // 2])
        parts = _bands(boxes[:, region], 3.5 * height)
        if not parts.any():
            parts = _columns(boxes[:, region], height)
        if len(places := sorted(set(parts.tolist()), reverse=True)) > 1:
            pending += [region[parts == place] for place in places]
        else:
            yield [phrases[index] for index in region.tolist()]


def _levelled(phrase: Phrase, slope: float) -> tuple[float, float, float, float]:
    """Its box, down to the baseline, as it would be on a sheet with no skew."""
    y = phrase.baseline_at(phrase.middle)
    baseline, shift = y - slope * phrase.middle, slope * y
    return phrase.left + shift, baseline - phrase.ascent, phrase.right + shift, baseline


def _bands(boxes: Reals, gap: float) -> Integers:
    """For each box, how many white bands of that height there are above it."""
    tops, bottoms = np.sort(boxes[1]), np.sort(boxes[3])
    return np.searchsorted(tops[1:][tops[1:] - bottoms[:-1] > gap], boxes[1], side="right")


def _columns(boxes: Reals, height: float) -> Integers:
    """For each box its place around the gutter that has the most prose on both sides. All 0 if there is none."""
    region = _Region(boxes, height)
    most, places = _FEWEST_LINES - 1, np.zeros(boxes.shape[1], np.intp)
    for edge in region.left_edges():
        if gutter := region.gutter_at(edge, more_lines_than=most):
            most, places = gutter
    return places


class _Region:
    """Its attributes are arrays, with an entry for each box."""

    def __init__(self, boxes: Reals, line_height: float) -> None:
        left, top, right, bottom = boxes
        self._left, self._right, self._width, self._middle = left, right, right - left, (top + bottom) / 2
        self._line_height = line_height
        self._band = _bands(boxes, 1.2 * line_height)
        self._prose = prose = self._width > _PROSE * line_height
        # A paragraph's last line is not wide, and neither are the words of a line that was justified with wide gaps.
        near = np.abs(self._middle[:, None] - self._middle[prose]) < 3.5 * line_height
        within = (left[:, None] > left[prose] - line_height) & (right[:, None] < right[prose] + line_height)
        self._among_prose = (near & within).any(axis=1)

    def left_edges(self) -> list[float]:
        """Of the lines of prose, to four pixels."""
        return sorted(set((self._left[self._prose] // 4 * 4).tolist()))

    def gutter_at(self, edge: float, more_lines_than: int) -> tuple[int, Integers] | None:
        """If a column starts there: the lines of prose on the gutter's shorter side, and each box's place."""
        prose, middle, width, band = self._prose, self._middle, self._width, self._band
        after = self._left >= edge
        crossing = ~after & (self._right > edge - 0.6 * self._line_height)
        before = ~after & ~crossing
        flush = prose & after & (self._left < edge + 2 * self._line_height)
        if flush.sum() < _FEWEST_LINES or (before & prose).sum() <= more_lines_than:
            return None
        # What crosses the gutter ends it, unless the columns flow around it as they do around a picture.
        level = np.abs(middle[crossing, None] - middle[prose]) < 3 * self._line_height
        ending = crossing.copy()
        ending[crossing] = ~((level & before[prose]).any(axis=1) & (level & after[prose]).any(axis=1))
        # Of the stretches between those ends, the gutter is the one with the most lines that start at the edge.
        stretch = np.searchsorted(np.sort(middle[ending]), middle)
        beside = (stretch == np.bincount(stretch[flush]).argmax()) & ~ending
        beside &= (band >= band[flush & beside].min()) & (band <= band[flush & beside].max())
        sides = before & beside, after & beside
        lines = min(int((side & prose).sum()) for side in sides)
        is_prose = all(width[side & self._among_prose].sum() > 0.75 * width[side].sum() for side in sides)
        if lines <= more_lines_than or not is_prose or (flush & beside).sum() < _FEWEST_LINES:
            return None
        above = middle < middle[beside].mean()
        return lines, np.select([*sides, beside, above], [_LEFT, _RIGHT, _WITHIN, _ABOVE], _BELOW)
