"""Turns the values in a query's rows into text, with the digits and the spelling that they have in the database.

A driver converts values to Python objects, and some lose information: the number 1234.50 in JSON becomes 1234.5, an
interval of one month becomes 30 days, and a postcode loses its zeros. So the drivers are told to leave those types as
text.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from math import isfinite
from typing import Any, cast

import msgspec
from sqlalchemy import CursorResult, Engine, event

from .database import MYSQL

Row = dict[str, Any]

_MYSQL_BIT = 16
"""The type's number in the protocol."""


class _Json(str):
    """The text of a JSON value, which needs no quotes as an element of an array."""


def keep_values_as_written(engine: Engine) -> None:
    if configure := {"psycopg": _configure_psycopg, "pymysql": _configure_pymysql}.get(engine.dialect.driver):
        event.listen(engine, "connect", configure)


def read_rows(result: CursorResult[Any], most: int | None) -> list[Row]:
    columns = result.cursor.description if result.cursor and result.dialect.name in MYSQL else ()
    flags = [name for name, kind, _, length, *_ in columns if (kind, length) == (_MYSQL_BIT, 1)]
    with result:
        rows = [dict(row) for row in (result.mappings().fetchmany(most) if most else result.mappings())]
    for row in rows:
        # A BIT(1) comes as one byte: 0 or 1 from a column, and "0" or "1" from an expression.
        row.update({name: row[name][0] & 1 for name in flags if isinstance(row[name], bytes)})
    return rows


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case date() | time():
            return value.isoformat()
        case float():
            return as_text(Decimal(repr(value)).normalize())
        case Decimal():
            return f"{value:f}"  # Without an exponent.
        case bytes():
            return value.hex()
        case bool() | dict() | list():
            return msgspec.json.encode(_for_json(value)).decode()
        case _:
            return str(value)


def _for_json(value: Any) -> Any:
    """Prepares a value for JSON. A decimal stays a string, because a reader of JSON would turn it into a float."""
    match value:
        case list():
            return [_for_json(element) for element in cast(list[Any], value)]
        case _Json():
            return msgspec.Raw(value.encode())
        case float() if isfinite(value):
            return msgspec.Raw(as_text(value))
        case float() | Decimal():
            return as_text(value)
        case _:
            return value


def _configure_psycopg(connection: Any, _record: object) -> None:
    from psycopg.adapt import Loader

    def load(parse: Callable[[str], object], *types: str) -> None:
        class FromText(Loader):
            def load(self, data: Any) -> object:
                return parse(str(data, connection.info.encoding))

        for name in types:
            connection.adapters.register_loader(name, FromText)

    load(_Json, "json", "jsonb")
    load(str, "interval", "record", "inet", "cidr")
    load(str, *(kind.name for kind in connection.adapters.types if kind.name.endswith("range")))
    load(partial(_parse_time, date), "date")
    load(partial(_parse_time, time), "time", "timetz")
    load(partial(_parse_time, datetime), "timestamp", "timestamptz")


def _parse_time(kind: type[date] | type[time], text: str) -> object:
    """Parses a date or time. Values that Python cannot represent, such as `infinity` and `24:00:00`, stay text."""
    with suppress(ValueError):
        return kind.fromisoformat(text)
    return text


def _configure_pymysql(connection: Any, _record: object) -> None:
    """Keeps only the decoders of floats and timestamps. The values of all other types stay text."""
    float_, double, timestamp, datetime_ = 4, 5, 7, 12  # Their numbers in the protocol.
    moment = partial(_parse_time, datetime)
    connection.decoders = {float_: Decimal, double: Decimal, timestamp: moment, datetime_: moment}
