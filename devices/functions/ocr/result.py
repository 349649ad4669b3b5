"""The interface of the OCR engines, and the measures by which their results are compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from ...formats.words.page import PageWords, Word, iter_words
from .page_image import PageImage

_MAX_MISSED_SHARE = 0.1


@dataclass(frozen=True)
class OcrResult:
    page_image: PageImage
    skew: float
    """The anticlockwise rotation, in degrees, that would make the image's lines horizontal."""
    page: PageWords
    gave_up: bool = False
    """True if the engine stopped after a few lines because they were illegible."""
    missed_share: float = 0
    """The fraction of the obvious letters on the page that no recognised word covers."""

    @property
    def score(self) -> float:
        """An estimate of the number of correct characters in horizontal lines."""
        return sum(len(word.text) * word.confidence**4 for word in self._horizontal_words())

    @property
    def is_mostly_illegible(self) -> bool:
        return self.score < 0.5 * sum(len(word.text) for word in self._horizontal_words()) - 3

    @property
    def is_convincing(self) -> bool:
        """Whether the text is good enough to rule out that the page is upside down or sideways."""
        return self.score >= 20 and not self.is_mostly_illegible

    @property
    def is_poor(self) -> bool:
        return self.is_mostly_illegible or self.missed_share > _MAX_MISSED_SHARE

    def beats(self, other: "OcrResult") -> bool:
        """Returns whether this result is better than the other by more than chance."""
        return self.score > 1.2 * other.score + 1

    def _horizontal_words(self) -> Iterator[Word]:
        return iter_words([line for line in block if not line.turn] for block in self.page.blocks)


class OcrEngine(Protocol):
    def recognize(self, page_image: PageImage, skew: float, *, may_give_up: bool = False) -> OcrResult:
        """Recognises a page. With `may_give_up`, an engine may stop early if the page seems to be wrongly rotated."""
        ...
