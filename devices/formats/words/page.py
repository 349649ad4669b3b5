"""The words of a page. Every engine gives them in this form, a verifier corrects them, and every writer takes them.

They travel as JSON in the annex `page/N/words`. This module imports no engine, so anyone may use it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....model.document import Document
from ....model.function import Work

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the upright sheet."""

Placement = tuple[float, float, float, float, float, float]
"""A PDF matrix from pixels of the upright sheet to the page's user space, which /Rotate does not affect."""

UNSPACED = re.compile(
    "[\u2e80-\u30ff\u3100-\u312f\u31c0-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
)
"""Chinese and Japanese characters and their punctuation, which stand without spaces between them."""
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f4\u0620-\u064a\u066e-\u06d3\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
"""The letters of Hebrew, Arabic and their neighbours, but not their digits and punctuation."""
_FULL_WIDTH = dict(zip(",;:!?", "，；：！？", strict=True))


class Word(Struct, frozen=True, omit_defaults=True):
    text: str
    box: Box
    """As high as its line's type, whatever its letters."""
    confidence: float
    """From 0 to 1."""
    joined: bool = False
    """No space follows it. Each Chinese character is a word, so that it has a box and a confidence of its own."""


class TextLine(Struct, frozen=True, omit_defaults=True):
    words: list[Word]
    """In reading order."""
    turn: int = 0
    """Degrees clockwise by which it lies turned on the sheet: 90 runs downward, 270 upward."""

    @property
    def text(self) -> str:
        return "".join(word.text + ("" if word.joined else " ") for word in self.words).rstrip()

    @property
    def box(self) -> Box:
        return enclosing(word.box for word in self.words)


Block = list[TextLine]
"""A paragraph, a heading or a cell."""


class PageWords(Struct, frozen=True):
    width: int
    height: int
    placement: Placement
    blocks: list[Block]
    """In reading order."""
    engine: str
    """Who read it: `fast`, `tesseract` or `verifier`, or `none` if it had no ink to read."""
    replaces: Literal["nothing", "invisible", "all"] = "nothing"
    """Which of the text that the page has is an old OCR layer, to be removed."""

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


def words_on(document: Document, number: int, work: Work) -> PageWords | None:
    """None for a page that was not read."""
    annex = document.annexes.get(annex_name(number))
    return PageWords.decode(work.path(annex).read_bytes()) if annex else None


def words_of(blocks: Iterable[Block]) -> Iterator[Word]:
    return (word for block in blocks for line in block for word in line.words)


def confidence_of(words: Iterable[Word]) -> float:
    """The mean over their characters. There is nothing to doubt in no words."""
    each = [word.confidence for word in words for _ in word.text]
    return round(sum(each) / len(each), 3) if each else 1.0


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def join_unspaced(words: Sequence[Word]) -> list[Word]:
    """Set Chinese as it is printed. The models put spaces between its characters, and give it Western commas."""
    result = list(words[:1])
    for word in words[1:]:
        before = result[-1]
        left, top, right, bottom = before.box
        # A wider gap is that of a table.
        near = max(word.box[0] - right, word.box[1] - bottom) < 1.2 * max(bottom - top, right - left)
        if near and UNSPACED.match(before.text[-1]):
            word = replace(word, text=_FULL_WIDTH.get(word.text, word.text))
            result[-1] = replace(before, joined=before.joined or bool(UNSPACED.match(word.text)))
        result.append(word)
    return result


def has_middle_of(box: Box, other: Box) -> bool:
    return box[0] <= (other[0] + other[2]) / 2 <= box[2] and box[1] <= (other[1] + other[3]) / 2 <= box[3]


def keep_words(blocks: Iterable[Block], wanted: Callable[[Word], bool]) -> list[Block]:
    return with_words(blocks, lambda line: filter(wanted, line.words))


def with_words(blocks: Iterable[Block], new_words: Callable[[TextLine], Iterable[Word]]) -> list[Block]:
    """Each line with other words. Lines and blocks that are left empty go."""
    changed = ([TextLine(words, line.turn) for line in block if (words := [*new_words(line)])] for block in blocks)
    return [block for block in changed if block]
