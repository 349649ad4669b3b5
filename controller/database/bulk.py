"""Reads and writes many rows as one JSON array, in one parameter or one result value.

Use it only where rows come by the thousand, as when jobs are accepted and finished. Elsewhere use SQLAlchemy directly.
With `executemany`, the database work for a short job took 43 instead of 27 microseconds of CPU on SQLite, and 135
instead of 50 on PostgreSQL, where the whole job takes about 100. A driver also releases the GIL for every row, and has
to win it back from a busy event loop.

Callers name their columns. The JSON holds arrays rather than objects, which saves 3 microseconds for each job.
Statements are cached, so pass the same `Select` or `Update` object every time.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    Select,
    Subquery,
    Table,
    Text,
    Update,
    bindparam,
    cast,
    func,
    select,
    true,
)
from sqlalchemy.dialects import postgresql

from .rows import insert_ignoring_conflicts, to_json

Row = Mapping[str, object]


def read(connection: Connection, query: Select[*tuple[Any, ...]], params: Row | None = None) -> list[dict[str, Any]]:
    """Returns the query's rows, in no particular order."""
    text = connection.execute(_select(connection.dialect.name, query), params).scalar_one()
    names = query.selected_columns.keys()
    return [dict(zip(names, values, strict=True)) for values in msgspec.json.decode(text)]


def insert_missing(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Inserts the rows whose key is not in the table yet."""
    if rows:
        connection.execute(_insert(connection.dialect.name, table, tuple(rows[0])), pack(rows))


def update(connection: Connection, statement: Update, rows: Sequence[Row]) -> int:
    """Runs the update for each row's `id`, and also sets the row's other columns. Returns how many rows matched."""
    if not rows:
        return 0
    return connection.execute(_update(connection.dialect.name, statement, tuple(rows[0])), pack(rows)).rowcount


def pack(rows: Sequence[Row]) -> dict[str, str]:
    """Returns the parameters for a statement that uses `unpack`. The first row gives the order of the columns."""
    columns = ([row[name] for row in rows] for name in (rows[0] if rows else ()))
    return {"rows": to_json(list(zip(*columns, strict=True)))}


def unpack(dialect: str, columns: Iterable[ColumnElement[Any]]) -> Subquery:
    """Returns a subquery of the packed rows, with the names and types of these columns."""
    rows = bindparam("rows", type_=Text)
    if dialect == "sqlite":
        row = func.json_each(rows).table_valued("value").c.value
        values = [func.json_extract(row, f"$[{index}]").label(each.name) for index, each in enumerate(columns)]
    else:
        row = func.jsonb_array_elements(cast(rows, postgresql.JSONB)).table_valued("value").c.value
        values = [cast(row.op("->>")(index), each.type).label(each.name) for index, each in enumerate(columns)]
    return select(*values).subquery()


@lru_cache
def _select(dialect: str, query: Select[*tuple[Any, ...]]) -> Select[Any]:
    columns = query.subquery().c
    if dialect == "sqlite":
        return select(func.json_group_array(func.json_array(*columns)))
    return select(func.coalesce(cast(func.json_agg(func.json_build_array(*columns)), Text), "[]"))


@cache
def _insert(dialect: str, table: Table, names: tuple[str, ...]) -> Insert:
    # Without a WHERE clause, SQLite would parse ON CONFLICT as part of a join.
    rows = select(unpack(dialect, table.c[names])).where(true())
    return insert_ignoring_conflicts(dialect, table).from_select(names, rows)


@cache
def _update(dialect: str, statement: Update, names: tuple[str, ...]) -> Update:
    columns = statement.table.c
    rows = unpack(dialect, columns[names]).c
    return statement.where(columns.id == rows.id).values({name: rows[name] for name in names if name != "id"})
