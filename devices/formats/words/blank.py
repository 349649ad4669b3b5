"""Tells a blank page from one with a single word or a signature. In doubt, a page is not blank."""

# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

import numpy as np
from PIL import Image

from .blobs import all_blobs
from .ink import ink_of

_DPI = 150
"""At a finer resolution the grain of paper would be ink."""

# The rest are millimetres.
_EDGE = 5
"""Where the shadow of the sheet's edge falls."""
_MARGIN = 22
"""Where holes are punched and staples set."""
_SPECK = 1.3
_HAIRLINE = 1.2


def is_blank(picture: Image.Image, dpi: float) -> bool:
    """Nothing is on it but specks, punch holes, and folds or streaks that run from edge to edge."""
    factor = max(1, round(dpi / _DPI))
    picture, millimetre = picture.reduce(factor), dpi / factor / 25.4
    edge = min(round(_EDGE * millimetre), min(picture.size) // 20)
    ink = ink_of(picture)[edge : picture.height - edge, edge : picture.width - edge]
    blobs = all_blobs(ink)
    rows, columns = ink.shape
    width, height, area = blobs.width / millimetre, blobs.height / millimetre, blobs.area / millimetre**2
    length = np.maximum(width, height)
    from_edge = np.minimum.reduce([blobs.left, blobs.top, columns - blobs.right, rows - blobs.bottom]) / millimetre

    speck = length < _SPECK
    hole = (from_edge < _MARGIN - _EDGE) & (np.abs(width - height) < 1) & (length > 4) & (length < 9)
    hole &= area > 0.7 * width * height
    across = (blobs.width > 0.95 * columns) | (blobs.height > 0.95 * rows)
    streak = across & (np.minimum(width, height) < _EDGE) & (area < _HAIRLINE * length)
    shadow = (from_edge == 0) & (np.minimum(width, height) < _EDGE) & (length > _MARGIN)
    # Small print falls apart into specks, but they stand closer together than dust does.
    cell = max(1, round(10 * millimetre))
    crowds = np.bincount(blobs.top[speck] // cell * columns + blobs.left[speck] // cell, minlength=1)
    return bool((speck | hole | streak | shadow).all() and crowds.max() < 6)
