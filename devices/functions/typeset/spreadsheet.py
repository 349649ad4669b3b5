"""CSV as spreadsheets save it: in their locale's encoding and separator, with titles above and blank rows between."""

import csv
import io
import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ....model.failure import Fault

_SEPARATORS = "\t;,|"
_HINT = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|ergebnis|[合总總][计計]):?", re.IGNORECASE)
_AMOUNT = re.compile(r"([A-Z]{3})?[\W\d]+([A-Z]{3})?")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


@lru_cache(maxsize=1024)
def plain(label: str) -> str:
    """`First Name`, `first_name` and `firstName` are all `first-name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", label)).lower()
    # By category, since `\w` would cut Hindi and Thai words at their vowel marks.
    return (
        "-".join("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in spaced).split()) or label
    )


def read(name: str, source: bytes, encoding: str) -> list[Row]:
    try:
        text = source.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except (LookupError, UnicodeError) as error:
        raise Fault("unknown-encoding", f"'{name}' is not {encoding}: {error}.", "Save it as CSV UTF-8.") from None
    if hint := _HINT.match(text):
        separator, text = hint[1], "\n" + text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    rows = _rows(name, text, separator)
    # A title fills a cell or two; the header is the first row that is about as full as any.
    widths = [sum(map(bool, cells)) for _, cells in rows[:50]]
    start = next((index for index, width in enumerate(widths) if 2 * width > max(widths)), len(rows))
    if start + 1 >= len(rows):
        raise _malformed(name, "has no records under a row of column names", "Send a row for each record.")
    line, header = rows[start]
    titles: dict[str, str] = {}
    for title in filter(None, header):
        if plain(title) in titles:
            raise _malformed(
                name, f"has one column name twice, as both '{titles[plain(title)]}' and '{title}' in line {line}"
            )
        titles[plain(title)] = title
    for line, cells in rows[start + 1 :]:
        if stray := [cell for index, cell in enumerate(cells) if cell and not "".join(header[index : index + 1])]:
            raise _malformed(name, f"has '{stray[0]}' in line {line} under no column name")
    line, last = rows[-1]
    if _is_totals(last):
        message = f"'{name}' ends with a row of totals, in line {line}, which would be typeset as a record."
        raise Fault("malformed-csv", message, "Remove that row.")
    return [
        Row(line, {title: cell for title, cell in zip(header, cells + [""] * len(header), strict=False) if title})
        for line, cells in rows[start + 1 :]
        if cells != header
    ]


def _is_totals(cells: list[str]) -> bool:
    label, *amounts = filter(None, cells)
    return bool(_TOTAL.fullmatch(label) and amounts and all(map(_AMOUNT.fullmatch, amounts)))


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows the separator cuts into the same number of cells, and that number."""
    rows = islice(csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator, skipinitialspace=True), 50)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(name: str, text: str, separator: str) -> list[tuple[int, list[str]]]:
    # Strict, because a quote that is never closed would swallow the records after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[tuple[int, list[str]]] = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise _malformed(name, f"is broken in line {line}: {error}") from None
    return [row for row in rows if any(row[1])]


def _malformed(
    name: str, why: str, remedy: str = "Name each column once, and put quotes around a cell that holds the separator."
) -> Fault:
    return Fault("malformed-csv", f"'{name}' is not XML or JSON, and as CSV it {why}.", remedy)
