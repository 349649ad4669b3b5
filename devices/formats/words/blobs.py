"""The connected pieces of ink on a sheet, freed from rules, frames and dark backgrounds."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .ink import Ink

Integers = NDArray[np.intp]

SMALLEST_LETTER = 5
"""Pixels."""


class Blobs(NamedTuple):
    """Boxes, as one array for each side."""

    left: Integers
    top: Integers
    right: Integers
    bottom: Integers
    area: Integers
    """Of the ink."""

    @property
    def width(self) -> Integers:
        return self.right - self.left

    @property
    def height(self) -> Integers:
        return self.bottom - self.top

    def select(self, which: NDArray[np.bool_] | Integers) -> Self:
        return type(self)(*(side[which] for side in self))

    def united(self, groups: Integers) -> Self:
        """A blob for each group."""
        count = groups.max(initial=-1) + 1

        def extreme(pick: np.ufunc, side: Integers) -> Integers:
            result = np.empty(count, np.intp)
            result[groups] = side
            pick.at(result, groups, side)
            return result

        left, top, right, bottom = map(extreme, (np.minimum, np.minimum, np.maximum, np.maximum), self[:4])
        return type(self)(left, top, right, bottom, np.bincount(groups, self.area).astype(np.intp))


def all_blobs(ink: Ink) -> Blobs:
    """Every connected piece, whatever it is."""
    runs = _runs(ink)
    return runs.united(_blob_numbers(runs))


def find_blobs(ink: Ink) -> tuple[Blobs, float]:
    """The blobs that may be type, and the height of a usual letter."""
    runs = _runs(ink)
    owners = _blob_numbers(runs)
    blobs = runs.united(owners)
    size = _usual_height(blobs)
    width, height = blobs.width, blobs.height
    sparse = blobs.area < 0.15 * width * height
    long = (width > 8 * size) & (width > 3 * height) | (height > 4 * size) & (height > 12 * width)
    frames = long | sparse & (width + height > 8 * size) | (width + height > 30 * size)
    in_frames = np.flatnonzero(frames[owners])
    by_frame = in_frames[np.argsort(owners[in_frames], kind="stable")]
    touching = _letters_touching(runs.select(in_frames), ink, size)
    parts = blobs.select(~frames), touching, _white_letters(runs.select(by_frame), size)
    return Blobs(*map(np.concatenate, zip(*parts, strict=True))), size


def connect(count: int, these: Integers, those: Integers) -> Integers:
    """For each of `count` things the number of its group, where `these[i]` belongs with `those[i]`."""
    roots = np.arange(count)  # Union-find, for all pairs at once. scipy has it, but takes long to import.
    while len(these):
        roots[np.maximum(these, those)] = np.minimum(these, those)
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
        these, those = roots[these], roots[those]
        apart = these != those
        these, those = these[apart], those[apart]
    return (np.cumsum(roots == np.arange(count)) - 1)[roots]


def ranges(starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """Every number of every range, each with the index of its range first."""
    lengths = np.maximum(0, ends - starts)
    indices = np.repeat(np.arange(len(starts)), lengths)
    return indices, np.arange(len(indices)) + (starts - lengths.cumsum() + lengths)[indices]


def _runs(ink: Ink) -> Blobs:
    """Each unbroken stretch of ink in a row of pixels, from the top left."""
    top, edges = np.divmod(np.flatnonzero(np.diff(ink, axis=1, prepend=False, append=False)), ink.shape[1] + 1)
    left, right = edges[::2], edges[1::2]
    return Blobs(left, top[::2], right, top[::2] + 1, right - left)


def _blob_numbers(runs: Blobs) -> Integers:
    """For each run the number of its blob."""
    pitch = runs.right.max(initial=0) + 2
    starts, ends = runs.top * pitch + runs.left, runs.top * pitch + runs.right
    below = np.searchsorted(ends, starts + pitch), np.searchsorted(starts, ends + pitch, side="right")
    return connect(len(starts), *ranges(*below))


def _usual_height(blobs: Blobs) -> float:
    """Larger blobs count for more, up to a point, since specks outnumber letters on many a page."""
    height = blobs.height
    heights = np.sort(height[(height >= SMALLEST_LETTER) & (blobs.width < 8 * height) & (height < 8 * blobs.width)])
    weights = np.minimum(heights, 40).cumsum()
    return float(heights[np.searchsorted(weights, weights[-1] / 2)]) if len(heights) else 20


def _letters_touching(frames: Blobs, ink: Ink, size: float) -> Blobs:
    """The letters that touch a rule: what is left when the long runs are gone, but for the upright rules."""
    runs = frames.select(frames.area < 1.5 * size)
    rest = runs.united(_blob_numbers(runs))
    height = rest.height
    letters = rest.select((height < 2.2 * size) & (height > 0.6 * size) & (rest.area > 0.25 * size * height))
    return letters.select(~_ends_a_background(letters, ink, int(0.2 * size) + 1))


def _ends_a_background(pieces: Blobs, ink: Ink, reach: int) -> NDArray[np.bool_]:
    """Whether each is the dark between a white letter and its background's edge, which would be read as a stroke."""
    y = np.array([pieces.top - reach, pieces.bottom + reach]).clip(0, len(ink) - 1)
    x = np.array([pieces.left - reach, (pieces.left + pieces.right) // 2, pieces.right + reach])
    above, below = ink[y[:, None], x.clip(0, ink.shape[1] - 1)]
    before, here, after = above & below
    return here & (before != after)


def _white_letters(frames: Blobs, size: float) -> Blobs:
    """The white letters on dark backgrounds. `frames` are runs, those of one blob together."""
    left, right = frames.right[:-1], frames.left[1:]
    gaps = Blobs(left, frames.top[:-1], right, frames.bottom[:-1], right - left)
    gaps = gaps.select((frames.top[:-1] == frames.top[1:]) & (gaps.area > 0))
    gaps = gaps.select(np.lexsort((gaps.left, gaps.top)))
    holes = gaps.united(_blob_numbers(gaps))
    width, height = holes.width, holes.height
    cell = (holes.area > 0.8 * width * height) & (width > 0.6 * size)
    return holes.select(~cell & (width < 4 * height + size) & (height < 10 * size))
