"""The words of a page. Every engine gives them in this form, a verifier corrects them, and every writer takes them.

They travel as JSON in the annex `page/N/words`. This module imports no engine, so anyone may use it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Self

import msgspec
from msgspec import Struct

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the upright sheet."""

Placement = tuple[float, float, float, float, float, float]
"""A PDF matrix from pixels of the upright sheet to the page's user space, which /Rotate does not affect."""

UNSPACED = re.compile(
    "[\u2e80-\u30ff\u3100-\u312f\u31c0-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
)
"""Chinese and Japanese characters and their punctuation, which stand without spaces between them."""


class Word(Struct, frozen=True, omit_defaults=True):
    text: str
    box: Box
    """As high as its line's type, whatever its letters."""
    confidence: float
    """From 0 to 1."""
    joined: bool = False
    """No space follows it. Each Chinese character is a word, so that it has a box and a confidence of its own."""


class Line(Struct, frozen=True, omit_defaults=True):
    words: list[Word]
    """In reading order."""
    turn: int = 0
    """Degrees clockwise by which it lies turned on the sheet: 90 runs downward, 270 upward."""

    @property
    def text(self) -> str:
        return "".join(word.text + ("" if word.joined else " ") for word in self.words).rstrip()

    @property
    def box(self) -> Box:
        return around(word.box for word in self.words)


Block = list[Line]
"""A paragraph, a heading or a cell."""


class Page(Struct, frozen=True):
    width: int
    height: int
    placement: Placement
    blocks: list[Block]
    """In reading order."""
    engine: str
    """Who read it: `fast`, `tesseract`, or `digital` for text that the file had."""

    @property
    def confidence(self) -> float:
        return confidence_of(words_of(self.blocks))

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, annex: bytes) -> Self:
        return msgspec.json.decode(annex, type=cls)


def annex_name(number: int) -> str:
    return f"page/{number}/words"


def words_of(blocks: Iterable[Block]) -> Iterator[Word]:
    return (word for block in blocks for line in block for word in line.words)


def confidence_of(words: Iterable[Word]) -> float:
    """The mean over their characters. There is nothing to doubt in no words."""
    each = [word.confidence for word in words for _ in word.text]
    return round(sum(each) / len(each), 3) if each else 1.0


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def close_up(words: Sequence[Word]) -> list[Word]:
    """Drop the spaces that the models put between Chinese characters, except across the gaps of a table."""

    def closed(word: Word, following: Word) -> Word:
        left, top, right, bottom = word.box
        gap = max(following.box[0] - right, following.box[1] - bottom)
        close = gap < 1.2 * max(bottom - top, right - left)
        if close and UNSPACED.match(word.text[-1]) and UNSPACED.match(following.text):
            return msgspec.structs.replace(word, joined=True)
        return word

    return [closed(*pair) for pair in pairwise(words)] + list(words[-1:])
