"""Finds the orientation and the skew of a page image, and recognises it upright."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from ...formats.words.binarisation import InkMask, binarise, is_negative
from .page_image import PageImage
from .result import OcrEngine, OcrResult

_SLIGHT_SKEW = 1.5
"""The engines handle this many degrees of skew themselves, so the image need not be resampled."""
_MAX_SKEW = 20
_SAMPLE_SIZE = 5000


def recognize_upright(page_image: PageImage, engine: OcrEngine) -> OcrResult:
    """Tries the four orientations, and returns the first convincing result, or else the best one."""
    if is_negative(page_image.image):
        page_image = PageImage(ImageOps.invert(page_image.image), page_image.placement)
    best = None
    for rotated, skew in _orientations(page_image):
        result = engine.recognize(rotated, skew, may_give_up=True)
        if best is None or result.is_convincing or result.beats(best):
            best = result
        if result.is_convincing:
            break
    if best is None:
        return OcrResult(page_image, 0, page_image.with_words([], "none"))
    return engine.recognize(best.page_image, best.skew) if best.gave_up else best


def _orientations(page_image: PageImage) -> Iterator[tuple[PageImage, float]]:
    """Yields the image in its four orientations, the likeliest first, each with the skew that remains in it."""
    ink = binarise(page_image.image.reduce(max(1, max(page_image.image.size) // 800)))
    if not ink.any():
        return
    (row_score, skew), (column_score, sideways_skew) = _estimate_skew(ink), _estimate_skew(np.rot90(ink))
    upright, sideways = [(0, skew), (180, skew)], [(90, sideways_skew), (270, sideways_skew)]
    for turn, degrees in sideways + upright if column_score > 1.3 * row_score else upright + sideways:
        if abs(degrees) > _SLIGHT_SKEW:
            yield page_image.rotated(turn).rotated(degrees), 0
        else:
            yield page_image.rotated(turn), degrees


def _estimate_skew(ink: InkMask) -> tuple[float, float]:
    """Returns the sharpness of the best projection profile, and the anticlockwise angle that gives it."""
    # Only the lower edges of the ink count, so that a black border or a photograph weighs no more than a text line.
    edges = np.flatnonzero(ink[:-1] > ink[1:])
    if len(edges) < 100:
        return 0, 0
    y, x = np.divmod(np.random.default_rng(0).choice(edges, _SAMPLE_SIZE), ink.shape[1])

    def sharpest(candidates: NDArray[np.float64]) -> tuple[float, float]:
        heights = (y - np.tan(np.radians(candidates))[:, None] * x + ink.shape[1]).astype(np.intp)
        profiles = (np.bincount(each) for each in heights)
        scores = [float(np.square(profile[2:] - profile[:-2]).sum()) for profile in profiles]
        return max(scores), float(candidates[np.argmax(scores)])

    _, rough_skew = sharpest(np.arange(-_MAX_SKEW, _MAX_SKEW + 0.1, 0.5))
    return sharpest(rough_skew + np.linspace(-0.3, 0.3, 7))
