"""Detects when a database has converted a key in order to compare it, and so has found the rows of another key.

A key is bound as text. When it is compared with a number or a date, PostgreSQL rejects a key that is not of that type.
MariaDB reads as much of it as it can, so that `12-B` is 12 and `nonsense` is 0, and leaves a warning. A few conversions
leave no trace. Those are detected by running the query again with a slightly different key.
"""

import re
from collections.abc import Callable
from decimal import Decimal

from sqlalchemy.exc import DataError, DBAPIError

from .connector import Lookup
from .database import MYSQL, error_code, error_text
from .sql_values import Row

_MYSQL_CONVERSIONS = (1292, 1366, 1367, 1411, 1916, 1918)
"""Warnings that a value was not of the type that it is compared with or cast to."""
_MYSQL_MIXED_COLLATIONS = ("1267", "1270", "1271")
_QUOTED = re.compile(r"""(['"])(.+)\1""")
_MAY_BE_ESCAPED = re.compile(r"[^ -~]|\\")
_INTEGER_CAST = re.compile(r"CAST\s*\(\s*:key\s+AS\s+\w*INT", re.IGNORECASE)
_PLAIN_COMPARISON = re.compile(r"[=<>]\s*:key")
_INTEGER = re.compile(r"\s*[+-]?\d+\s*")
_WITH_DECIMALS = re.compile(r"\s*[+-]?\d*\.\d+\s*", re.ASCII)
_WITH_EXPONENT = re.compile(r"\s*[+-]?[\d.]+[eE][+-]?\d+\s*")


def refuses_key(error: DBAPIError, query: str, lookup: Lookup) -> bool:
    message = error_text(error)
    if error_code(error) in _MYSQL_MIXED_COLLATIONS:  # The column's character set lacks a letter of the key.
        return "COERCIBLE" in message and not lookup["key"].isascii()
    return isinstance(error, DataError) and ("parameter $" in message or _quotes_key(message, query, lookup))


def warns_of_key(number: int, message: str, query: str, lookup: Lookup) -> bool:
    return number in _MYSQL_CONVERSIONS and _quotes_key(message, query, lookup)


def changes_key_silently(
    dialect: str, query: str, key: str, rows: list[Row], rows_for: Callable[[str | Decimal], list[Row]]
) -> bool:
    """Returns whether the key gave `rows` only after a conversion. `rows_for` runs the query with another key."""

    def is_read_as_number() -> bool:
        return rows_for(re.sub(r"\A\s*[+-]?", r"\g<0>" + "0" * 20, key)) == rows  # Leading zeros change any text.

    if _WITH_EXPONENT.fullmatch(key):  # As a number, 12E3 is 12000.
        return is_read_as_number()
    if _INTEGER_CAST.search(query) and not _INTEGER.fullmatch(key):  # SQLite's CAST makes 12 of 12-B.
        return is_read_as_number()
    if dialect in MYSQL and _WITH_DECIMALS.fullmatch(key):
        # MariaDB rounds the text 1.251 to the scale of an indexed column, but compares the number 1.251 exactly.
        return is_read_as_number() and not rows_for(Decimal(key))
    return False


def _quotes_key(message: str, query: str, lookup: Lookup) -> bool:
    """Returns whether an error message about a value is about a key rather than about stored data."""
    if not (quoted := _QUOTED.search(message)):
        return False
    # MariaDB cuts a long value short, and replaces or escapes some characters. Compare up to the first of those.
    value = _comparable(quoted[2].removesuffix("..."))
    start = "".join(value.partition("?")[:2])
    keys = [_comparable(key) for key in lookup.values()]
    if ":key" in _PLAIN_COMPARISON.sub("", query):  # The query may take the key apart.
        return any(start in key for key in keys)
    is_whole = not (start.endswith("?") or quoted[2].endswith("..."))
    return any(key == start if is_whole else key.startswith(start) for key in keys)


def _comparable(text: str) -> str:
    return _MAY_BE_ESCAPED.sub("?", text).strip().lower()
