"""Tells another system each object's full-text state. The table may be its table of objects, so no row is deleted."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, bindparam, select

from ....devices.functions.transfer.places import Refused
from ....model.renditions import ObjectStatus
from ....topology.intake import StatusSection
from .foreign_table import ForeignTable, in_lists, to_text, to_value, truncated


class StatusTable:
    def __init__(self, connection: Connection, section: StatusSection) -> None:
        self._states = section.states
        self._foreign = foreign = ForeignTable(connection, section.table)
        names = section.columns
        self._key, self._state = foreign.column(names.key), foreign.column(names.state)
        self._reason, self._pages = foreign.optional_column(names.reason), foreign.optional_column(names.pages)
        self._update = foreign.table.update().where(self._key == bindparam("object_key"))

    def write(self, connection: Connection, statuses: Iterable[ObjectStatus]) -> None:
        by_key = self._by_stored_key(statuses)
        queries = (select(self._key).where(self._key.in_(keys)) for keys in in_lists(by_key))
        present = {to_text(key) for query in queries for key in connection.scalars(query)}
        changed: list[dict[str, object]] = []
        new: list[dict[str, object]] = []
        for key, status in by_key.items():
            if to_text(key) in present:
                changed.append({"object_key": key, **self._values(status)})
            elif status.state != "none":
                new.append({self._key.key: key, **self._values(status)})
        if changed:
            connection.execute(self._update, changed)
        self._foreign.insert(connection, new)

    def _by_stored_key(self, statuses: Iterable[ObjectStatus]) -> dict[Any, ObjectStatus]:
        """A key that this table cannot hold must not stop the queue."""
        by_key: dict[Any, ObjectStatus] = {}
        for status in statuses:
            try:
                by_key[to_value(self._key, status.key)] = status
            except Refused as error:
                self._foreign.log_left_out(error)
        return by_key

    def _values(self, status: ObjectStatus) -> dict[str, object]:
        values = {self._state.key: to_value(self._state, self._states.spelling_of(status.state))}
        if self._reason is not None:
            values[self._reason.key] = truncated(self._reason, status.reason)
        if self._pages is not None:
            values[self._pages.key] = status.page_count
        return values
