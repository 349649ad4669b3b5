"""Groups connected components into line fragments: runs of text with no gap wider than a space.

Neighbouring letters of similar height are linked into chains. A baseline is fitted to the longest chain, which then
claims every component along that line up to a wide gap. This repeats with the longest chain that is left.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from ....formats.words.components import Components, IntArray, expand_ranges, union_find
from ....formats.words.page import Box
from .text_components import MIN_LETTER_HEIGHT

FloatArray = NDArray[np.float64]

_MAX_SPACE = 0.8
"""A wider gap, in line heights, ends a fragment, because it may be the gutter between two columns."""


@dataclass(frozen=True)
class Fragment:
    left: int
    right: int
    slope: float
    baseline: float
    """The y of the baseline, extended to x = 0."""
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


class FragmentFinder:
    def __init__(self, components: Components, letter_height: float, slope: float) -> None:
        """`letter_height` is that of a typical letter, and `slope` is that of a typical line."""
        components = components.select(np.maximum(components.width, components.height) > letter_height / 12)
        centres = (components.top + components.bottom - slope * (components.left + components.right)) / 2
        order = np.argsort(centres)
        self._components, self._centres, self._slope = components.select(order), centres[order], slope
        self._x, self._height = (self._components.left + self._components.right) / 2, self._components.height
        self._letters = np.flatnonzero(self._height >= max(MIN_LETTER_HEIGHT, 0.3 * letter_height))
        self._chains = _find_chains(self._components, self._letters)
        self._letter_height = letter_height
        self._unclaimed = np.ones(len(order), np.bool_)

    def fragments(self) -> Iterator[Fragment]:
        queue = sorted((self._rank(chain), index) for index, chain in enumerate(self._chains))
        while queue:
            rank, index = heappop(queue)
            chain = self._chains[index][self._unclaimed[self._chains[index]]]
            if not len(chain):
                continue
            new_rank = self._rank(chain)  # Other fragments may have claimed part of the chain.
            heappush(queue, (new_rank, index))  # Its own fragment may leave a part, so it returns to the queue.
            if new_rank <= rank and (fragment := self._grow(chain)):
                yield fragment

    def obvious_letters(self) -> Components:
        """Returns the letters of the chains that are clearly text, because they have a typical size and a baseline."""
        obvious = [self._letters[:0]]
        for chain in (chain for chain in self._chains if len(chain) >= 4):
            height = _quantile(self._height[chain], 0.5)
            in_line = np.abs(np.diff(self._components.bottom[chain])) < 0.12 * height
            if 0.7 * self._letter_height < height < 2 * self._letter_height and in_line.mean() > 0.6:
                obvious.append(chain)
        return self._components.select(np.concatenate(obvious))

    def vertical_lines(self) -> list[Box]:
        """Returns the boxes in which letters with few horizontal neighbours are stacked, as in a note up the margin."""
        loose = np.concatenate([self._letters[:0], *(chain for chain in self._chains if len(chain) < 4)])
        left, top, right, bottom, area = self._components
        transposed = Components(top, left, bottom, right, area)
        stacks = (self._components.select(chain) for chain in _find_chains(transposed, loose, shortest=4))
        return [(int(s.left.min()), int(s.top.min()), int(s.right.max()), int(s.bottom.max())) for s in stacks]

    def _rank(self, chain: IntArray) -> float:
        """Ranks a chain, with the lowest first. Large letters come late, because they may be strokes of a drawing."""
        large = len(chain) > 2 and _quantile(self._height[chain], 0.9) > 2.2 * self._letter_height
        return 1 / len(chain) - 3 if large else -len(chain)

    def _grow(self, chain: IntArray) -> Fragment | None:
        """Fits a baseline to the chain and claims the components along it, so that no other fragment can use them."""
        x, height, bottom = self._x, self._height, self._components.bottom
        slope = _fit_slope(x[chain], bottom[chain], height[chain], self._slope)
        bottoms = bottom[chain] - slope * x[chain]
        baseline = _quantile(bottoms, 0.4)
        on_line = np.abs(bottoms - baseline) < 0.8 * _quantile(height[chain], 0.5)
        chain, bottoms = chain[on_line], bottoms[on_line]
        ascent = baseline - _quantile(bottoms - height[chain], 0.1)
        line_height = max(1.25 * ascent, _quantile(height[chain], 0.9))

        seed = chain[len(chain) // 2]
        candidates = self._near_line(chain, slope, baseline, ascent, line_height)
        members = _contiguous(self._components, candidates, x.item(seed), line_height)
        self._unclaimed[seed] = self._unclaimed[members] = False
        if not len(members):
            return None
        body = members[height[members] > 0.08 * line_height]
        descents = bottom[body] - slope * x[body] - baseline
        ascents = height[body] - descents
        # A short chain may have had no ascender. Anything taller than an ascender is ink of another line.
        ascent = ascents.max(initial=ascent, where=ascents < (1.4 if len(chain) > 12 else 1.7) * ascent)
        descent = descents.max(initial=0, where=descents < 0.5 * line_height)
        left, right = int(self._components.left[members].min()), int(self._components.right[members].max())
        letters = np.count_nonzero(height[members] > 0.3 * line_height)
        return Fragment(left, right, slope, baseline, float(ascent), float(descent), int(letters))

    def _near_line(self, chain: IntArray, slope: float, baseline: float, ascent: float, line_height: float) -> IntArray:
        """Returns the components that could belong to a chain's line, however far to the left or right they are."""
        centres, reach = self._centres[chain], 1.5 * line_height
        first, end = np.searchsorted(self._centres, (centres.min() - reach, centres.max() + reach))
        near = slice(first, end)
        x, height, width = self._x[near], self._height[near], self._components.right[near] - self._components.left[near]
        above = baseline + slope * x - self._components.bottom[near] + height / 2
        # Accents are above the line and commas below it. A flat component there is part of a broken rule.
        tolerance = np.where(height > 0.1 * line_height, 0.28 * line_height, 0.08 * line_height)
        own = self._unclaimed[near] & (above > -tolerance) & (above < ascent + tolerance) & (height < 1.7 * line_height)
        # A letter that touches one of the next line belongs to both lines. A drop capital does not.
        shared = (np.abs(above - ascent / 2) < height / 2) & (height > 1.5 * line_height) & (height < 3 * line_height)
        shared &= (width < np.where(x > self._x[chain[0]], 3 * line_height, line_height)) & (len(chain) > 3)
        return first + np.flatnonzero(own | shared)


