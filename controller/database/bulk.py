"""Many rows in and out of one statement, as one JSON array.

A driver gives the GIL up for each row, and winning it back from a busy event loop costs more than the row.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Executable,
    Select,
    Subquery,
    Table,
    Text,
    bindparam,
    cast,
    func,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite

from .rows import to_json


def given_rows(dialect: str, columns: Sequence[Column[Any]]) -> Subquery:
    """The rows in the parameter `rows`, with the names and types of the columns."""
    rows = bindparam("rows", type_=Text)
    if dialect == "sqlite":
        row = func.json_each(rows).table_valued("value").c.value
        values = [func.json_extract(row, f"$[{place}]") for place in range(len(columns))]
    else:
        row = func.jsonb_array_elements(cast(rows, postgresql.JSONB)).table_valued("value").c.value
        values = [cast(row.op("->>")(place), column.type) for place, column in enumerate(columns)]
    return select(*(value.label(column.name) for value, column in zip(values, columns, strict=True))).subquery("given")


def insert(connection: Connection, table: Table, rows: Sequence[Sequence[object]]) -> None:
    """Rows have the table's first columns, in order. Those whose key is taken are left out."""
    if rows:
        connection.execute(_insert(connection.dialect.name, table, len(rows[0])), {"rows": to_json(rows)})


def as_one_row(dialect: str, query: Select[Any]) -> Select[Any]:
    """The query's rows as the text of a JSON array of arrays, in no promised order."""
    rows = query.subquery()
    if dialect == "sqlite":
        return select(func.json_group_array(func.json_array(*rows.c)))
    return select(func.coalesce(cast(func.json_agg(func.json_build_array(*rows.c)), Text), "[]"))


@cache
def _insert(dialect: str, table: Table, width: int) -> Executable:
    columns = list(table.c)[:width]
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    # Without a WHERE, SQLite would read ON CONFLICT as part of a join.
    return statement.from_select(columns, select(given_rows(dialect, columns)).where(true())).on_conflict_do_nothing()
