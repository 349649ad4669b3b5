"""Cuts a span out of a sheet as the network wants it: level, of one height, black at -1 and white at 1."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ....formats.words.page import Box
from .layout import Span
from .network import Floats
from .traineddata import STEP

_MARGIN, _SIDE = 0.16, 0.12
"""In line heights: the paper above and below, and at each end."""
_WIDEST_GAP = 0.6
"""In strip heights."""


@dataclass(frozen=True)
class Strip:
    span: Span
    pixels: Floats
    inked: bytes
    """For each column, 1 or 0."""
    places: NDArray[np.floating]
    """For each column, its x on the sheet."""

    def boxes(self, words: Sequence[tuple[int, int]]) -> list[Box]:
        """Where words are on the sheet. The steps at which their ends were named only tell where to look for gaps."""
        cuts = [self._gap(STEP * last, STEP * (first + 1)) for (_, last), (first, _) in pairwise(words)]
        return [self._box(*between) for between in pairwise([0, *cuts, len(self.inked) - 1])] if words else []

    def _gap(self, start: int, end: int) -> int:
        widest = max(self.inked[start:end].split(b"\1"), key=len)
        return self.inked.find(widest, start, end) + len(widest) // 2 if widest else (start + end) // 2

    def _box(self, start: int, end: int) -> Box:
        left = round(self.places.item(max(start, self.inked.find(1, start, end))))
        right = round(self.places.item(self.inked.rfind(1, start, end) + 1 or end))
        top = self.span.top_at((left + right) / 2)
        return left, round(top), max(right, left + 1), round(top + self.span.height)


def cut(picture: Image.Image, span: Span, height: int) -> Strip:
    margin, side = _MARGIN * span.height, round(_SIDE * span.height)
    left, right = max(0, span.left - side), min(picture.width, span.right + side)
    size = right - left, round(span.height + 2 * margin)
    shear = 1, 0, left, span.slope, 1, span.top_at(left) - margin
    level = picture.transform(size, Image.Transform.AFFINE, shear, fillcolor=255)
    width = max(STEP, round(level.width * height / level.height))
    pixels = _normalise(np.asarray(level.resize((width, height), Image.Resampling.BILINEAR)))
    # The outermost rows hold nothing but the tails of other lines.
    pixels[:3] = pixels[-3:] = 1
    _wipe_rules(pixels[: height // 6], height)
    _wipe_rules(pixels[-height // 4 :], height)
    inked = pixels[height // 8 : -height // 8].min(axis=0) < 0.3
    # In a wide gap the network would invent characters, and waste time.
    reach = int(_WIDEST_GAP * height / 2)
    kept = np.flatnonzero(np.convolve(inked, np.ones(2 * reach + 1))[reach : reach + width])
    kept = kept if len(kept) >= STEP else np.arange(STEP)
    return Strip(span, pixels[:, kept], inked[kept].tobytes(), left + kept * (level.width / width))


def _normalise(grey: NDArray[np.uint8]) -> Floats:
    """The models were trained on lines whose typical stroke is black, and whose paper is white from end to end."""
    height, width = grey.shape
    if _is_white_on_black(grey):
        grey = 255 - grey
    starts = np.arange(0, max(1, width - height), 2 * height)
    paper = np.interp(np.arange(width), starts + height, np.maximum.reduceat(grey.max(axis=0), starts))
    shares = grey * (1 / np.maximum(paper, 1)).astype(np.float32)
    middle, darkest = shares[height // 2], float(shares.min())
    before, here, after = middle[:-2], middle[1:-1], middle[2:]
    strokes = np.sort(here[(here <= before) & (here <= after) & (here < (1 + darkest) / 2)])
    black = float(strokes[len(strokes) // 4]) if len(strokes) else darkest
    sample = np.sort(shares[:, ::7], axis=None)
    white = max(black + 0.1, float(sample[len(sample) * 3 // 4]))
    return ((shares - (black + white) / 2) * (2 / (white - black))).clip(-1, 1)


def _is_white_on_black(grey: NDArray[np.uint8]) -> bool:
    dark = grey < (int(grey.min()) + int(grey.max())) / 2
    has_dark_edges = np.count_nonzero(dark[[0, -1]]) > 1.3 * grey.shape[1]
    return bool(has_dark_edges and np.count_nonzero(dark) > grey.size / 2)


def _wipe_rules(rows: Floats, height: int) -> None:
    """Whiten the dark runs that are too long for letters: underlines, and the rules of a table."""
    starts, ends = np.flatnonzero(np.diff(rows < 0.5, axis=1, prepend=False, append=False)).reshape(-1, 2).T
    for index in np.flatnonzero(ends - starts > 1.5 * height):
        y, x = divmod(starts[index], rows.shape[1] + 1)
        rows[y, x : x + ends[index] - starts[index]] = 1