def _find_chains(components: Components, letters: IntArray, shortest: int = 1) -> list[IntArray]:
    """Links neighbouring letters of similar height. Returns each chain's component indexes, from left to right."""
    letters = letters[np.argsort(components.left[letters])]
    left, top, right, bottom, _ = components.select(letters)
    height = bottom - top
    # Neighbours are searched in bands that are 3 pixels high. A letter is in each band that its middle third crosses.
    entries, bands = expand_ranges((top + height // 3) // 3, (bottom - height // 3) // 3 + 1)
    entries = entries[np.argsort(bands, kind="stable")]
    firsts, seconds = np.concatenate([entries[:-1], entries[:-2]]), np.concatenate([entries[1:], entries[2:]])
    lower, higher = np.minimum(height[firsts], height[seconds]), np.maximum(height[firsts], height[seconds])
    overlap = np.minimum(bottom[firsts], bottom[seconds]) - np.maximum(top[firsts], top[seconds])
    gap = left[seconds] - right[firsts]
    linked = (firsts < seconds) & (gap < higher) & (higher < 2 * lower) & (overlap > 0.6 * lower)
    groups = union_find(len(letters), firsts[linked], seconds[linked])
    letters, lengths = letters[np.argsort(groups, kind="stable")], np.bincount(groups)
    ends = zip(lengths.tolist(), lengths.cumsum().tolist(), strict=True)
    return [letters[end - length : end] for length, end in ends if length >= shortest]


def _fit_slope(x: FloatArray, bottom: IntArray, height: IntArray, page_slope: float) -> float:
    """Returns a long chain's own slope, because lines fan out on a photographed page. Others get the page's slope."""
    half = len(x) // 2
    if half < 6 or x[-1] - x[0] < 10 * height[half]:
        return page_slope
    own = _quantile((bottom[-half:] - bottom[:half]) / np.maximum(1, x[-half:] - x[:half]), 0.5)
    return own if abs(own - page_slope) * (x[-1] - x[0]) > 2.5 else page_slope  # Less is a rounding error.


def _contiguous(components: Components, candidates: IntArray, start: float, line_height: float) -> IntArray:
    """Returns the candidates that are joined by narrow gaps to the one at x = `start`. Dot leaders join nothing."""
    candidates = candidates[np.argsort(components.left[candidates])]
    left, top, right, bottom, _ = components.select(candidates)
    solid = (bottom - top > 0.25 * line_height) | (right - left > 0.4 * line_height)
    gap_before = left - np.maximum.accumulate(np.where(solid, right, -np.inf))
    gap_after = np.minimum.accumulate(np.where(solid, left, np.inf)[::-1])[::-1] - right
    kept = (gap_before < 1.1 * line_height) | (gap_after < 0.6 * line_height)
    candidates, left, right = candidates[kept], left[kept], right[kept]
    if not len(candidates):
        return candidates
    groups = np.concatenate([[0], (left[1:] - np.maximum.accumulate(right)[:-1] > _MAX_SPACE * line_height).cumsum()])
    return candidates[groups == groups[max(0, int(np.searchsorted(left, start)) - 1)]]


def _quantile(values: FloatArray | IntArray, share: float) -> float:
    """Returns a quantile. `np.quantile` is slow for so few values."""
    return float(np.sort(values)[int(share * len(values))])
