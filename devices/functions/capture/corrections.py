"""Puts what a verifier typed among a page's words."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterable, Iterator
from itertools import count

import pymupdf
from msgspec.structs import replace
from pymupdf import Matrix

from ....model.review import Correction
from ...formats.pdf.drawing import to_display
from ...formats.words.page import Box, PageWords, TextLine, Word, with_words

_ZOOM = 300 / 72


def corrected(page: PageWords, corrections: Iterable[Correction]) -> PageWords:
    texts, places = {each.word: each.text for each in corrections}, count()

    def mended(line: TextLine) -> Iterator[Word]:
        for word in line.words:
            if (text := texts.get(next(places))) is None:
                yield word
            elif words := _spread(text, word.box, line.turn):
                yield from (*words[:-1], replace(words[-1], joined=word.joined))

    return replace(page, blocks=with_words(page.blocks, mended))


def with_typed(page: PageWords | None, text: str, source: pymupdf.Page, turn: int) -> PageWords:
    """Nobody knows where on the page these lines stand, so they run down it from the top, where a search finds them."""
    if not (page and page.blocks):
        page = _empty_page(source, turn)
    lines = [line for line in text.splitlines() if line.split()]
    left, top = page.width // 20, page.height // 20
    pitch = min(page.height / 50, (page.height - 2 * top) / len(lines))
    block: list[TextLine] = []
    for number, line in enumerate(lines):
        right = min(page.width - left, left + round(len(line) * pitch * 0.4))
        box = left, round(top + number * pitch), right, round(top + (number + 0.8) * pitch)
        block.append(TextLine(_spread(line, box)))
    return replace(page, blocks=[*page.blocks, block])


def _empty_page(source: pymupdf.Page, turn: int) -> PageWords:
    """Upright once the page is turned as the verifier decided."""
    shown = Matrix(turn) * Matrix(_ZOOM, _ZOOM)
    area = source.rect * shown
    to_pixels = to_display(source) * shown * Matrix(1, 0, 0, 1, -area.x0, -area.y0)
    return PageWords(round(area.width), round(area.height), tuple(~to_pixels), [], "verifier")


def _spread(text: str, box: Box, turn: int = 0) -> list[Word]:
    """The words of a text, each with its share of the box."""
    tokens, (left, top, right, bottom) = text.split(), box
    length, start = len(" ".join(tokens)), 0
    words: list[Word] = []
    for token in tokens:
        near, far = start / length, (start + len(token)) / length
        near, far = (1 - far, 1 - near) if turn in (180, 270) else (near, far)
        if turn in (0, 180):
            share = round(left + near * (right - left)), top, round(left + far * (right - left)), bottom
        else:
            share = left, round(top + near * (bottom - top)), right, round(top + far * (bottom - top))
        words.append(Word(token, share, 1.0))
        start += len(token) + 1
    return words
