"""What the queries of every table need in order to write rows."""

from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite

_encode = msgspec.json.Encoder().encode


def to_json(value: object) -> str:
    return _encode(value).decode()


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Inserts the rows whose key is not in the table yet, so that the write is safe to repeat."""
    if rows:
        connection.execute(insert_ignoring_conflicts(connection.dialect.name, table), rows)


def insert_ignoring_conflicts(dialect: str, table: Table) -> Insert:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table).on_conflict_do_nothing()
