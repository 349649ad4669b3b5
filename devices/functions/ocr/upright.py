"""Finds which way up a sheet is to be read, and reads it so."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from .ink import Ink, ink_of, is_negative
from .page import Page, Word, words_of
from .sheet import Sheet

_SLIGHT_SKEW = 1.5
"""Degrees that the readers take in their stride, and so spare the picture a resampling."""
_MOST_SKEW = 20
_SAMPLE = 5000


class Reading(NamedTuple):
    sheet: Sheet
    skew: float
    """What is left of it: the degrees anticlockwise that would level the lines."""
    page: Page
    whole: bool = True
    missed: float = 0
    """The share of what plainly is type that no word covers."""

    @property
    def merit(self) -> float:
        """About how many characters it has right, in lines that are level."""
        return sum(len(word.text) * word.confidence**4 for word in self._level_words())

    @property
    def convincing(self) -> bool:
        """Text that is upside down never is."""
        return self.merit >= 20 and not self.doubtful

    @property
    def doubtful(self) -> bool:
        return self.merit < 0.5 * sum(len(word.text) for word in self._level_words()) - 3

    def beats(self, other: "Reading") -> bool:
        """By more than chance."""
        return self.merit > 1.2 * other.merit + 1

    def _level_words(self) -> Iterator[Word]:
        return words_of([line for line in block if not line.turn] for block in self.page.blocks)


class Reader(Protocol):
    def read(self, sheet: Sheet, skew: float, persist: bool) -> Reading:
        """Unless it must `persist`, it may give up after a few illegible lines."""
        ...


def read_upright(sheet: Sheet, reader: Reader) -> Reading:
    """The first way up that convinces, or else the one that reads best. The picture tells only what to try first."""
    if is_negative(sheet.picture):
        sheet = Sheet(ImageOps.invert(sheet.picture), sheet.placement)
    best = None
    for turned, skew in _ways_up(sheet):
        reading = reader.read(turned, skew, persist=False)
        if best is None or reading.convincing or reading.beats(best):
            best = reading
        if reading.convincing:
            break
    if best is None:
        return Reading(sheet, 0, sheet.page([], "none"))
    return best if best.whole else reader.read(best.sheet, best.skew, persist=True)


def _ways_up(sheet: Sheet) -> Iterator[tuple[Sheet, float]]:
    ink = ink_of(sheet.picture.reduce(max(1, max(sheet.picture.size) // 800)))
    if not ink.any():
        return
    (level, skew), (sideways, sideways_skew) = slant(ink), slant(np.rot90(ink))
    ways = [(0, skew), (180, skew), (90, sideways_skew), (270, sideways_skew)]
    for turn, degrees in ways[2:] + ways[:2] if sideways > 1.3 * level else ways:
        yield (sheet.turned(turn).turned(degrees), 0) if abs(degrees) > _SLIGHT_SKEW else (sheet.turned(turn), degrees)


def slant(ink: Ink) -> tuple[float, float]:
    """How clearly the ink lies in rows, and the degrees anticlockwise that would level them."""
    # Only the lower edges, so that a black border or a photograph counts for no more than a line.
    edges = np.flatnonzero(ink[:-1] > ink[1:])
    if len(edges) < 100:
        return 0, 0
    y, x = np.divmod(np.random.default_rng(0).choice(edges, _SAMPLE), ink.shape[1])

    def sharpest(candidates: NDArray[np.float64]) -> tuple[float, float]:
        heights = (y - np.tan(np.radians(candidates))[:, None] * x + ink.shape[1]).astype(np.intp)
        profiles = (np.bincount(each) for each in heights)
        scores = [float(np.square(profile[2:] - profile[:-2]).sum()) for profile in profiles]
        return max(scores), float(candidates[np.argmax(scores)])

    _, roughly = sharpest(np.arange(-_MOST_SKEW, _MOST_SKEW + 0.1, 0.5))
    return sharpest(roughly + np.linspace(-0.3, 0.3, 7))
