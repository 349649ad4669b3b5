"""Writes each object's full-text state to a table of another system.

That may be the system's own table of objects, so no row is ever deleted. Keys are compared only in the database,
because it may ignore letter case, accents or padding.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    LargeBinary,
    Select,
    Text,
    Update,
    bindparam,
    cast,
    func,
    select,
)

from ....model.renditions import ObjectStatus
from ....storage.connectors.connector import is_utf8
from ....topology.intake import StatusSection
from .foreign_table import ForeignTable, to_value, truncated


class _Statements(NamedTuple):
    count_rows: Select[int]
    update: Update
    insert: Insert


class StatusTable:
    def __init__(self, connection: Connection, section: StatusSection) -> None:
        self._states = section.states
        self._foreign = foreign = ForeignTable(connection, section.table)
        names = section.columns
        self._key, self._state = foreign.column(names.key), foreign.column(names.state)
        self._reason, self._pages = foreign.optional_column(names.reason), foreign.optional_column(names.pages)
        self._by_key = self._statements(bindparam("oakgall_key", type_=self._key.type))
        # An object whose key is not UTF-8 fails. Its state must be stored under the same bytes as the key had.
        raw = bindparam("oakgall_key", type_=LargeBinary)
        is_postgresql = connection.dialect.name == "postgresql"
        self._by_bytes = self._statements(func.convert_from(raw, "SQL_ASCII") if is_postgresql else cast(raw, Text))

    def write(self, connection: Connection, statuses: Iterable[ObjectStatus]) -> None:
        by_key = {status.key: status for status in statuses}
        # The values are converted first, because a state that its column cannot hold is not the fault of one row.
        values = {key: self._values(status) for key, status in by_key.items()}

        def write_some(some: list[ObjectStatus]) -> None:
            for status in some:
                self._write_one(connection, status, values[status.key])

        self._foreign.write_or_skip(connection, by_key, write_some)

    def _write_one(self, connection: Connection, status: ObjectStatus, values: dict[str, object]) -> None:
        """Updates the object's row, or inserts one if it has none. No upsert is used: a table may refuse any INSERT."""
        key, statements = to_value(self._key, status.key), self._by_key
        if isinstance(key, str) and not is_utf8(key):
            key, statements = key.encode(errors="surrogateescape"), self._by_bytes
        if connection.scalar(statements.count_rows, {"oakgall_key": key}):
            connection.execute(statements.update, {"oakgall_key": key, **values})
        elif status.state != "none":
            connection.execute(statements.insert, {"oakgall_key": key, **values})

    def _statements(self, key: ColumnElement[Any]) -> _Statements:
        # The parameters have a prefix, because SQLAlchemy treats one that is named like a column as its value.
        table = self._foreign.table
        columns = {"oakgall_state": self._state, "oakgall_reason": self._reason, "oakgall_pages": self._pages}
        values = {column: bindparam(name, type_=column.type) for name, column in columns.items() if column is not None}
        return _Statements(
            select(func.count()).select_from(table).where(self._key == key),
            table.update().where(self._key == key).values(values),
            table.insert().values({self._key: key, **values}).inline(),
        )

    def _values(self, status: ObjectStatus) -> dict[str, object]:
        return {
            "oakgall_state": to_value(self._state, self._states.spelling_of(status.state)),
            "oakgall_reason": "" if self._reason is None else truncated(self._reason, status.reason),
            "oakgall_pages": status.page_count,
        }
