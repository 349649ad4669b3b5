"""The text that a page has by itself, in the page model."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from itertools import groupby
from typing import Any, cast

import pymupdf
from msgspec.structs import replace
from pymupdf import Matrix

from .contents import is_invisible, to_display
from .page import Block, Box, Line, Page, Word, holds, keep_words, words_of
from .sheet import as_placement

_DPI = 300
"""For a page that has no scan to go by."""


def without_doubles(page: Page, source: pymupdf.Page) -> Page:
    """Less the words that the page has as text already, in the same place."""
    known = list(words_of(_blocks(source, Matrix(page.placement), page.replaces)))

    def is_new(word: Word) -> bool:
        return not any(holds(each.box, word.box) and word.text.casefold() in each.text.casefold() for each in known)

    return replace(page, blocks=keep_words(page.blocks, is_new))


def all_text(source: pymupdf.Page, read: Page | None) -> Page:
    """What the page has and what was read on it, in pixels of the page as it is shown."""
    to_shown = to_display(source)
    zoom = abs(_determinant(Matrix(read.placement) * to_shown)) ** -0.5 if read else _DPI / 72
    placement = ~(to_shown * Matrix(zoom, zoom))
    blocks = _blocks(source, placement, read.replaces if read else "nothing")
    if read:
        move = Matrix(read.placement) * ~placement
        scanned = [
            [Line([replace(word, box=_moved(word.box, move)) for word in line.words], line.turn) for line in block]
            for block in read.blocks
        ]
        # What is digital on a scan is a header, a footer or a stamp.
        above = sum(block[0].box[1] < source.rect.height * zoom / 2 for block in blocks)
        blocks.sort(key=lambda block: block[0].box[1])
        blocks[above:above] = scanned
    width, height = round(source.rect.width * zoom), round(source.rect.height * zoom)
    return Page(width, height, as_placement(placement), blocks, read.engine if read else "none")


def _blocks(source: pymupdf.Page, placement: Matrix, replaced: str) -> list[Block]:
    if replaced == "all":
        return []
    to_pixels = source.rotation_matrix * ~to_display(source) * ~placement
    found = cast(list[Any], source.get_text("words", flags=pymupdf.TEXT_MEDIABOX_CLIP))
    if replaced == "invisible":
        painted = [span["bbox"] for span in source.get_texttrace() if not is_invisible(span)]
        found = [word for word in found if any(holds(box, word[:4]) for box in painted)]
    return [
        [
            Line([Word(word[4], _moved(word[:4], to_pixels), 1.0) for word in line])
            for _, line in groupby(block, lambda word: word[6])
        ]
        for _, block in groupby(found, lambda word: word[5])
    ]


def _moved(box: Box, by: Matrix) -> Box:
    """PyMuPDF's `Rect * Matrix` would take longer than finding the words."""
    x, y, across, down = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, (box[2] - box[0]) / 2, (box[3] - box[1]) / 2
    x, y = x * by.a + y * by.c + by.e, x * by.b + y * by.d + by.f
    across, down = abs(across * by.a) + abs(down * by.c), abs(across * by.b) + abs(down * by.d)
    return max(0, round(x - across)), max(0, round(y - down)), round(x + across), round(y + down)


def _determinant(matrix: Matrix) -> float:
    return matrix.a * matrix.d - matrix.b * matrix.c
