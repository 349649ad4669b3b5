"""Applies a verifier's corrections and typed text to a page's words."""

from collections.abc import Iterable, Iterator
from itertools import count

import pymupdf
from msgspec.structs import replace
from pymupdf import Matrix

from ....model.review import Correction
from ...formats.pdf.drawing import as_tuple, to_display
from ...formats.words.page import Box, PageWords, TextLine, Word, replace_words

_ZOOM = 300 / 72


def apply_corrections(page: PageWords, corrections: Iterable[Correction]) -> PageWords:
    texts, indexes = {each.word: each.text for each in corrections}, count()

    def corrected_words(line: TextLine) -> Iterator[Word]:
        for word in line.words:
            if (text := texts.get(next(indexes))) is None:
                yield word
            elif words := _distribute(text, word.box, line.turn):
                yield from (*words[:-1], replace(words[-1], joined=word.joined))

    return replace(page, blocks=replace_words(page.blocks, corrected_words))


def add_typed_text(page: PageWords | None, text: str, source: pymupdf.Page, turn: int) -> PageWords:
    """Adds typed lines. Their real positions are unknown, so they are stacked from the top of the page."""
    if not (page and page.blocks):
        page = _empty_page(source, turn)
    lines = [line for line in text.splitlines() if line.split()]
    left, top = page.width // 20, page.height // 20
    pitch = min(page.height / 50, (page.height - 2 * top) / len(lines))
    block: list[TextLine] = []
    for number, line in enumerate(lines):
        right = min(page.width - left, left + round(len(line) * pitch * 0.4))
        box = left, round(top + number * pitch), right, round(top + (number + 0.8) * pitch)
        block.append(TextLine(_distribute(line, box)))
    return replace(page, blocks=[*page.blocks, block])


def _empty_page(source: pymupdf.Page, turn: int) -> PageWords:
    """Returns a page without words that is upright after the rotation that the verifier chose."""
    to_displayed = Matrix(turn) * Matrix(_ZOOM, _ZOOM)
    area = source.rect * to_displayed
    to_pixels = to_display(source) * to_displayed * Matrix(1, 0, 0, 1, -area.x0, -area.y0)
    return PageWords(round(area.width), round(area.height), as_tuple(~to_pixels), [], "verifier")


def _distribute(text: str, box: Box, turn: int = 0) -> list[Word]:
    """Splits a text into words, and gives each a part of the box in proportion to its length."""
    tokens, (left, top, right, bottom) = text.split(), box
    length, start = len(" ".join(tokens)), 0
    words: list[Word] = []
    for token in tokens:
        near, far = start / length, (start + len(token)) / length
        near, far = (1 - far, 1 - near) if turn in (180, 270) else (near, far)
        if turn in (0, 180):
            word_box = round(left + near * (right - left)), top, round(left + far * (right - left)), bottom
        else:
            word_box = left, round(top + near * (bottom - top)), right, round(top + far * (bottom - top))
        words.append(Word(token, word_box, 1.0))
        start += len(token) + 1
    return words
