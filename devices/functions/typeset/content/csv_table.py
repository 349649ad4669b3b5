"""Reads CSV as spreadsheets save it: with their locale's separator, titles above the table, and blank rows."""

import csv
import io
import re
from itertools import zip_longest
from typing import NamedTuple

from .....model.failure import Fault
from ....formats.csv_separator import detect_separator
from .fields import field_name

_SAMPLE_ROWS = 50
_TOTAL = re.compile(
    r"(grand )?totals?|total (général|general|geral)|totale( complessivo)?|(eind)?totaal|sum|som|somme|suma|summa|summe"
    r"|gesamt(summe|ergebnis)?|ergebnis|razem|celkem|összesen|toplam|итого|всего|[合总總][计計]|합계",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"([A-Z]{3})?[\W\d]+([^\W\d]{1,3}\.?)?")


class CsvRow(NamedTuple):
    line: int
    cells: dict[str, str]


class _CsvLine(NamedTuple):
    number: int
    cells: list[str]


class _MalformedCsv(Exception):
    """Its arguments are the end of the message, and the remedy."""


def read_rows(name: str, text: str) -> list[CsvRow]:
    try:
        return _rows_under_header(_non_blank_lines(text.removeprefix("\ufeff")))
    except _MalformedCsv as error:
        reason, remedy = error.args
        raise Fault("malformed-csv", f"'{name}' is not XML or JSON, and as CSV it {reason}.", remedy) from None


def _non_blank_lines(text: str) -> list[_CsvLine]:
    separator, text = detect_separator(text)
    # The reader is strict, because a quote that is never closed would swallow the records after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    lines: list[_CsvLine] = []
    number = 1
    try:
        for cells in reader:
            lines.append(_CsvLine(number, [cell.strip() for cell in cells]))
            number = reader.line_num + 1
    except csv.Error:
        why = f"is broken in line {number}, where a quoted cell does not end with its closing quote"
        raise _MalformedCsv(why, "Close each quote at the end of its cell, and double any quote inside it.") from None
    return [line for line in lines if any(line.cells)]


def _rows_under_header(lines: list[_CsvLine]) -> list[CsvRow]:
    # A title fills only a cell or two. The header is the first row that is more than half as full as the fullest.
    widths = [sum(map(bool, line.cells)) for line in lines[:_SAMPLE_ROWS]]
    start = next((index for index, width in enumerate(widths) if 2 * width > max(widths)), 0)
    # Reports repeat the header on each page.
    body = [line for line in lines[start:] if line.cells != lines[start].cells]
    if not body:
        raise _MalformedCsv("has no records under a row of column names", "Send a row for each record.")
    _check_header(lines[start])
    _check_last_line(body)
    return [_row(lines[start], line) for line in body]


def _check_header(header: _CsvLine) -> None:
    titles: dict[str, str] = {}
    for title in filter(None, header.cells):
        if earlier := titles.get(field_name(title)):
            why = f"has one column name twice, as both '{earlier}' and '{title}' in line {header.number}"
            raise _MalformedCsv(why, "Name each column once.")
        titles[field_name(title)] = title


def _check_last_line(body: list[_CsvLine]) -> None:
    """Refuses the totals or the footer of a report, which would get a letter of their own."""
    *records, last = body
    if _is_totals(last.cells):
        raise _MalformedCsv(f"ends with a row of totals, in line {last.number}", "Remove it, since it is no record.")
    if len(last.cells) == 1 and records and all(len(each.cells) > 2 for each in records):
        why = f"ends with '{last.cells[0]}', in line {last.number}, which has none of the other columns"
        raise _MalformedCsv(why, "Remove it or, if it is a record, put a separator after it.")


def _is_totals(cells: list[str]) -> bool:
    label, *amounts = filter(None, cells)
    return bool(_TOTAL.fullmatch(label.rstrip(": \xa0")) and amounts and all(map(_AMOUNT.fullmatch, amounts)))


def _row(header: _CsvLine, line: _CsvLine) -> CsvRow:
    cells: dict[str, str] = {}
    for title, cell in zip_longest(header.cells, line.cells, fillvalue=""):
        if title:
            cells[title] = cell
        elif cell:
            remedy = (
                f"Name each column in line {header.number}, or remove that line if it is a title. "
                "Put quotes around a cell that holds the separator."
            )
            raise _MalformedCsv(f"has '{cell}' in line {line.number} under no column name", remedy)
    return CsvRow(line.number, cells)
