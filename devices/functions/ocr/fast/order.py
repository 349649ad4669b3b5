"""Reading order. A sheet is cut at white bands and at gutters between columns of prose, again and again.

What no gutter parts stays one region. A table has too little prose for a gutter, and so is read row by row.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence

import numpy as np

from .blobs import Integers
from .phrases import Phrase, Reals

_PROSE = 6
"""Line heights from which a phrase is as wide as a line of prose."""
_FEWEST_LINES = 3
"""Of a column. Fewer may stand flush by chance."""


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
    """For each box its place around the gutter that has the most prose on both sides: above, left, right, in, below."""
    left, top, right, bottom = boxes
    middle, width, band = (top + bottom) / 2, right - left, _bands(boxes, 1.2 * height)
    prose = width > _PROSE * height
    # The last line of a paragraph is prose too, and so are the words of a line that was justified with wide gaps.
    under = (np.abs(middle[:, None] - middle[prose]) < 3.5 * height) & (left[:, None] > left[prose] - height)
    loose = (under & (right[:, None] < right[prose] + height)).any(axis=1)
    best, places = _FEWEST_LINES - 1, np.zeros(len(left), np.intp)
    for edge in sorted(set((left[prose] // 4 * 4).tolist())):
        flush = prose & (left >= edge) & (left < edge + 2 * height)
        crossing = (left < edge) & (right > edge - 0.6 * height)
        before, after = ~crossing & (left < edge), left >= edge
        if flush.sum() < _FEWEST_LINES or (before & prose).sum() <= best:
            continue
        # What crosses the gutter ends it, unless the columns flow around it as they do around a picture.
        level = np.abs(middle[crossing, None] - middle[prose]) < 3 * height
        ending = crossing.copy()
        ending[crossing] = ~((level & before[prose]).any(axis=1) & (level & after[prose]).any(axis=1))
        stretch = np.searchsorted(np.sort(middle[ending]), middle)
        beside = (stretch == np.bincount(stretch[flush]).argmax()) & ~ending
        beside &= (band >= band[flush & beside].min()) & (band <= band[flush & beside].max())
        sides = before & beside, after & beside
        lines = min((side & prose).sum() for side in sides)
        mostly_prose = all(width[side & loose].sum() > 0.75 * width[side].sum() for side in sides)
        if lines > best and mostly_prose and (flush & beside).sum() >= _FEWEST_LINES:
            best, places = lines, np.select([*sides, beside, middle < middle[beside].mean()], [1, 2, 3, 0], 4)
    return places
