"""Gathers blobs into phrases: runs of type with no wider gap than a space.

Like letters that stand side by side make a chain. The longest chain shows where its line runs, and takes every blob
along that line up to a wide gap. Then comes the longest chain that is left.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from ....formats.words.blobs import SMALLEST_LETTER, Blobs, Integers, connect, ranges
from ....formats.words.page import Box

Reals = NDArray[np.float64]

_WIDEST_SPACE = 0.8
"""In line heights. A wider gap may be a gutter."""


@dataclass(frozen=True)
class Phrase:
    left: int
    right: int
    slope: float
    baseline: float
    """Its y where x is 0."""
    ascent: float
    descent: float
    letters: int

    @property
    def height(self) -> float:
        return self.ascent + self.descent

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def baseline_at(self, x: float) -> float:
        return self.baseline + self.slope * x


class PhraseFinder:
    def __init__(self, blobs: Blobs, size: float, slope: float) -> None:
        """`size` is the height of a usual letter, and `slope` that of a usual line."""
        blobs = blobs.select(np.maximum(blobs.width, blobs.height) > size / 12)
        levels = (blobs.top + blobs.bottom - slope * (blobs.left + blobs.right)) / 2
        order = np.argsort(levels)
        self._blobs, self._levels, self._slope = blobs.select(order), levels[order], slope
        self._x, self._height = (self._blobs.left + self._blobs.right) / 2, self._blobs.height
        self._letters = np.flatnonzero(self._height >= max(SMALLEST_LETTER, 0.3 * size))
        self._chains = _chains(self._blobs, self._letters)
        self._size = size
        self._free = np.ones(len(order), np.bool_)

    def phrases(self) -> Iterator[Phrase]:
        queue = sorted((self._rank(chain), index) for index, chain in enumerate(self._chains))
        while queue:
            rank, index = heappop(queue)
            chain = self._chains[index][self._free[self._chains[index]]]
            if not len(chain):
                continue
            new_rank = self._rank(chain)  # Other phrases may have taken some of it.
            heappush(queue, (new_rank, index))  # Its own may leave some.
            if new_rank <= rank and (phrase := self._grow(chain)):
                yield phrase

    def sure_letters(self) -> Blobs:
        """The letters of the chains that surely are type: of usual size, and with their feet in a line."""
        sure = [self._letters[:0]]
        for chain in (chain for chain in self._chains if len(chain) >= 4):
            height = _quantile(self._height[chain], 0.5)
            in_line = np.abs(np.diff(self._blobs.bottom[chain])) < 0.12 * height
            if 0.7 * self._size < height < 2 * self._size and in_line.mean() > 0.6:
                sure.append(chain)
        return self._blobs.select(np.concatenate(sure))

    def sideways(self) -> list[Box]:
        """Where letters that have few neighbours beside them stand one upon another, as in a note up the margin."""
        loose = np.concatenate([self._letters[:0], *(chain for chain in self._chains if len(chain) < 4)])
        left, top, right, bottom, area = self._blobs
        transposed = Blobs(top, left, bottom, right, area)
        stacks = (self._blobs.select(chain) for chain in _chains(transposed, loose, shortest=4))
        return [(int(s.left.min()), int(s.top.min()), int(s.right.max()), int(s.bottom.max())) for s in stacks]

    def _rank(self, chain: Integers) -> float:
        """The lowest goes first. Large letters wait for the words of usual size: they may be strokes of a drawing."""
        large = len(chain) > 2 and _quantile(self._height[chain], 0.9) > 2.2 * self._size
        return 1 / len(chain) - 3 if large else -len(chain)

    def _grow(self, chain: Integers) -> Phrase | None:
        """Fit a line to the chain, and take the blobs along it. They are then no longer free for other phrases."""
        x, height, bottom = self._x, self._height, self._blobs.bottom
        slope = _slope(x[chain], bottom[chain], height[chain], self._slope)
        feet = bottom[chain] - slope * x[chain]
        baseline = _quantile(feet, 0.4)
        on_line = np.abs(feet - baseline) < 0.8 * _quantile(height[chain], 0.5)
        chain, feet = chain[on_line], feet[on_line]
        ascent = baseline - _quantile(feet - height[chain], 0.1)
        tall = max(1.25 * ascent, _quantile(height[chain], 0.9))

        seed = chain[len(chain) // 2]
        members = _unbroken(self._blobs, self._along(chain, slope, baseline, ascent, tall), x.item(seed), tall)
        self._free[seed] = self._free[members] = False
        if not len(members):
            return None
        body = members[height[members] > 0.08 * tall]
        drops = bottom[body] - slope * x[body] - baseline
        rises = height[body] - drops
        # A short chain may have had no ascender. What stands out further than one is ink of another line.
        ascent = rises.max(initial=ascent, where=rises < (1.4 if len(chain) > 12 else 1.7) * ascent)
        descent = drops.max(initial=0, where=drops < 0.5 * tall)
        left, right = int(self._blobs.left[members].min()), int(self._blobs.right[members].max())
        letters = np.count_nonzero(height[members] > 0.3 * tall)
        return Phrase(left, right, slope, baseline, float(ascent), float(descent), int(letters))

    def _along(self, chain: Integers, slope: float, baseline: float, ascent: float, tall: float) -> Integers:
        """The blobs that could belong to a chain's line, however far to the left or right."""
        levels = self._levels[chain]
        first, end = np.searchsorted(self._levels, (levels.min() - 1.5 * tall, levels.max() + 1.5 * tall))
        near = slice(first, end)
        x, height, width = self._x[near], self._height[near], self._blobs.right[near] - self._blobs.left[near]
        above = baseline + slope * x - self._blobs.bottom[near] + height / 2
        # Accents hover and commas hang. What is flat and lies outside is a piece of a broken rule.
        leeway = np.where(height > 0.1 * tall, 0.28 * tall, 0.08 * tall)
        own = self._free[near] & (above > -leeway) & (above < ascent + leeway) & (height < 1.7 * tall)
        # A letter that has grown together with one of the next line belongs to both. A drop capital does not.
        shared = (np.abs(above - ascent / 2) < height / 2) & (height > 1.5 * tall) & (height < 3 * tall)
        shared &= (width < np.where(x > self._x[chain[0]], 3 * tall, tall)) & (len(chain) > 3)
        return first + np.flatnonzero(own | shared)


