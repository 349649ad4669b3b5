"""The small building blocks that the queries of all tables share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


def to_json(value: object) -> str:
    return _encode(value).decode()


def batches(items: Sequence[T], size: int = 1000) -> Iterator[Sequence[T]]:
    """Splits a list, for example to keep `IN (...)` within the number of parameters that a statement may have."""
    return (items[start : start + size] for start in range(0, len(items), size))


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Inserts the rows whose key is not in the table yet, so that the write is safe to repeat."""
    if rows:
        connection.execute(insert_ignoring_conflicts(connection.dialect.name, table), rows)


def insert_ignoring_conflicts(dialect: str, table: Table) -> Insert:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table).on_conflict_do_nothing()
