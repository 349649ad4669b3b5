"""Runs the steps of the fast OCR engine on a page image."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from ....formats.words.binarisation import InkMask, binarise
from ....formats.words.components import Components
from ....formats.words.page import (
    Block,
    Box,
    TextLine,
    Word,
    contains_centre,
    filter_words,
    iter_words,
    join_unspaced,
    mean_confidence,
)
from ..page_image import PageImage
from ..result import OcrResult
from .layout import Layout, Row, Segment, analyse_layout
from .multilingual import recognize_multilingual
from .recognizer import load_recognizer

_PROMISING_CONFIDENCE, _LEGIBLE_CONFIDENCE = 0.8, 0.9
_SAMPLE_SIZE = 8
"""This many of the widest segments are recognised first. If none is promising, the page is probably not upright."""
_MAX_VERTICAL_LINES = 16
"""A page with more vertical lines than this is better recognised after rotating it."""


class FastOcr:
    def __init__(self, models: Sequence[Path]) -> None:
        """Raises `UnsupportedModel` if one of the models needs the Tesseract program."""
        self._recognizers = [load_recognizer(model) for model in models]

    def recognize(self, page_image: PageImage, skew: float, *, may_give_up: bool = False) -> OcrResult:
        image = page_image.image
        ink = binarise(image)
        layout = analyse_layout(ink, skew)
        segments = sorted(layout.segments, key=lambda segment: segment.right - segment.left, reverse=True)
        found = recognize_multilingual(image, segments[:_SAMPLE_SIZE], self._recognizers)
        is_promising = any(mean_confidence(words) > _PROMISING_CONFIDENCE for words in found.values() if words)
        if may_give_up and not is_promising:
            page = page_image.with_words(_to_blocks(layout, found), "fast")
            return OcrResult(page_image, skew, page, gave_up=len(segments) > _SAMPLE_SIZE)
        found |= recognize_multilingual(image, segments[_SAMPLE_SIZE:], self._recognizers)
        found = {segment: words for segment, words in found.items() if not _is_photo_noise(segment, words, ink)}
        blocks = _to_blocks(layout, found)
        for box in sorted(layout.vertical_lines, key=lambda box: box[3] - box[1], reverse=True)[:_MAX_VERTICAL_LINES]:
            if not _has_confident_word(box, blocks) and (line := self._recognize_vertical(image, box)):
                blocks = [*filter_words(blocks, lambda word, box=line.box: not contains_centre(box, word.box)), [line]]
        page = page_image.with_words(blocks, "fast")
        return OcrResult(page_image, skew, page, missed_share=_missed_share(layout.letters, blocks))

    def _recognize_vertical(self, image: Image.Image, box: Box) -> TextLine | None:
        """Recognises a vertical line both upward and downward, and returns the better result if it is legible."""
        left, top, right, bottom = box
        margin = right - left
        left, right = max(0, left - margin // 2), min(image.width, right + margin // 2)
        box = left, max(0, top - margin), right, min(image.height, bottom + margin)
        lines: list[TextLine] = []
        for turn in (90, 270):
            crop = image.crop(box).rotate(turn, expand=True)
            layout = analyse_layout(binarise(crop), 0)
            for line in chain(*_to_blocks(layout, recognize_multilingual(crop, layout.segments, self._recognizers))):
                if mean_confidence(line.words) > _LEGIBLE_CONFIDENCE and len(line.text) > 3:
                    lines.append(TextLine([_from_crop(word, box, turn) for word in line.words], turn))
        return max(lines, key=lambda line: mean_confidence(line.words) * len(line.text), default=None)


def _to_blocks(layout: Layout, recognized: dict[Segment, list[Word]]) -> list[Block]:
    def line(row: Row) -> TextLine:
        return TextLine([word for segment in row for word in join_unspaced(recognized.get(segment, []))])

    return [lines for block in layout.blocks if (lines := [each for each in map(line, block) if each.words])]


def _is_photo_noise(segment: Segment, words: list[Word], ink: InkMask) -> bool:
    """Detects a few doubtful letters surrounded by ink. They are part of a photograph, and must not join a line."""
    if sum(len(word.text) for word in words) > 4 or mean_confidence(words) > _PROMISING_CONFIDENCE:
        return False
    top, height = int(segment.top_at(segment.left)), int(segment.height)
    surroundings = ink[max(0, top - height) : top + 2 * height, max(0, segment.left - height) : segment.right + height]
    return bool(np.count_nonzero(surroundings) > 0.6 * surroundings.size)


def _missed_share(letters: Components, blocks: list[Block]) -> float:
    """Returns the fraction of the letters that are not inside a legible word."""
    boxes = [word.box for word in iter_words(blocks) if word.confidence > 0.5]
    x, y = (letters.left + letters.right) // 2, (letters.top + letters.bottom) // 2
    left, top, right, bottom = np.array(boxes, np.intp).reshape(-1, 4).T[:, :, None]
    step = len(x) // 200 + 1  # A sample is enough, and each letter is compared with every word.
    x, y = x[::step], y[::step]
    found = ((left <= x) & (x <= right) & (top <= y) & (y <= bottom)).any(axis=0)
    return int(np.count_nonzero(~found)) / max(100, len(found))


def _from_crop(word: Word, crop: Box, turn: int) -> Word:
    """Moves a word from a rotated crop back to the coordinates of the page image."""
    (left, top, right, bottom), (x0, y0, x1, y1) = crop, word.box
    if turn == 90:
        return replace(word, box=(right - y1, top + x0, right - y0, top + x1))
    return replace(word, box=(left + y0, bottom - x1, left + y1, bottom - x0))


def _has_confident_word(box: Box, blocks: list[Block]) -> bool:
    """Returns whether the box already has a confident word. A column of digits is also legible sideways."""
    confident = (word for word in iter_words(blocks) if word.confidence > _LEGIBLE_CONFIDENCE and len(word.text) > 2)
    return any(contains_centre(box, word.box) for word in confident)
