"""The queries on a queue table. A service holds all the rows of an object or none, which keeps them in order."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Column, ColumnElement, Connection, String, bindparam, case, cast, func, select

from ...topology.intake import Action, FollowUp, QueueSection
from .mapped import MappedTable, typed, untyped

_IN_LIST = 1000
"""The longest that every database takes."""


class Row(NamedTuple):
    id: str
    key: str
    action: Action
    priority: int
    owner: str
    stored_key: Any
    """The key with the type and the padding that it has in the table."""


class QueueTable:
    def __init__(self, connection: Connection, section: QueueSection, service: str) -> None:
        self._section = section
        self._service = service
        self._mapped = mapped = MappedTable(connection, section.table)
        self._columns = {role: mapped.column(name) for role, name in asdict(section.columns).items() if name}
        self._id, self._key, self._queue, self._owner = (self._columns[n] for n in ("id", "key", "queue", "owner"))
        self._age = [self._columns[role] for role in ("order", "id") if role in self._columns]
        self._actions = section.actions.by_spelling()
        self._action = func.lower(func.rtrim(cast(self._columns["action"], String(100))))
        self._free = self._owner == section.unclaimed
        self._in_queues = self._queue.in_([typed(self._queue, name) for name in section.queues])
        self._understood = self._action.in_(list(self._actions)) & self._key.is_not(None)
        self._follow_ups = [(each.of, self._constants(each)) for each in section.follow_ups]
        for _, constants in self._follow_ups:
            mapped.check_insertable([self._key, *map(mapped.column, constants)])

        rows = select(self._id, self._key, self._action, self._queue, self._owner).where(self._understood)
        self._held = rows.where(self._in_queues, self._owner == service).order_by(*self._age)
        # Hidden in a CASE from planners, which would go by the queue's index and so through the whole queue.
        ours = case((self._in_queues, 1), else_=0) == 1
        self._rows_of_keys = rows.where(self._key.in_(bindparam("keys", expanding=True)), ours).order_by(*self._age)
        self._next_keys = {name: self._next_keys_query(name) for name in section.queues}
        named = self._id.in_(bindparam("claimed_ids", expanding=True))
        self._claim = mapped.table.update().where(named, self._free).values({self._owner: service})
        self._remove = mapped.table.delete().where(named, self._owner == service)

    def complaints(self, connection: Connection) -> Iterator[str]:
        """What the operator should know, though the service can work."""
        table = self._mapped.table
        leading = {next(iter(index.columns), None) for index in (*table.indexes, *table.constraints)}  # pyright: ignore
        for column in {self._key, self._queue} - leading:
            yield f"no index begins with the column '{column.name}', so a long table drains slowly"
        strays = select(self._id).where(self._in_queues, self._free, ~self._understood).limit(1)
        if (stray := connection.scalar(strays)) is not None:
            yield f"rows without a key or a known action, such as {stray}, are left alone"

    def held(self, connection: Connection) -> list[Row]:
        return self._read(connection.execute(self._held))

    def next_keys(self, connection: Connection, queue: str, most: int) -> Sequence[Any]:
        return connection.scalars(self._next_keys[queue], {"most": most}).all()

    def claim(self, connection: Connection, keys: Collection[Any]) -> list[Row] | None:
        """Take the free rows of some objects, oldest first. None if another service came first, and must be let.

        Two services that go for one object go for its oldest row, so the later one waits and then sees the other.
        """
        rows = self._of_keys(connection, keys)
        taken = {row.key for row in rows if row.owner not in ("", self._service)}
        free = [row for row in rows if not row.owner and row.key not in taken]
        claimed = sum(connection.execute(self._claim, ids).rowcount for ids in self._id_lists(row.id for row in free))
        return free if claimed == len(free) else None

    def remove(self, connection: Connection, rows: Iterable[str]) -> None:
        for ids in self._id_lists(rows):
            connection.execute(self._remove, ids)

    def follow_up(self, connection: Connection, made: Sequence[tuple[str, Collection[str], int | None]]) -> None:
        """For each object: its key, the renditions that it has, and its page count."""
        value = self._columns.get("value")
        for rendition, constants in self._follow_ups:
            rows: list[dict[str, object]] = []
            for key, renditions, pages in made:
                if rendition in renditions:
                    rows.append({**constants, self._key.key: typed(self._key, key)})
                    if value is not None and rendition == "pagecount" and pages is not None:
                        rows[-1][value.key] = typed(value, str(pages))
                    elif value is not None:
                        rows[-1].setdefault(value.key, None)
            self._mapped.insert(connection, rows)

    def _next_keys_query(self, queue: str) -> Any:
        others: list[ColumnElement[bool]] = [self._owner > "", ~self._free, self._owner != self._service]
        theirs = select(self._key).where(self._in_queues, self._understood, *others).correlate(None)
        newest = self._section.queues[queue].order == "newest"
        turn = (self._owner, *self._age)  # PostgreSQL cannot tell that NULL owners are all alike, and would sort.
        return (
            select(self._key)
            .where(self._queue == typed(self._queue, queue), self._free, self._understood, self._key.not_in(theirs))
            .order_by(*(column.desc() if newest else column for column in turn))
            .limit(bindparam("most"))
        )

    def _of_keys(self, connection: Connection, keys: Collection[Any]) -> list[Row]:
        found = (connection.execute(self._rows_of_keys, {"keys": some}) for some in _lists(keys))
        return [row for result in found for row in self._read(result)]

    def _read(self, result: Iterable[Any]) -> list[Row]:
        queues, unclaimed = self._section.queues, self._section.unclaimed
        return [
            Row(
                untyped(number),
                untyped(key),
                self._actions[action],
                queues.get(untyped(queue), next(iter(queues.values()))).priority,
                "" if owner is None or untyped(owner) == unclaimed else untyped(owner),
                key,
            )
            for number, key, action, queue, owner in result
        ]

    def _id_lists(self, ids: Iterable[str]) -> Iterator[dict[str, list[Any]]]:
        return ({"claimed_ids": some} for some in _lists([typed(self._id, each) for each in ids]))

    def _constants(self, follow_up: FollowUp) -> dict[str, object]:
        given: dict[Column[Any], str] = {self._queue: follow_up.queue}
        given[self._columns["action"]] = follow_up.action or follow_up.of
        if self._section.unclaimed is not None:
            given[self._owner] = self._section.unclaimed
        given |= {self._mapped.column(name): text for name, text in follow_up.values.items()}
        return {column.key: typed(column, text) for column, text in given.items()}


def _lists(values: Collection[Any]) -> Iterator[list[Any]]:
    listed = list(values)
    return (listed[at : at + _IN_LIST] for at in range(0, len(listed), _IN_LIST))
