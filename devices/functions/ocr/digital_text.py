"""Extracts the digital text of a PDF page, and combines it with the words that OCR found on the page."""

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

from ...formats.pdf.drawing import as_tuple, to_display
from ...formats.pdf.page_contents import is_invisible
from ...formats.pdf.undecodable_text import UNKNOWN, has_textless_glyphs, is_garbled
from ...formats.words.page import (
    Block,
    Box,
    PageWords,
    TextLine,
    Word,
    contains_centre,
    filter_words,
    is_right_to_left,
    iter_words,
    replace_words,
)

_DPI = 300
"""The resolution of the boxes on a page that was not recognised."""


class _PdfWord(Struct):
    box: Box
    """In points."""
    text: str
    block: int
    line: int


def remove_duplicates(page: PageWords, source: pymupdf.Page) -> PageWords:
    """Removes the recognised words that the page already has as digital text in the same position."""
    known = list(iter_words(_to_blocks(source, _digital_words(source, page), Matrix(page.placement))))

    def is_new(word: Word) -> bool:
        text = word.text.casefold()
        return not any(contains_centre(each.box, word.box) and text in each.text.casefold() for each in known)

    return replace(page, blocks=filter_words(page.blocks, is_new))


def combine_words(source: pymupdf.Page, recognized: PageWords | None) -> PageWords:
    """Returns the page's digital and recognised words together, in pixels of the page as displayed."""
    zoom = 1 / _scale(Matrix(recognized.placement) * to_display(source)) if recognized else _DPI / 72
    width, height = round(source.rect.width * zoom), round(source.rect.height * zoom)
    placement = ~(to_display(source) * Matrix(zoom, zoom))
    blocks = _to_blocks(source, _digital_words(source, recognized), placement)
    if recognized:
        move = _box_transform(Matrix(recognized.placement) * ~placement)
        scanned = replace_words(recognized.blocks, lambda line: (replace(w, box=move(w.box)) for w in line.words))
        # Digital text on a scan is a header, a footer or a stamp, so it goes before or after the recognised text.
        blocks.sort(key=lambda block: block[0].box[1])
        headers = sum(block[0].box[1] < height / 2 for block in blocks)
        blocks[headers:headers] = scanned
    return PageWords(width, height, as_tuple(placement), blocks, recognized.engine if recognized else "none")


def combine_lines(source: pymupdf.Page, recognized: PageWords | None) -> list[list[str]]:
    """Returns the lines of `combine_words` by block. Most pages need no boxes for this, which halves the time."""
    words = [] if recognized else _digital_words(source, None)
    if recognized or is_right_to_left("".join([word.text for word in words])):
        return [[line.text for line in block] for block in combine_words(source, recognized).blocks]
    return [[" ".join([word.text for word in line]).rstrip() for line in block] for block in _group_lines(words)]


def _digital_words(source: pymupdf.Page, recognized: PageWords | None) -> list[_PdfWord]:
    """Returns the page's digital words, except those that the recognised words replace."""
    found = cast(list[Any], source.get_text("words", flags=pymupdf.TEXT_MEDIABOX_CLIP))
    words = [_PdfWord((x0, y0, x1, y1), text, block, line) for x0, y0, x1, y1, text, block, line, _ in found]
    text = "".join([word.text for word in words])
    if UNKNOWN in text and has_textless_glyphs(source):
        words = [replace(word, text=rest) for word in words if (rest := word.text.replace(UNKNOWN, ""))]
    if not (recognized and recognized.blocks):
        return words
    if recognized.replaces == "all" or is_garbled(source, text):
        return []
    if recognized.replaces == "invisible":
        visible = [span["bbox"] for span in source.get_texttrace() if not is_invisible(span)]
        return [word for word in words if any(contains_centre(box, word.box) for box in visible)]
    return words


def _to_blocks(source: pymupdf.Page, words: list[_PdfWord], placement: Matrix) -> list[Block]:
    to_pixels = _box_transform(source.rotation_matrix * ~to_display(source) * ~placement)
    return [[_to_line(line, to_pixels) for line in block] for block in _group_lines(words)]


def _group_lines(words: list[_PdfWord]) -> list[list[list[_PdfWord]]]:
    """Groups the words into lines, and the lines into blocks."""
    blocks = (block for _, block in groupby(words, attrgetter("block")))
    return [[list(line) for _, line in groupby(block, attrgetter("line"))] for block in blocks]


def _to_line(words: list[_PdfWord], move: Callable[[Box], Box]) -> TextLine:
    line = [Word(word.text, move(word.box), 1.0) for word in words]
    if is_right_to_left("".join([word.text for word in words])):
        line[:-1] = (replace(word, joined=_is_split_word(word, after)) for word, after in pairwise(line))
    return TextLine(line)


def _is_split_word(word: Word, after: Word) -> bool:
    """Detects a word that PyMuPDF split where the writing direction changes, as before an Arabic word's comma."""
    if word.text[-1].isalnum() and after.text[0].isalnum():
        return False
    left, top, right, bottom = word.box
    gap = max(after.box[0] - right, left - after.box[2], after.box[1] - bottom, top - after.box[3])
    return gap < 0.05 * (bottom - top) and is_right_to_left(word.text) != is_right_to_left(after.text)


def _box_transform(matrix: Matrix) -> Callable[[Box], Box]:
    """Returns a function that transforms boxes. PyMuPDF's `Rect * Matrix` takes longer than extracting the words."""
    a, b, c, d, e, f = matrix

    def move(box: Box) -> Box:
        left, top, right, bottom = box
        x, y, dx, dy = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
        x, y = x * a + y * c + e, x * b + y * d + f
        dx, dy = abs(dx * a) + abs(dy * c), abs(dx * b) + abs(dy * d)
        return max(0, round(x - dx)), max(0, round(y - dy)), round(x + dx), round(y + dy)

    return move


def _scale(matrix: Matrix) -> float:
    return math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))
