"""Prints CSV as a table, with every value as it was typed. The page is widened until all columns fit."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ....model.document import Document
from ....model.function import Work
from ....model.paper import A4
from ...formats.csv_separator import detect_separator
from ...formats.declarations import ComposeParams
from ...formats.plain_text import read_text
from .conversion import Conversion
from .text import write_text
from .text_layout import Breakable, breakable, write_sections

_MARGINS, _INSETS = 96, 8
_NARROW, _WIDE = 5.2, 8.2  # The widths in `text_layout.typ`, in points, of a digit and of the widest letters.
_LONGEST_CELL, _WIDEST_PAGE = 40, 14_400
_LONGEST_HEADING = 300
_CELLS_PER_SECTION = 20_000
_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,' ]*[%$€£)]?")


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    original, findings = read_text(document, params.encoding, work)
    separator, text = detect_separator(original)
    rows = _parse_rows(text, separator)
    header = next((index for index, row in enumerate(rows[:20]) if sum(map(bool, row)) > 1), 0)
    columns = [] if _is_ragged(rows) else list(zip_longest(*rows[header:], fillvalue=""))
    widths = [_column_width(column) for column in columns]
    if not columns or _page_size(widths)[0] > _WIDEST_PAGE:
        write_text(original, target)
        return Conversion(original, findings)
    titles = ["".join(row) for row in rows[:header]]
    write_sections(_sections(titles, columns, widths), text, target)
    return Conversion(text, findings)


def _is_ragged(rows: list[list[str]]) -> bool:
    """Returns whether a few long rows would fill the table with far more empty cells than the file has cells."""
    return len(rows) * max(map(len, rows), default=0) > 10 * sum(map(len, rows)) + _CELLS_PER_SECTION


def _sections(titles: list[str], columns: list[tuple[str, ...]], widths: list[float]) -> Iterator[dict[str, Any]]:
    cells = [[_fit_cell(cell, width) for cell in column] for column, width in zip(columns, widths, strict=True)]
    body = list(zip(*cells, strict=True))
    # A first row with a long text is no header, and would fill every page if it were repeated.
    has_header = all(len(column[0]) <= _LONGEST_HEADING and column[0].count("\n") < 5 for column in columns)
    header = body.pop(0) if has_header else ()
    width, height = _page_size(widths)
    layout = {
        "kind": "table",
        "width": width,
        "height": height,
        "columns": [width + _INSETS for width in widths],
        "numeric": [all(_NUMBER.fullmatch(cell.strip()) for cell in column[1:] if cell) for column in columns],
        "header": header,
    }
    step = max(1, _CELLS_PER_SECTION // len(columns))
    for start in range(0, len(body) or 1, step):
        yield layout | {
            "titles": [] if start else [breakable(title, 60) for title in titles],
            "cells": [cell for row in body[start : start + step] for cell in row],
        }


def _page_size(widths: list[float]) -> tuple[float, float]:
    """Returns A4 if the columns fit on it, and otherwise a landscape page with the proportions of A4."""
    short, long = A4
    needed = sum(widths) + _INSETS * len(widths) + _MARGINS
    if needed <= short:
        return A4
    width = max(needed, long)
    return width, width * short / long


def _parse_rows(text: str, separator: str) -> list[list[str]]:
    """Returns no rows if cutting the text into cells would be a guess. The text is then printed as it was typed."""
    if re.fullmatch(r"[^,\n]*\n(?:\s*+-?[\d.]++(?:,\d++)?+)*+\s*+", text):
        return []  # This is a single column of numbers with decimal commas.
    spaced = f'{separator} "' in text
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        return [row for row in rows if "".join(row).strip()]
    except csv.Error:
        return []  # A stray quotation mark would swallow the rows after it.


def _text_width(text: str) -> float:
    return len(text) * _NARROW + len(re.findall(r"[A-Zmw@%&\u0400-\U0003ffff]", text)) * (_WIDE - _NARROW)


def _column_width(column: tuple[str, ...]) -> float:
    return min(max(_WIDE, *map(_text_width, column)), _LONGEST_CELL * _NARROW)


def _fit_cell(cell: str, width: float) -> Breakable:
    longest_word = len(cell) if _text_width(cell) <= width else int(width / _WIDE)
    return breakable(cell, max(1, longest_word))
