"""A table of another system, whose columns and types are found by reflection."""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, TypeVar

import structlog
from sqlalchemy import (
    BINARY,
    VARBINARY,
    Column,
    Connection,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    String,
    Table,
    Uuid,
    inspect,
)
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, NoSuchTableError
from sqlalchemy.types import NullType

from ....model.failure import suggest
from ....storage.connectors.connector import Refused
from ....storage.connectors.database import error_code, error_text

T = TypeVar("T")

log = structlog.get_logger()

_MAX_IN_LIST = 1000
"""The most values that every supported database accepts in one `IN` list."""
_REFUSED_VALUES = {
    *("1267", "1270", "1271"),  # MariaDB: a letter that the column's character set lacks.
    *("1364", "3819", "4025"),  # MariaDB: a column that needs a value, and a CHECK.
    "428C9",  # PostgreSQL: a key that the table generates itself.
}
"""The codes of errors that one row's values cause, but that the drivers do not raise as `DataError`."""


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
        if connection.dialect.name == "sqlite":
            # SQLite lets any column hold any value. Converting a value of the wrong type would fail the whole query.
            for column in self.table.c:
                if not isinstance(column.type, Integer | String):
                    column.type = NullType()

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
        """Checks that the `given` columns are enough for a new row. Otherwise every insert would be skipped later."""
        for column in self.table.c:
            filled = column.server_default is not None or column is self.table.autoincrement_column
            if not (column.nullable or filled or column.key in given):
                raise Refused(f"new rows of '{self.table.name}' would have no '{column.name}', which needs a default")

    def write_or_skip(
        self, connection: Connection, by_key: Mapping[str, T], write: Callable[[list[T]], object]
    ) -> None:
        """Writes the rows together. A row that the table refuses, such as a duplicate, is skipped and logged."""
        if not by_key:
            return
        try:
            with connection.begin_nested():
                write(list(by_key.values()))
        except (DBAPIError, Refused, OverflowError) as error:
            if isinstance(error, DBAPIError) and not _refuses_value(error):
                raise
            if len(by_key) > 1:
                for key, row in by_key.items():
                    self.write_or_skip(connection, {key: row}, write)
            else:
                reason = error_text(error) if isinstance(error, DBAPIError) else str(error)
                log.warning("a row was refused and skipped", table=self.table.name, key=min(by_key), reason=reason)


def _refuses_value(error: DBAPIError) -> bool:
    return isinstance(error, IntegrityError | DataError) or error_code(error) in _REFUSED_VALUES


def to_value(column: Column[Any], text: str) -> Any:
    try:
        match column.type:
            case Integer() | Numeric():
                if not re.fullmatch(r" *[+-]?[0-9]+ *", text):  # Python would read 1_2 as 12.
                    raise ValueError
                return int(text)
            case LargeBinary() | BINARY() | VARBINARY():
                return text.encode(errors="surrogateescape")
            case Uuid():
                return uuid.UUID(text)
            case _:
                return text
    except ValueError:
        raise Refused(f"the column '{column.name}' cannot hold '{text}'") from None


def to_text(value: object) -> str:
    """Returns a stored value as text, without the trailing spaces of CHAR(n) or the decimal zeros of NUMERIC."""
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return str(int(value))
    text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
    return text.rstrip(" ")


def truncated(column: Column[Any], text: str) -> str:
    """Cuts a text to the column's length, counted in bytes because some databases count it that way."""
    return text.encode()[: column.type.length].decode(errors="ignore") if isinstance(column.type, String) else text


def in_lists(values: Iterable[T]) -> Iterator[list[T]]:
    """Splits the values into lists that are short enough for `IN`."""
    listed = list(values)
    return (listed[at : at + _MAX_IN_LIST] for at in range(0, len(listed), _MAX_IN_LIST))
