"""One engine's attempt at a sheet, and how good it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from ...formats.words.page import PageWords, Word, words_of
from .sheet import Sheet

_MOST_MISSED = 0.1


@dataclass(frozen=True)
class Reading:
    sheet: Sheet
    skew: float
    """The degrees anticlockwise that would level the sheet's lines."""
    page: PageWords
    gave_up: bool = False
    """Only a few lines were read, since those were illegible."""
    missed: float = 0
    """The share of what plainly is type that no word covers."""

    @property
    def score(self) -> float:
        """About how many characters it has right, in lines that are level."""
        return sum(len(word.text) * word.confidence**4 for word in self._level_words())

    @property
    def is_mostly_illegible(self) -> bool:
        return self.score < 0.5 * sum(len(word.text) for word in self._level_words()) - 3

    @property
    def is_convincing(self) -> bool:
        """Text that is upside down never is."""
        return self.score >= 20 and not self.is_mostly_illegible

    @property
    def is_poor(self) -> bool:
        return self.is_mostly_illegible or self.missed > _MOST_MISSED

    def beats(self, other: "Reading") -> bool:
        """By more than chance."""
        return self.score > 1.2 * other.score + 1

    def _level_words(self) -> Iterator[Word]:
        return words_of([line for line in block if not line.turn] for block in self.page.blocks)


class Reader(Protocol):
    def read(self, sheet: Sheet, skew: float, *, may_give_up: bool = False) -> Reading: ...
