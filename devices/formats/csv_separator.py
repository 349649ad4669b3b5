"""Detects which character separates the cells of a CSV file."""

import csv
import io
import re
from collections import Counter
from itertools import islice

_SEPARATORS = "\t;|,"
"""A comma comes last, since it is also a decimal mark."""
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 100, 100_000
_HINT = re.compile(r'"?sep=([^"\r\n])"?[\t;,]*(?=[\r\n])', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t;|,\r\n]) *+"(?:[^"]|"")*+"(?![^\t;|,\r\n])')

csv.field_size_limit(1 << 30)


def detect_separator(text: str) -> tuple[str, str]:
    """Returns the separator, and the text with Excel's `sep=` line left blank."""
    if hint := _HINT.match(text):
        return hint[1], text[hint.end() :]
    # Quoted cells are masked, because a wrong separator would read their lines as rows.
    sample = _QUOTED_CELL.sub("x", text[:_SAMPLE_CHARACTERS])
    return max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate)), text


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """Returns a score for how many of the first rows get the same number of cells, and that number."""
    scores = Counter[int]()
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in islice(reader, _SAMPLE_ROWS):
        # With the wrong separator, the quotes around cells are left in them.
        scores[len(cells)] += 1 if '"' in "".join(cells) else 2
    return max(((score, width) for width, score in scores.items() if width > 1), default=(0, 0))
