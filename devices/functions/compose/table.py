"""CSV as a table, every value as it was typed. The page widens until all columns fit."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from ....model.document import Document, Finding
from ....model.function import Work
from ..inspect.fidelity import check_text
from . import ComposeParams
from . import text as plain_text
from .plain import breakable, typeset

_A4 = (595.28, 841.89)
_MARGINS, _INSETS = 96, 8
_NARROW, _WIDE = 5.2, 8.2  # Points that `plain.typ` needs for a digit, and for the widest letters.
_LONGEST_CELL, _WIDEST_PAGE = 40, 14_400
_CELLS_A_JOB = 20_000
_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,' ]*[%$€£)]?")

csv.field_size_limit(1 << 30)


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Iterator[Finding]:
    text = plain_text.read(document, work)
    if stated := re.match(r'"?sep=([^"\r\n])"?\r?\n', text):
        text = text[stated.end() :]
    rows = _table(text, stated[1] if stated else _separator(text))
    start = next((index for index, row in enumerate(rows[:20]) if sum(map(bool, row)) > 1), 0)
    columns = list(zip_longest(*rows[start:], fillvalue=""))
    widths = [_width(column) for column in columns]
    needed = sum(widths) + _INSETS * len(widths) + _MARGINS
    if not rows or needed > _WIDEST_PAGE:
        return plain_text.write(document, target, params, work)
    cells = [
        [breakable(cell, _longest_word(cell, width)) for cell in column]
        for column, width in zip(columns, widths, strict=True)
    ]
    header, *body = zip(*cells, strict=True)
    layout = {
        "kind": "table",
        "width": _A4[0] if needed <= _A4[0] else max(needed, _A4[1]),
        "height": _A4[1] if needed <= _A4[0] else max(needed, _A4[1]) * _A4[0] / _A4[1],
        "columns": [width + _INSETS for width in widths],
        "numeric": [all(_NUMBER.fullmatch(cell.strip()) for cell in column[1:] if cell) for column in columns],
        "header": header,
    }
    titles = [breakable("".join(row), 60) for row in rows[:start]]
    step = max(1, _CELLS_A_JOB // len(columns))
    jobs = (
        layout | {"titles": [] if at else titles, "cells": [cell for row in body[at : at + step] for cell in row]}
        for at in range(0, len(body) or 1, step)
    )
    typeset(jobs, text, target)
    return check_text(text, target, document.name)


def _table(text: str, separator: str) -> list[list[str]]:
    """No rows where cutting the text into cells would be a guess. It is then shown as it was typed."""
    if re.fullmatch(r"[^,\n]*\n(?:\s*+-?[\d.]++(?:,\d++)?+)*+\s*+", text):
        return []  # One column, with decimal commas.
    try:
        return [row for row in _rows(text, separator, strict=True) if "".join(row).strip()]
    except csv.Error:
        return []  # A stray quotation mark, which would swallow the rows after it.


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    spaced = f'{separator} "' in text
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=spaced, strict=strict)


def _separator(text: str) -> str:
    """The one that gives most rows the same number of cells. A comma comes last, since it is also a decimal mark."""

    def agreement(separator: str) -> tuple[int, int]:
        lengths = Counter(len(row) for row in islice(_rows(text[: 1 << 16], separator), 100) if len(row) > 1)
        return max(((rows, length) for length, rows in lengths.items()), default=(0, 0))

    return max("\t;|,", key=agreement)


def _extent(text: str) -> float:
    return len(text) * _NARROW + len(re.findall(r"[A-Zmw@%&\u0400-\U0003ffff]", text)) * (_WIDE - _NARROW)


def _width(column: tuple[str, ...]) -> float:
    return min(max(_WIDE, *map(_extent, column)), _LONGEST_CELL * _NARROW)


def _longest_word(cell: str, width: float) -> int:
    return max(1, len(cell) if _extent(cell) <= width else int(width / _WIDE))
