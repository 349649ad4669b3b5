"""Tells another system each object's full-text state. The table may be its table of objects, so no row is deleted."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, select

from ...topology.intake import StatusSection
from .mapped import MappedTable, fitted, typed, untyped


class TextState(NamedTuple):
    key: str
    state: str
    reason: str = ""
    pages: int | None = None


class StatusTable:
    def __init__(self, connection: Connection, section: StatusSection) -> None:
        self._mapped = mapped = MappedTable(connection, section.table)
        self._columns = {role: mapped.column(name) for role, name in asdict(section.columns).items() if name}
        self._key = self._columns["key"]
        spellings = asdict(section.states).items()
        self._states = {state.replace("_", "-"): spelling for state, spelling in spellings}
        self._update = mapped.table.update().where(self._key == bindparam("object_key"))

    def write(self, connection: Connection, states: Sequence[TextState]) -> None:
        if not states:
            return
        keys = [typed(self._key, each.key) for each in states]
        present = set(map(untyped, connection.scalars(select(self._key).where(self._key.in_(keys)))))
        changes = [self._values(each, "object_key") for each in states if each.key in present]
        if changes:
            connection.execute(self._update, changes)
        new = [each for each in states if each.key not in present and each.state != "none"]
        self._mapped.insert(connection, [self._values(each, self._key.key) for each in new])

    def _values(self, state: TextState, key_as: str) -> dict[str, object]:
        columns = self._columns
        values = {key_as: typed(self._key, state.key)}
        values[columns["state"].key] = typed(columns["state"], self._states[state.state])
        if "reason" in columns:
            values[columns["reason"].key] = fitted(columns["reason"], state.reason)
        if "pages" in columns:
            values[columns["pages"].key] = state.pages
        return values
