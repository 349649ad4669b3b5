"""Finds the connected components of a binary image, from its horizontal runs of ink."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .binarisation import InkMask

IntArray = NDArray[np.intp]

MIN_LETTER_HEIGHT = 5
"""In pixels."""


class Components(NamedTuple):
    """The bounding boxes of many components, stored as one array for each side."""

    left: IntArray
    top: IntArray
    right: IntArray
    bottom: IntArray
    area: IntArray
    """The number of ink pixels in each component."""

    @property
    def width(self) -> IntArray:
        return self.right - self.left

    @property
    def height(self) -> IntArray:
        return self.bottom - self.top

    def select(self, which: NDArray[np.bool_] | IntArray) -> Self:
        return type(self)(*(side[which] for side in self))

    def merged(self, groups: IntArray) -> Self:
        """Merges the components that have the same number in `groups` into one."""
        count = groups.max(initial=-1) + 1

        def extreme(pick: np.ufunc, side: IntArray) -> IntArray:
            result = np.empty(count, np.intp)
            result[groups] = side
            pick.at(result, groups, side)
            return result

        left, top, right, bottom = map(extreme, (np.minimum, np.minimum, np.maximum, np.maximum), self[:4])
        return type(self)(left, top, right, bottom, np.bincount(groups, self.area).astype(np.intp))


def connected_components(ink: InkMask) -> Components:
    """Returns the 8-connected components of the ink."""
    runs = find_runs(ink)
    return runs.merged(label_runs(runs))


def find_text_components(ink: InkMask) -> tuple[Components, float]:
    """Returns the components that may be text, and the height of a typical letter in pixels."""
    runs = find_runs(ink)
    labels = label_runs(runs)
    components = runs.merged(labels)
    letter_height = _typical_height(components)
    width, height = components.width, components.height
    sparse = components.area < 0.15 * width * height
    long = (width > 8 * letter_height) & (width > 3 * height) | (height > 4 * letter_height) & (height > 12 * width)
    frames = long | sparse & (width + height > 8 * letter_height) | (width + height > 30 * letter_height)
    in_frames = np.flatnonzero(frames[labels])
    by_frame = in_frames[np.argsort(labels[in_frames], kind="stable")]
    touching = _letters_touching_rules(runs.select(in_frames), ink, letter_height)
    parts = components.select(~frames), touching, _white_letters(runs.select(by_frame), letter_height)
    return Components(*map(np.concatenate, zip(*parts, strict=True))), letter_height


def union_find(count: int, firsts: IntArray, seconds: IntArray) -> IntArray:
    """Returns a group number for each of `count` items, given that `firsts[i]` is connected to `seconds[i]`."""
    roots = np.arange(count)  # Each round joins all pairs at once, so that the loops run in numpy.
    while len(firsts):
        roots[np.maximum(firsts, seconds)] = np.minimum(firsts, seconds)
        while not np.array_equal(roots, grandparents := roots[roots]):
            roots = grandparents
        firsts, seconds = roots[firsts], roots[seconds]
        apart = firsts != seconds
        firsts, seconds = firsts[apart], seconds[apart]
    return (np.cumsum(roots == np.arange(count)) - 1)[roots]


def expand_ranges(starts: IntArray, ends: IntArray) -> tuple[IntArray, IntArray]:
    """Returns two arrays: for every number in every range, the index of its range and the number itself."""
    lengths = np.maximum(0, ends - starts)
    indices = np.repeat(np.arange(len(starts)), lengths)
    return indices, np.arange(len(indices)) + (starts - lengths.cumsum() + lengths)[indices]


def find_runs(ink: InkMask) -> Components:
    """Returns each unbroken run of ink in a row of pixels, ordered by row and then by column."""
    top, edges = np.divmod(np.flatnonzero(np.diff(ink, axis=1, prepend=False, append=False)), ink.shape[1] + 1)
    left, right = edges[::2], edges[1::2]
    return Components(left, top[::2], right, top[::2] + 1, right - left)


def label_runs(runs: Components) -> IntArray:
    """Returns the number of the component that each run belongs to. Runs connect if they touch in adjacent rows."""
    pitch = runs.right.max(initial=0) + 2
    starts, ends = runs.top * pitch + runs.left, runs.top * pitch + runs.right
    below = np.searchsorted(ends, starts + pitch), np.searchsorted(starts, ends + pitch, side="right")
    return union_find(len(starts), *expand_ranges(*below))


def _typical_height(components: Components) -> float:
    """Returns the median height, weighted by height up to a limit, because specks often outnumber letters."""
    height = components.height
    heights = np.sort(
        height[(height >= MIN_LETTER_HEIGHT) & (components.width < 8 * height) & (height < 8 * components.width)]
    )
    weights = np.minimum(heights, 40).cumsum()
    return float(heights[np.searchsorted(weights, weights[-1] / 2)]) if len(heights) else 20


def _letters_touching_rules(frames: Components, ink: InkMask, letter_height: float) -> Components:
    """Recovers the letters that touch a rule, by removing the long runs and then the vertical rules."""
    runs = frames.select(frames.area < 1.5 * letter_height)
    rest = runs.merged(label_runs(runs))
    height = rest.height
    letters = rest.select(
        (height < 2.2 * letter_height) & (height > 0.6 * letter_height) & (rest.area > 0.25 * letter_height * height)
    )
    return letters.select(~_is_background_edge(letters, ink, int(0.2 * letter_height) + 1))


def _is_background_edge(pieces: Components, ink: InkMask, reach: int) -> NDArray[np.bool_]:
    """Finds the dark pieces between a white letter and the edge of its background, which would be read as strokes."""
    y = np.array([pieces.top - reach, pieces.bottom + reach]).clip(0, len(ink) - 1)
    x = np.array([pieces.left - reach, (pieces.left + pieces.right) // 2, pieces.right + reach])
    above, below = ink[y[:, None], x.clip(0, ink.shape[1] - 1)]
    before, here, after = above & below
    return here & (before != after)


def _white_letters(frames: Components, letter_height: float) -> Components:
    """Returns the white letters on dark backgrounds. `frames` holds runs, grouped by their component."""
    left, right = frames.right[:-1], frames.left[1:]
    gaps = Components(left, frames.top[:-1], right, frames.bottom[:-1], right - left)
    gaps = gaps.select((frames.top[:-1] == frames.top[1:]) & (gaps.area > 0))
    gaps = gaps.select(np.lexsort((gaps.left, gaps.top)))
    holes = gaps.merged(label_runs(gaps))
    width, height = holes.width, holes.height
    cell = (holes.area > 0.8 * width * height) & (width > 0.6 * letter_height)
    return holes.select(~cell & (width < 4 * height + letter_height) & (height < 10 * letter_height))
