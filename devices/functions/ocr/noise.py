"""Removes the lines that an OCR engine made up from dirt and photographs."""

from statistics import median

from ...formats.words.page import Block, TextLine, mean_confidence

LONG_LINE_LETTERS = 16
"""A line with this many letters of the page's typical size is text, however low its confidence is."""


def remove_noise_lines(blocks: list[Block]) -> list[Block]:
    confident_heights = [_height(line) for block in blocks for line in block if mean_confidence(line.words) > 0.9]
    typical_height = median(confident_heights) if confident_heights else None
    kept = ([line for line in block if _is_text(line, typical_height)] for block in blocks)
    return [block for block in kept if block]


def letter_count(line: TextLine) -> int:
    return sum(map(str.isalnum, line.text))


def _is_text(line: TextLine, typical_height: float | None) -> bool:
    """Returns whether to keep a line. The shorter it is, the likelier it is noise, and the more confidence it needs."""
    letters, confidence = letter_count(line), mean_confidence(line.words)
    has_typical_size = typical_height is None or 0.6 * typical_height < _height(line) < 2 * typical_height
    if letters >= LONG_LINE_LETTERS and typical_height and has_typical_size:
        return True
    if letters >= 10:
        return confidence >= 0.6
    if letters >= 4:
        return confidence >= 0.72
    return letters > 0 and confidence >= (0.8 if has_typical_size else 0.92)


def _height(line: TextLine) -> int:
    left, top, right, bottom = line.words[0].box
    return right - left if line.turn in (90, 270) else bottom - top
