"""Finds out whether a database has changed a key in order to compare it, and so has found another key's rows.

A key is bound as text. Compared with a number or a date, PostgreSQL refuses a key that is none. MariaDB reads as much
of it as it can, so that `12-B` is 12 and `nonsense` is 0, and leaves a warning. A few conversions leave no sign at all.
Those are found by asking again with a slightly different key.
"""

import re

from sqlalchemy.exc import DataError, DBAPIError

from .database import error_code, error_text
from .places import Lookup

_MYSQL_CONVERSIONS = (1292, 1366, 1367, 1411, 1916, 1918)
"""Warnings that a value was not of the type that it is compared with or cast to."""
_MYSQL_MIXED_COLLATIONS = ("1267", "1270", "1271")
_QUOTED = re.compile(r"""(['"])(.+)\1""")
_MAY_BE_ESCAPED = re.compile(r"[^ -~]|\\")
_INTEGER_CAST = re.compile(r"CAST\s*\(\s*:key\s+AS\s+\w*INT", re.IGNORECASE)


def refuses_key(error: DBAPIError, lookup: Lookup) -> bool:
    message = error_text(error)
    if error_code(error) in _MYSQL_MIXED_COLLATIONS:  # The column's character set lacks a letter of the key.
        return "COERCIBLE" in message and not lookup["key"].isascii()
    return isinstance(error, DataError) and ("parameter $" in message or _quotes_key(message, lookup))


def warns_of_key(number: int, message: str, lookup: Lookup) -> bool:
    return number in _MYSQL_CONVERSIONS and _quotes_key(message, lookup)


def lookalikes(key: str, query: str) -> list[str]:
    """Other keys, which give the same rows as this one only if the database changes it without a warning."""
    has_exponent = re.fullmatch(r"\s*[+-]?[\d.]+[eE][+-]?\d+\s*", key)
    if has_exponent or (_INTEGER_CAST.search(query) and not re.fullmatch(r"\s*[+-]?\d+\s*", key)):
        # As numbers, 12E3 and 012E3 are both 12000. SQLite's CAST makes 12 of both 12-B and 012-B.
        return [re.sub(r"\A\s*[+-]?", r"\g<0>" + "0" * 20, key)]
    if fraction := re.fullmatch(r"\s*([+-]?)(\d*)\.(\d*)[1-9]0*\s*", key):
        # MariaDB rounds to the scale of an indexed DECIMAL. If it rounds 1.251, then 1.25 or 1.26 gives the same.
        sign, whole, decimals = fraction.groups()
        below = int(whole + decimals or 0)
        return [f"{sign}{digits}e-{len(decimals)}" for digits in (below, below + 1)]
    return []


def _quotes_key(message: str, lookup: Lookup) -> bool:
    """Whether a complaint about a value is about a key, or a part of one, rather than about stored data."""
    if not (quoted := _QUOTED.search(message)):
        return False
    # MariaDB cuts a long value short, and replaces or escapes some characters. Compare up to the first of those.
    value = _MAY_BE_ESCAPED.sub("?", quoted[2].removesuffix("..."))
    start = "".join(value.partition("?")[:2]).lower()
    return any(start in _MAY_BE_ESCAPED.sub("?", key).lower() for key in lookup.values())
