"""Tells another system each object's full-text state. The table may be its table of objects, so no row is deleted."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlalchemy import Connection, LargeBinary, Text, cast, func, literal, select

from ....devices.functions.transfer.places import is_utf8
from ....model.renditions import ObjectStatus
from ....topology.intake import StatusSection
from .foreign_table import ForeignTable, in_lists, to_value, truncated


class StatusTable:
    def __init__(self, connection: Connection, section: StatusSection) -> None:
        self._states = section.states
        self._foreign = foreign = ForeignTable(connection, section.table)
        names = section.columns
        self._key, self._state = foreign.column(names.key), foreign.column(names.state)
        self._reason, self._pages = foreign.optional_column(names.reason), foreign.optional_column(names.pages)

    def write(self, connection: Connection, statuses: Iterable[ObjectStatus]) -> None:
        # The values are made first, because a state that the column cannot hold is no fault of one row.
        by_key = {status.key: (status, self._values(status)) for status in statuses}
        self._foreign.write_or_leave_out(connection, by_key, partial(self._write, connection))

    def _write(self, connection: Connection, statuses: list[tuple[ObjectStatus, dict[str, object]]]) -> None:
        """Only the database compares keys, since it may ignore letter case, accents or padding."""
        table = self._foreign.table
        keys_by_values = defaultdict[tuple[tuple[str, object], ...], list[Any]](list)
        for status, values in statuses:
            keys_by_values[tuple(values.items())].append(self._stored_key(connection, status.key))
        for values, keys in keys_by_values.items():
            for some in in_lists(keys):
                connection.execute(table.update().where(self._key.in_(some)).values(dict(values)))
        for status, values in statuses:
            key = self._stored_key(connection, status.key)
            if status.state != "none" and not connection.scalar(select(1).where(self._key == key).limit(1)):
                connection.execute(table.insert().inline().values({self._key.key: key, **values}))

    def _stored_key(self, connection: Connection, key: str) -> Any:
        """A key that is not UTF-8 fails, and the other system must find that under the very bytes that it wrote."""
        value = to_value(self._key, key)
        if not isinstance(value, str) or is_utf8(value):
            return value
        stored = literal(key.encode(errors="surrogateescape"), LargeBinary)
        return func.convert_from(stored, "SQL_ASCII") if connection.dialect.name == "postgresql" else cast(stored, Text)

    def _values(self, status: ObjectStatus) -> dict[str, object]:
        values = {self._state.key: to_value(self._state, self._states.spelling_of(status.state))}
        if self._reason is not None:
            values[self._reason.key] = truncated(self._reason, status.reason)
        if self._pages is not None:
            values[self._pages.key] = status.page_count
        return values
