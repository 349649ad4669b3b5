"""Drops the lines that an engine read into dirt and photographs."""

from statistics import median

from .page import Block, Line, confidence_of


def without_junk(blocks: list[Block]) -> list[Block]:
    sure = [_height(line) for block in blocks for line in block if confidence_of(line.words) > 0.9]
    usual = median(sure) if sure else None
    kept = ([line for line in block if _is_text(line, usual)] for block in blocks)
    return [block for block in kept if block]


def _is_text(line: Line, usual: float | None) -> bool:
    """The shorter a line, the likelier it is chance. A long one of a usual size stays, for a verifier to see."""
    letters = sum(map(str.isalnum, line.text))
    usual_size = usual is None or 0.6 * usual < _height(line) < 2 * usual
    if letters >= 16 and usual and usual_size:
        return True
    needed = 0.6 if letters >= 10 else 0.72 if letters >= 4 else 0.8 if usual_size else 0.92
    return letters > 0 and confidence_of(line.words) >= needed


def _height(line: Line) -> int:
    left, top, right, bottom = line.words[0].box
    return right - left if line.turn in (90, 270) else bottom - top