def _chains(blobs: Blobs, letters: Integers, shortest: int = 1) -> list[Integers]:
    """Each from left to right."""
    letters = letters[np.argsort(blobs.left[letters])]
    left, top, right, bottom, _ = blobs.select(letters)
    height = bottom - top
    # Neighbours are found in thin horizontal lanes, each of which holds the letters whose middle part it crosses.
    entries, lanes = ranges((top + height // 3) // 3, (bottom - height // 3) // 3 + 1)
    entries = entries[np.argsort(lanes, kind="stable")]
    these, those = np.concatenate([entries[:-1], entries[:-2]]), np.concatenate([entries[1:], entries[2:]])
    lower, higher = np.minimum(height[these], height[those]), np.maximum(height[these], height[those])
    overlap = np.minimum(bottom[these], bottom[those]) - np.maximum(top[these], top[those])
    linked = (these < those) & (left[those] - right[these] < higher) & (higher < 2 * lower) & (overlap > 0.6 * lower)
    groups = connect(len(letters), these[linked], those[linked])
    letters, lengths = letters[np.argsort(groups, kind="stable")], np.bincount(groups)
    ends = zip(lengths.tolist(), lengths.cumsum().tolist(), strict=True)
    return [letters[end - length : end] for length, end in ends if length >= shortest]


def _slope(x: Reals, bottom: Integers, height: Integers, usual: float) -> float:
    """Lines fan out on a photographed page. A long chain has enough feet to tell its own slope."""
    half = len(x) // 2
    if half < 6 or x[-1] - x[0] < 10 * height[half]:
        return usual
    own = _quantile((bottom[-half:] - bottom[:half]) / np.maximum(1, x[-half:] - x[:half]), 0.5)
    return own if abs(own - usual) * (x[-1] - x[0]) > 2.5 else usual  # Less is the rounding to pixels.


def _unbroken(blobs: Blobs, candidates: Integers, start: float, tall: float) -> Integers:
    """The candidates that narrow gaps join to the one at `start`. A row of dots joins nothing."""
    candidates = candidates[np.argsort(blobs.left[candidates])]
    left, top, right, bottom, _ = blobs.select(candidates)
    solid = (bottom - top > 0.25 * tall) | (right - left > 0.4 * tall)
    since = left - np.maximum.accumulate(np.where(solid, right, -np.inf))
    until = np.minimum.accumulate(np.where(solid, left, np.inf)[::-1])[::-1] - right
    kept = (since < 1.1 * tall) | (until < 0.6 * tall)
    candidates, left, right = candidates[kept], left[kept], right[kept]
    if not len(candidates):
        return candidates
    stretches = np.concatenate([[0], (left[1:] - np.maximum.accumulate(right)[:-1] > _WIDEST_SPACE * tall).cumsum()])
    return candidates[stretches == stretches[max(0, int(np.searchsorted(left, start)) - 1)]]


def _quantile(values: Reals | Integers, share: float) -> float:
    """numpy's own is slow on so few values."""
    return float(np.sort(values)[int(share * len(values))])
