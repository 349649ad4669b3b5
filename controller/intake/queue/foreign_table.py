"""A table of another system, whose columns and their types are known only once it is looked at."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import structlog
from sqlalchemy import Column, Connection, Integer, MetaData, Numeric, String, Table, Uuid, inspect
from sqlalchemy.exc import DataError, IntegrityError, NoSuchTableError

from ....devices.functions.transfer.places import Refused
from ....model.failure import suggest

T = TypeVar("T")

log = structlog.get_logger()

_LONGEST_IN_LIST = 1000
"""The longest that every database takes."""


class ForeignTable:
    def __init__(self, connection: Connection, name: str) -> None:
        schema, _, bare_name = name.rpartition(".")
        try:
            self.table = Table(
                bare_name, MetaData(), schema=schema or None, autoload_with=connection, resolve_fks=False
            )
        except NoSuchTableError:
            tables = inspect(connection).get_table_names(schema or None)
            raise Refused(f"there is no table '{name}'. {suggest(bare_name, tables)}") from None

    def column(self, name: str) -> Column[Any]:
        by_name = {column.name.lower(): column for column in self.table.c}
        if name.lower() not in by_name:
            raise Refused(f"'{self.table.name}' has no column '{name}'. {suggest(name, by_name)}")
        return by_name[name.lower()]

    def optional_column(self, name: str) -> Column[Any] | None:
        return self.column(name) if name else None

    def is_indexed(self, column: Column[Any]) -> bool:
        indexes: list[Any] = [*self.table.indexes, *self.table.constraints]
        return any(next(iter(index.columns), None) is column for index in indexes)

    def check_insertable(self, given: Iterable[str]) -> None:
        """Found out now, since a row that cannot be inserted later is left out."""
        for column in self.table.c:
            filled = column.server_default is not None or column is self.table.autoincrement_column
            if not (column.nullable or filled or column.key in given):
                raise Refused(f"new rows of '{self.table.name}' would have no '{column.name}', which needs a default")

    def insert(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """A row that the table refuses, being there already or about an object that is gone, is left out."""
        if not rows:
            return
        try:
            with connection.begin_nested():
                connection.execute(self.table.insert(), rows)
        except (IntegrityError, DataError) as error:
            if len(rows) == 1:
                self.log_left_out(error.orig)
                return
            for row in rows:
                self.insert(connection, [row])

    def log_left_out(self, reason: object) -> None:
        log.warning("a row is refused, and left out", table=self.table.name, reason=str(reason))


def to_value(column: Column[Any], text: str) -> Any:
    try:
        match column.type:
            case Integer() | Numeric():
                return int(text)
            case Uuid():
                return uuid.UUID(text)
            case _:
                return text
    except ValueError:
        raise Refused(f"the column '{column.name}' cannot hold '{text}'") from None


def to_text(value: object) -> str:
    """Without the spaces with which CHAR(n) pads, and the zeros with which NUMERIC does."""
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return str(int(value))
    return str(value).rstrip(" ")


def truncated(column: Column[Any], text: str) -> str:
    return text[: column.type.length] if isinstance(column.type, String) else text


def in_lists(values: Iterable[T]) -> Iterator[list[T]]:
    """The values, in lists that are short enough for `IN`."""
    listed = list(values)
    return (listed[at : at + _LONGEST_IN_LIST] for at in range(0, len(listed), _LONGEST_IN_LIST))
