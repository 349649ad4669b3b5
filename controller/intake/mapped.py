"""A table of another system, under the names by which the topology maps its columns."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import structlog
from sqlalchemy import Column, Connection, Integer, MetaData, Numeric, String, Table, Uuid
from sqlalchemy.exc import IntegrityError, NoSuchTableError

from ...devices.functions.transfer.places import Refused
from ...model.failure import suggest

log = structlog.get_logger()


class MappedTable:
    def __init__(self, connection: Connection, name: str) -> None:
        schema, _, bare = name.rpartition(".")
        try:
            self.table = Table(bare, MetaData(), schema=schema or None, autoload_with=connection, resolve_fks=False)
        except NoSuchTableError:
            raise Refused(f"there is no table '{name}'") from None

    def column(self, name: str) -> Column[Any]:
        by_name = {column.name.lower(): column for column in self.table.c}
        if name.lower() not in by_name:
            raise Refused(f"'{self.table.name}' has no column '{name}'. {suggest(name, by_name)}")
        return by_name[name.lower()]

    def check_insertable(self, given: Iterable[Column[Any]]) -> None:
        """Found out now, since a row that cannot be inserted later is taken for one that is not wanted."""
        names = {column.name for column in given}
        for column in self.table.c:
            filled = column.server_default is not None or column is self.table.autoincrement_column
            if not (column.nullable or filled or column.name in names):
                raise Refused(f"new rows of '{self.table.name}' would have no '{column.name}', which needs a default")

    def insert(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """A row that a constraint refuses, being there already or about an object that is gone, is left out."""
        try:
            if rows:
                with connection.begin_nested():
                    connection.execute(self.table.insert(), rows)
        except IntegrityError as error:
            if len(rows) == 1:
                log.warning("a row is refused, and left out", table=self.table.name, reason=str(error.orig))
            for row in rows if len(rows) > 1 else ():
                self.insert(connection, [row])


def typed(column: Column[Any], text: str) -> Any:
    """Text as a value for a column."""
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


def untyped(value: object) -> str:
    return str(value).rstrip(" ")  # CHAR(n) pads.


def fitted(column: Column[Any], text: str) -> str:
    return text[: column.type.length] if isinstance(column.type, String) else text
