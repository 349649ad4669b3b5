"""Drops the lines that an engine read into dirt and photographs."""

from statistics import median

from ...formats.words.page import Block, TextLine, confidence_of

LONG_LINE = 16
"""Letters. A line that has as many, in the page's usual size, is text however badly it was read."""


def without_junk(blocks: list[Block]) -> list[Block]:
    sure = [_height(line) for block in blocks for line in block if confidence_of(line.words) > 0.9]
    usual_height = median(sure) if sure else None
    kept = ([line for line in block if _is_text(line, usual_height)] for block in blocks)
    return [block for block in kept if block]


def letter_count(line: TextLine) -> int:
    return sum(map(str.isalnum, line.text))


def _is_text(line: TextLine, usual_height: float | None) -> bool:
    """The shorter a line, the likelier it is chance, and the more confidence it needs."""
    letters, confidence = letter_count(line), confidence_of(line.words)
    has_usual_size = usual_height is None or 0.6 * usual_height < _height(line) < 2 * usual_height
    if letters >= LONG_LINE and usual_height and has_usual_size:
        return True
    if letters >= 10:
        return confidence >= 0.6
    if letters >= 4:
        return confidence >= 0.72
    return letters > 0 and confidence >= (0.8 if has_usual_size else 0.92)


def _height(line: TextLine) -> int:
    left, top, right, bottom = line.words[0].box
    return right - left if line.turn in (90, 270) else bottom - top
