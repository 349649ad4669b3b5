"""Binarises a grey image with a local threshold, so that uneven lighting does not matter."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

InkMask = NDArray[np.bool_]
"""A binary image, indexed by row and column, that is true where there is ink."""

_MIN_CONTRAST = 24
"""The least difference between ink and paper, in grey levels. A smaller one is the grain of a blank page."""
_MAX_INK_BRIGHTNESS = 0.75
"""A fraction of the paper's brightness. Next to black text, anything lighter is show-through from the back."""


def binarise(image: Image.Image) -> InkMask:
    """Finds the ink in an image of dark text on light paper.

    The image is divided into square cells, and the brightest pixel of each cell is taken as its paper. Otsu's method,
    run on the image divided by its paper, gives one threshold as a fraction of the paper's brightness.
    """
    grey = np.asarray(image)
    cell = 4 * max(2, max(image.size) // 256)
    sample = grey[::4, ::4]
    brightest, darkest = (_reduce_cells(extreme, sample, cell // 4) for extreme in (np.maximum, np.minimum))
    # A shadow darkens paper only so much. Anything darker is a photograph or the background of white text.
    paper = np.maximum(brightest, 0.45 * np.percentile(brightest, 90) + 1).astype(np.float32)
    evenly_lit = np.minimum(255, sample * _expand_cells(255 / paper, cell // 4, sample)).astype(np.uint8)
    share = _otsu_threshold(evenly_lit) / 255
    thresholds = np.minimum(paper * share, paper - _MIN_CONTRAST)
    # Grey text would be lost on a page of black text, so its cells get a higher threshold. Unlike the edge of a tinted
    # box, it leaves its cell mostly white.
    mean = _reduce_cells(np.add, sample.astype(np.float32), cell // 4) / (cell // 4) ** 2
    halfway = (paper + darkest) / 2
    pale = (darkest > 0.8 * thresholds) & (darkest < _MAX_INK_BRIGHTNESS * paper) & (mean > (paper + halfway) / 2)
    thresholds[pale] = np.maximum(thresholds, halfway)[pale]
    return grey < _expand_cells(thresholds.clip(0).astype(np.uint8), cell, grey)


def is_negative(image: Image.Image) -> bool:
    """Detects light text on a dark background. The few pixels that differ most from their surroundings are text."""
    small = image.reduce(max(1, max(image.size) // 700))
    difference = np.asarray(small, np.float32) - np.asarray(small.filter(ImageFilter.BoxBlur(4)))
    return float(np.vdot(difference * difference, difference)) > 0


def _otsu_threshold(grey: NDArray[np.uint8]) -> float:
    """Returns the grey level that maximises the variance between the darker and the lighter pixels."""
    counts = np.array(Image.fromarray(grey).histogram(), np.float64)
    below, mass = counts.cumsum(), (counts * np.arange(256)).cumsum()
    variance = (mass[-1] * below - mass * below[-1]) ** 2 / np.maximum(1, below * (below[-1] - below))
    return float(np.flatnonzero(variance == variance.max()).mean()) + 1


def _reduce_cells(reduction: np.ufunc, pixels: NDArray[Any], size: int) -> NDArray[Any]:
    rows, columns = (np.arange(0, length, size) for length in pixels.shape)
    return reduction.reduceat(reduction.reduceat(pixels, columns, axis=1), rows, axis=0)


def _expand_cells(cells: NDArray[Any], size: int, over: NDArray[np.uint8]) -> NDArray[Any]:
    return cells.repeat(size, 1)[:, : over.shape[1]].repeat(size, 0)[: over.shape[0]]
