"""Finds the connected components of a binary image, from its horizontal runs of ink."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .binarisation import InkMask

IntArray = NDArray[np.intp]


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
