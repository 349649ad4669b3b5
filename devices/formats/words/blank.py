"""Detects blank pages. A single word or a signature makes a page not blank, and so does anything doubtful."""

import numpy as np
from PIL import Image

from .binarisation import binarise
from .components import connected_components

_DPI = 150
"""At a higher resolution, the grain of the paper would count as ink."""

# These sizes are in millimetres.
_EDGE = 5
"""The border in which the sheet's edge casts a shadow."""
_MARGIN = 22
"""The border in which there may be punch holes and staples."""
_SPECK = 1.3
_HAIRLINE = 1.2


def is_blank(image: Image.Image, dpi: float) -> bool:
    """Returns whether the image has nothing but specks, punch holes, shadows, and streaks from edge to edge."""
    factor = max(1, round(dpi / _DPI))
    image, millimetre = image.reduce(factor), dpi / factor / 25.4
    edge = min(round(_EDGE * millimetre), min(image.size) // 20)
    ink = binarise(image)[edge : image.height - edge, edge : image.width - edge]
    components = connected_components(ink)
    rows, columns = ink.shape
    width, height, area = components.width / millimetre, components.height / millimetre, components.area / millimetre**2
    length = np.maximum(width, height)
    margins = components.left, components.top, columns - components.right, rows - components.bottom
    from_edge = np.minimum.reduce(margins) / millimetre

    speck = length < _SPECK
    hole = (from_edge < _MARGIN - _EDGE) & (np.abs(width - height) < 1) & (length > 4) & (length < 9)
    hole &= area > 0.7 * width * height
    spans_page = (components.width > 0.95 * columns) | (components.height > 0.95 * rows)
    streak = spans_page & (np.minimum(width, height) < _EDGE) & (area < _HAIRLINE * length)
    shadow = (from_edge == 0) & (np.minimum(width, height) < _EDGE) & (length > _MARGIN)
    # Small print breaks up into specks too, but those are closer together than dust.
    cell = max(1, round(10 * millimetre))
    specks_per_cell = np.bincount(components.top[speck] // cell * columns + components.left[speck] // cell, minlength=1)
    return bool((speck | hole | streak | shadow).all() and specks_per_cell.max() < 6)
