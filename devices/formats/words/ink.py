"""Tells ink from paper, whatever the lighting."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Ink = NDArray[np.bool_]

_LEAST_CONTRAST = 24
"""Grey levels between ink and paper. Less is the grain of a blank page."""
_PALEST = 0.75
"""Of the paper's brightness. What is paler beside black type shows through from the back."""


def ink_of(picture: Image.Image) -> Ink:
    """Where a picture of dark type is dark, compared with the paper nearby."""
    grey = np.asarray(picture)
    cell = 4 * max(2, max(picture.size) // 256)
    sample = grey[::4, ::4]
    brightest, darkest = (_by_cell(extreme, sample, cell // 4) for extreme in (np.maximum, np.minimum))
    # Shade dims the paper only so far. What is darker still is a photograph, or the ground of white type.
    paper = np.maximum(brightest, 0.45 * np.percentile(brightest, 90) + 1).astype(np.float32)
    share = _otsu(np.minimum(255, sample * _spread(255 / paper, cell // 4, sample)).astype(np.uint8)) / 255
    thresholds = np.minimum(paper * share, paper - _LEAST_CONTRAST)
    # Grey type would be lost on a page of black type. Unlike the edge of a tinted box, it leaves its cell mostly white.
    mean = _by_cell(np.add, sample.astype(np.float32), cell // 4) / (cell // 4) ** 2
    halfway = (paper + darkest) / 2
    pale = (darkest > 0.8 * thresholds) & (darkest < _PALEST * paper) & (mean > (paper + halfway) / 2)
    thresholds[pale] = np.maximum(thresholds, halfway)[pale]
    return grey < _spread(thresholds.clip(0).astype(np.uint8), cell, grey)


def is_negative(picture: Image.Image) -> bool:
    """Type covers less than its ground, so the few pixels that differ most from their surroundings are type."""
    small = picture.reduce(max(1, max(picture.size) // 700))
    difference = np.asarray(small, np.float32) - np.asarray(small.filter(ImageFilter.BoxBlur(4)))
    return float(np.vdot(difference * difference, difference)) > 0


def _otsu(grey: NDArray[np.uint8]) -> float:
    """The level that parts the pixels into the two most distinct classes."""
    counts = np.array(Image.fromarray(grey).histogram(), np.float64)
    below, mass = counts.cumsum(), (counts * np.arange(256)).cumsum()
    spread = (mass[-1] * below - mass * below[-1]) ** 2 / np.maximum(1, below * (below[-1] - below))
    return float(np.flatnonzero(spread == spread.max()).mean()) + 1


def _by_cell(gather: np.ufunc, pixels: NDArray[Any], size: int) -> NDArray[Any]:
    rows, columns = (np.arange(0, length, size) for length in pixels.shape)
    return gather.reduceat(gather.reduceat(pixels, columns, axis=1), rows, axis=0)


def _spread(cells: NDArray[Any], size: int, over: NDArray[np.uint8]) -> NDArray[Any]:
    return cells.repeat(size, 1)[:, : over.shape[1]].repeat(size, 0)[: over.shape[0]]
