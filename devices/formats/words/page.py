"""The words of a page. OCR produces them, a verifier corrects them, and the writers of every format take them.

They are stored as JSON in the annex `page/N/words`.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....model.document import Document
from ....model.function import Work

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the upright page image."""

Placement = tuple[float, float, float, float, float, float]
"""A PDF matrix from pixels of the upright page image to the page's user space, which /Rotate does not affect."""

UNSPACED = re.compile(
    "[\u2e80-\u30ff\u3100-\u312f\u31c0-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
)
"""Matches Chinese and Japanese characters and punctuation, which are written without spaces."""
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f4\u0620-\u064a\u066e-\u06d3\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
"""Matches the letters of Hebrew, Arabic and related scripts, but not their digits and punctuation."""
_FULL_WIDTH = dict(zip(",;:!?", "，；：！？", strict=True))


class Word(Struct, frozen=True, omit_defaults=True):
    text: str
    box: Box
    """The box has the height of the word's line, whichever letters the word has."""
    confidence: float
    """From 0 to 1."""
    joined: bool = False
    """True if no space follows. Each Chinese character is a word, so that it has its own box and confidence."""


class TextLine(Struct, frozen=True, omit_defaults=True):
    words: list[Word]
    """In reading order."""
    turn: int = 0
    """The line's clockwise rotation on the page image, in degrees: 90 runs downward and 270 upward."""

    @property
    def text(self) -> str:
        return "".join(word.text + ("" if word.joined else " ") for word in self.words).rstrip()

    @property
    def box(self) -> Box:
        return bounding_box(word.box for word in self.words)


Block = list[TextLine]
"""A paragraph, a heading or a table cell."""


class PageWords(Struct, frozen=True):
    width: int
    height: int
    placement: Placement
    blocks: list[Block]
    """In reading order."""
    engine: str
    """The source of the words: `fast`, `tesseract` or `verifier`, or `none` if the page had no ink."""
    replaces: Literal["nothing", "invisible", "all"] = "nothing"
    """Which of the page's existing text is an old OCR layer that must be removed."""

    @property
    def confidence(self) -> float:
        return mean_confidence(iter_words(self.blocks))

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, annex: bytes) -> Self:
        return msgspec.json.decode(annex, type=cls)


def words_annex(number: int) -> str:
    return f"page/{number}/words"


def load_words(document: Document, number: int, work: Work) -> PageWords | None:
    """Returns the words of a page, or None if the page was not recognised."""
    annex = document.annexes.get(words_annex(number))
    return PageWords.decode(work.path(annex).read_bytes()) if annex else None


def iter_words(blocks: Iterable[Block]) -> Iterator[Word]:
    return (word for block in blocks for line in block for word in line.words)


def mean_confidence(words: Iterable[Word]) -> float:
    """Returns the mean confidence per character, or 1 if there are no words."""
    each = [word.confidence for word in words for _ in word.text]
    return round(sum(each) / len(each), 3) if each else 1.0


def bounding_box(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def nearest_rotation(matrix: Placement) -> int:
    """Returns the matrix's rotation as 0, 90, 180 or 270. For a placement, this /Rotate makes the page upright."""
    return 90 * round(math.atan2(matrix[1], matrix[0]) / (math.pi / 2)) % 360


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def join_unspaced(words: Sequence[Word]) -> list[Word]:
    """Removes the spaces that the models put between Chinese characters, and makes the punctuation full-width."""
    result = list(words[:1])
    for word in words[1:]:
        before = result[-1]
        left, top, right, bottom = before.box
        # A wider gap separates the cells of a table.
        near = max(word.box[0] - right, word.box[1] - bottom) < 1.2 * max(bottom - top, right - left)
        if near and UNSPACED.match(before.text[-1]):
            word = replace(word, text=_FULL_WIDTH.get(word.text, word.text))
            result[-1] = replace(before, joined=before.joined or bool(UNSPACED.match(word.text)))
        result.append(word)
    return result


def contains_centre(box: Box, other: Box) -> bool:
    return box[0] <= (other[0] + other[2]) / 2 <= box[2] and box[1] <= (other[1] + other[3]) / 2 <= box[3]


def filter_words(blocks: Iterable[Block], wanted: Callable[[Word], bool]) -> list[Block]:
    return replace_words(blocks, lambda line: filter(wanted, line.words))


def replace_words(blocks: Iterable[Block], new_words: Callable[[TextLine], Iterable[Word]]) -> list[Block]:
    """Replaces the words of each line with `new_words(line)`, and drops the lines and blocks that end up empty."""
    changed = ([TextLine(words, line.turn) for line in block if (words := [*new_words(line)])] for block in blocks)
    return [block for block in changed if block]
