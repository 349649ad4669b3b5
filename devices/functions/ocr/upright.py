"""Finds which way up a sheet is to be read, and reads it so."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from ...formats.words.ink import Ink, ink_of, is_negative
from .reading import Reader, Reading
from .sheet import Sheet

_SLIGHT_SKEW = 1.5
"""Degrees that the readers cope with, so that the picture need not be resampled."""
_MOST_SKEW = 20
_SAMPLE = 5000


def read_upright(sheet: Sheet, reader: Reader) -> Reading:
    """The first way up that convinces, or else the one that reads best. The picture tells only what to try first."""
    if is_negative(sheet.picture):
        sheet = Sheet(ImageOps.invert(sheet.picture), sheet.placement)
    best = None
    for turned, skew in _ways_up(sheet):
        reading = reader.read(turned, skew, may_give_up=True)
        if best is None or reading.is_convincing or reading.beats(best):
            best = reading
        if reading.is_convincing:
            break
    if best is None:
        return Reading(sheet, 0, sheet.page([], "none"))
    return reader.read(best.sheet, best.skew) if best.gave_up else best


def _ways_up(sheet: Sheet) -> Iterator[tuple[Sheet, float]]:
    """The sheet turned in each of four ways, the likelier first, with the skew that is left."""
    ink = ink_of(sheet.picture.reduce(max(1, max(sheet.picture.size) // 800)))
    if not ink.any():
        return
    (in_rows, skew), (in_columns, sideways_skew) = _alignment(ink), _alignment(np.rot90(ink))
    level, sideways = [(0, skew), (180, skew)], [(90, sideways_skew), (270, sideways_skew)]
    for turn, degrees in sideways + level if in_columns > 1.3 * in_rows else level + sideways:
        if abs(degrees) > _SLIGHT_SKEW:
            yield sheet.turned(turn).turned(degrees), 0
        else:
            yield sheet.turned(turn), degrees


def _alignment(ink: Ink) -> tuple[float, float]:
    """How clearly the ink lies in rows, and the degrees anticlockwise that would level them."""
    # Only the lower edges, so that a black border or a photograph counts for no more than a line.
    edges = np.flatnonzero(ink[:-1] > ink[1:])
    if len(edges) < 100:
        return 0, 0
    y, x = np.divmod(np.random.default_rng(0).choice(edges, _SAMPLE), ink.shape[1])

    def sharpest(candidates: NDArray[np.float64]) -> tuple[float, float]:
        heights = (y - np.tan(np.radians(candidates))[:, None] * x + ink.shape[1]).astype(np.intp)
        profiles = (np.bincount(each) for each in heights)
        scores = [float(np.square(profile[2:] - profile[:-2]).sum()) for profile in profiles]
        return max(scores), float(candidates[np.argmax(scores)])

    _, roughly = sharpest(np.arange(-_MOST_SKEW, _MOST_SKEW + 0.1, 0.5))
    return sharpest(roughly + np.linspace(-0.3, 0.3, 7))
