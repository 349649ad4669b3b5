"""Separates the connected components that may be text from rules, frames and dark backgrounds."""

import numpy as np
from numpy.typing import NDArray

from ....formats.words.binarisation import InkMask
from ....formats.words.components import Components, find_runs, label_runs

MIN_LETTER_HEIGHT = 5
"""In pixels."""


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


def _typical_height(components: Components) -> float:
    """Returns the median height, weighted by height up to a limit, because specks often outnumber letters."""
    width, height = components.width, components.height
    heights = np.sort(height[(height >= MIN_LETTER_HEIGHT) & (width < 8 * height) & (height < 8 * width)])
    weights = np.minimum(heights, 40).cumsum()
    return float(heights[np.searchsorted(weights, weights[-1] / 2)]) if len(heights) else 20


def _letters_touching_rules(frames: Components, ink: InkMask, letter_height: float) -> Components:
    """Recovers the letters that touch a rule, by removing the long runs and then the vertical rules."""
    runs = frames.select(frames.area < 1.5 * letter_height)
    rest = runs.merged(label_runs(runs))
    has_letter_size = (rest.height > 0.6 * letter_height) & (rest.height < 2.2 * letter_height)
    letters = rest.select(has_letter_size & (rest.area > 0.25 * letter_height * rest.height))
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
