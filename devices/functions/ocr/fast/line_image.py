"""Prepares a segment as input for the network: deskewed, scaled to its height, with black at -1 and white at 1."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ....formats.words.page import Box
from .layout import Segment
from .network import Float32Array
from .traineddata import STEP

_MARGIN, _SIDE_MARGIN = 0.16, 0.12
"""The white space above and below the text and at each end of it, in line heights."""
_MAX_GAP = 0.6
"""Wider gaps, in heights of the line image, are shortened to this."""


@dataclass(frozen=True)
class LineImage:
    segment: Segment
    pixels: Float32Array
    inked: bytes
    """For each column of pixels, 1 if it has ink and otherwise 0."""
    page_x: NDArray[np.floating]
    """For each column of pixels, its x on the page image."""

    def word_boxes(self, words: Sequence[tuple[int, int]]) -> list[Box]:
        """Returns the words' boxes on the page image, given the time steps of their first and last characters.

        CTC locates a character only roughly, so the words are split at the widest gap in the ink between those steps.
        """
        cuts = [self._find_gap(STEP * last, STEP * (first + 1)) for (_, last), (first, _) in pairwise(words)]
        return [self._box(*between) for between in pairwise([0, *cuts, len(self.inked) - 1])] if words else []

    def _find_gap(self, start: int, end: int) -> int:
        widest = max(self.inked[start:end].split(b"\1"), key=len)
        return self.inked.find(widest, start, end) + len(widest) // 2 if widest else (start + end) // 2

    def _box(self, start: int, end: int) -> Box:
        left = round(self.page_x.item(max(start, self.inked.find(1, start, end))))
        right = round(self.page_x.item(self.inked.rfind(1, start, end) + 1 or end))
        top = self.segment.top_at((left + right) / 2)
        return left, round(top), max(right, left + 1), round(top + self.segment.height)


def extract_line_image(image: Image.Image, segment: Segment, height: int) -> LineImage:
    margin, side = _MARGIN * segment.height, round(_SIDE_MARGIN * segment.height)
    left, right = max(0, segment.left - side), min(image.width, segment.right + side)
    size = right - left, round(segment.height + 2 * margin)
    shear = 1, 0, left, segment.slope, 1, segment.top_at(left) - margin
    deskewed = image.transform(size, Image.Transform.AFFINE, shear, fillcolor=255)
    width = max(STEP, round(deskewed.width * height / deskewed.height))
    pixels = _normalise(np.asarray(deskewed.resize((width, height), Image.Resampling.BILINEAR)))
    # The outermost rows hold only the ascenders and descenders of other lines.
    pixels[:3] = pixels[-3:] = 1
    _erase_rules(pixels[: height // 6], height)
    _erase_rules(pixels[-height // 4 :], height)
    inked = pixels[height // 8 : -height // 8].min(axis=0) < 0.3
    # Wide gaps are shortened, because the network would waste time on them and invent characters.
    reach = int(_MAX_GAP * height / 2)
    kept = np.flatnonzero(np.convolve(inked, np.ones(2 * reach + 1))[reach : reach + width])
    kept = kept if len(kept) >= STEP else np.arange(STEP)
    return LineImage(segment, pixels[:, kept], inked[kept].tobytes(), left + kept * (deskewed.width / width))


def _normalise(grey: NDArray[np.uint8]) -> Float32Array:
    """Stretches the contrast. The models were trained on lines with black strokes on evenly white paper."""
    height, width = grey.shape
    if _is_white_on_black(grey):
        grey = 255 - grey
    starts = np.arange(0, max(1, width - height), 2 * height)
    paper = np.interp(np.arange(width), starts + height, np.maximum.reduceat(grey.max(axis=0), starts))
    relative = grey * (1 / np.maximum(paper, 1)).astype(np.float32)
    middle, darkest = relative[height // 2], float(relative.min())
    before, here, after = middle[:-2], middle[1:-1], middle[2:]
    strokes = np.sort(here[(here <= before) & (here <= after) & (here < (1 + darkest) / 2)])
    black = float(strokes[len(strokes) // 4]) if len(strokes) else darkest
    sample = np.sort(relative[:, ::7], axis=None)
    white = max(black + 0.1, float(sample[len(sample) * 3 // 4]))
    return ((relative - (black + white) / 2) * (2 / (white - black))).clip(-1, 1)


def _is_white_on_black(grey: NDArray[np.uint8]) -> bool:
    dark = grey < (int(grey.min()) + int(grey.max())) / 2
    has_dark_edges = np.count_nonzero(dark[[0, -1]]) > 1.3 * grey.shape[1]
    return bool(has_dark_edges and np.count_nonzero(dark) > grey.size / 2)


def _erase_rules(rows: Float32Array, height: int) -> None:
    """Erases the dark runs that are too long for letters, such as underlines and the rules of a table."""
    starts, ends = np.flatnonzero(np.diff(rows < 0.5, axis=1, prepend=False, append=False)).reshape(-1, 2).T
    for index in np.flatnonzero(ends - starts > 1.5 * height):
        y, x = divmod(starts[index], rows.shape[1] + 1)
        rows[y, x : x + ends[index] - starts[index]] = 1
