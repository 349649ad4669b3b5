"""The text that a page has by itself, in the page model."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import math
from collections.abc import Callable
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, cast

import pymupdf
from msgspec import Struct
from msgspec.structs import replace
from pymupdf import Matrix

from ...formats.pdf.drawing import to_display
from ...formats.pdf.page_contents import is_invisible
from ...formats.pdf.undecodable_text import UNKNOWN, has_textless_glyphs, is_garbled
from ...formats.words.page import (
    Block,
    Box,
    PageWords,
    TextLine,
    Word,
    has_middle_of,
    is_right_to_left,
    keep_words,
    with_words,
    words_of,
)

_DPI = 300
"""For a page that has no scan to go by."""


class _PdfWord(Struct):
    box: Box
    """In points."""
    text: str
    block: int
    line: int


def without_doubles(page: PageWords, source: pymupdf.Page) -> PageWords:
    """Less the words that the page has as text already, in the same place."""
    known = list(words_of(_blocks(source, _own_words(source, page), Matrix(page.placement))))

    def is_new(word: Word) -> bool:
        text = word.text.casefold()
        return not any(has_middle_of(each.box, word.box) and text in each.text.casefold() for each in known)

    return replace(page, blocks=keep_words(page.blocks, is_new))


def all_text(source: pymupdf.Page, read: PageWords | None) -> PageWords:
    """What the page has and what was read on it, in pixels of the page as it is shown."""
    zoom = 1 / _scale(Matrix(read.placement) * to_display(source)) if read else _DPI / 72
    width, height = round(source.rect.width * zoom), round(source.rect.height * zoom)
    placement = ~(to_display(source) * Matrix(zoom, zoom))
    blocks = _blocks(source, _own_words(source, read), placement)
    if read:
        move = _mover(Matrix(read.placement) * ~placement)
        scanned = with_words(read.blocks, lambda line: (replace(w, box=move(w.box)) for w in line.words))
        # What is digital on a scan is a header, a footer or a stamp.
        blocks.sort(key=lambda block: block[0].box[1])
        headers = sum(block[0].box[1] < height / 2 for block in blocks)
        blocks[headers:headers] = scanned
    return PageWords(width, height, tuple(placement), blocks, read.engine if read else "none")


def all_lines(source: pymupdf.Page, read: PageWords | None) -> list[list[str]]:
    """The text of `all_text`, block by block. Most pages need no boxes for that, which are half of the work."""
    words = [] if read else _own_words(source, None)
    if read or is_right_to_left("".join([word.text for word in words])):
        return [[line.text for line in block] for block in all_text(source, read).blocks]
    return [[" ".join([word.text for word in line]).rstrip() for line in block] for block in _grouped(words)]


def _own_words(source: pymupdf.Page, read: PageWords | None) -> list[_PdfWord]:
    """Less those for which the words that were read stand in."""
    found = cast(list[Any], source.get_text("words", flags=pymupdf.TEXT_MEDIABOX_CLIP))
    words = [_PdfWord((x0, y0, x1, y1), text, block, line) for x0, y0, x1, y1, text, block, line, _ in found]
    text = "".join([word.text for word in words])
    if UNKNOWN in text and has_textless_glyphs(source):
        words = [replace(word, text=rest) for word in words if (rest := word.text.replace(UNKNOWN, ""))]
    if not (read and read.blocks):
        return words
    if read.replaces == "all" or is_garbled(source, text):
        return []
    if read.replaces == "invisible":
        painted = [span["bbox"] for span in source.get_texttrace() if not is_invisible(span)]
        return [word for word in words if any(has_middle_of(box, word.box) for box in painted)]
    return words


def _blocks(source: pymupdf.Page, words: list[_PdfWord], placement: Matrix) -> list[Block]:
    to_pixels = _mover(source.rotation_matrix * ~to_display(source) * ~placement)
    return [[_line(line, to_pixels) for line in block] for block in _grouped(words)]


def _grouped(words: list[_PdfWord]) -> list[list[list[_PdfWord]]]:
    """Into blocks of lines."""
    blocks = (block for _, block in groupby(words, attrgetter("block")))
    return [[list(line) for _, line in groupby(block, attrgetter("line"))] for block in blocks]


def _line(words: list[_PdfWord], move: Callable[[Box], Box]) -> TextLine:
    line = [Word(word.text, move(word.box), 1.0) for word in words]
    if is_right_to_left("".join([word.text for word in words])):
        line[:-1] = (replace(word, joined=_is_cut(word, after)) for word, after in pairwise(line))
    return TextLine(line)


def _is_cut(word: Word, after: Word) -> bool:
    """PyMuPDF also ends a word where the direction of writing changes, as it does before an Arabic word's comma."""
    if word.text[-1].isalnum() and after.text[0].isalnum():
        return False
    left, top, right, bottom = word.box
    gap = max(after.box[0] - right, left - after.box[2], after.box[1] - bottom, top - after.box[3])
    return gap < 0.05 * (bottom - top) and is_right_to_left(word.text) != is_right_to_left(after.text)


def _mover(matrix: Matrix) -> Callable[[Box], Box]:
    """PyMuPDF's `Rect * Matrix` would take longer than finding the words."""
    a, b, c, d, e, f = matrix

    def move(box: Box) -> Box:
        left, top, right, bottom = box
        x, y, across, down = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
        x, y = x * a + y * c + e, x * b + y * d + f
        across, down = abs(across * a) + abs(down * c), abs(across * b) + abs(down * d)
        return max(0, round(x - across)), max(0, round(y - down)), round(x + across), round(y + down)

    return move


def _scale(matrix: Matrix) -> float:
    return math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))
