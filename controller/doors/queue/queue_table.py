"""The queries on a queue table. A service claims all the rows of an object or none, which keeps them in order.

Objects are named to the database by the id of one of their rows. A key is whatever the other system wrote, and may not
survive the way to Python and back.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, String, and_, bindparam, case, cast, func, or_, select

from ....model.renditions import ObjectStatus
from ....topology.intake import Action, FollowUp, QueueSection
from .foreign_table import ForeignTable, in_lists, to_text, to_value


class Row(NamedTuple):
    id: str
    key: str
    action: Action
    priority: int
    stored_id: Any
    stored_key: Any
    """Both with the type and the padding that they have in the table."""


class QueueTable:
    def __init__(self, connection: Connection, section: QueueSection, service: str) -> None:
        self._section = section
        self._dialect = connection.dialect.name
        self._foreign = foreign = ForeignTable(connection, section.table)
        names = section.columns
        self._id, self._key = foreign.column(names.id), foreign.column(names.key)
        self._action, self._queue = foreign.column(names.action), foreign.column(names.queue)
        self._owner, self._value = foreign.column(names.owner), foreign.optional_column(names.value)
        self._age = [foreign.column(name) for name in (names.order, names.id) if name]
        self._service = to_value(self._owner, service)
        self._unclaimed = None if section.unclaimed is None else to_value(self._owner, section.unclaimed)
        self._follow_ups = [(each.of, self._follow_up_values(each)) for each in section.follow_ups]

        # A PostgreSQL database in SQL_ASCII stores any bytes, and fails a query that would give one that is not UTF-8.
        self._reads_key_as_bytes = isinstance(self._key.type, String) and _stores_any_bytes(connection)
        spelling = func.lower(func.ltrim(func.rtrim(cast(self._action, String(100)))))
        self._meaning = case(section.actions.by_spelling(), value=spelling)
        self._is_understood = and_(
            spelling.in_(list(section.actions.by_spelling())), self._key.is_not(None), self._id.is_not(None)
        )
        self._is_served = self._queue.in_([to_value(self._queue, name) for name in section.queues])
        self._is_free = self._owner == self._unclaimed
        self._is_ours = self._owner == self._service
        # Compared with a space, because Oracle takes an empty string for NULL.
        has_owner = self._owner > " " if isinstance(self._owner.type, String) else self._owner.is_not(None)
        self._is_theirs = and_(self._rare(has_owner), ~self._is_free, ~self._is_ours)

        # Built once, since building these would cost more than running them.
        self._next_rows = {name: self._next_rows_query(name) for name in section.queues}
        is_named = self._id.in_(bindparam("named_ids", expanding=True))
        self._rows_of_objects = self._rows_of_objects_query(is_named)
        self._claim = foreign.table.update().where(is_named, self._is_free).values({self._owner: self._service})
        self._remove = foreign.table.delete().where(is_named, self._is_ours)

    def check_rights(self, connection: Connection) -> None:
        """Found out now, since a refusal that comes later is taken for the fault of one row."""
        for statement in self._claim, self._remove:
            connection.execute(statement, {"named_ids": []})

    def warnings(self, connection: Connection) -> Iterator[str]:
        """What the operator should know, though the service can work."""
        for column in self._key, self._queue:
            if not self._foreign.is_indexed(column):
                yield f"no index begins with the column '{column.name}', so a long table drains slowly"
        is_blank = self._owner.is_(None) | (func.rtrim(cast(self._owner, String(100))) == "")
        strays = {
            "rows without an id, a key or a known action": self._is_free & ~self._is_understood,
            "rows whose owner is blank, but not as 'unclaimed' says": is_blank & (_as_number(self._is_free) == 0),
        }
        for description, condition in strays.items():
            for stray in connection.scalars(select(self._id).where(self._is_served, condition).limit(1)):
                yield f"{description}, such as {stray}, are left alone"

    def claimed(self, connection: Connection) -> list[Row]:
        """The rows that bear this service's name, oldest first."""
        found = connection.execute(self._rows_query().where(self._is_served, self._is_ours).order_by(*self._age))
        return [self._row(*columns) for columns in found]

    def next_rows(self, connection: Connection, queue: str, most: int, but: Container[str] = ()) -> list[Row]:
        """The free rows whose turn it is, leaving out the keys `but` and the objects that another service is at."""
        limit = most
        while True:
            rows = [self._row(*columns) for columns in connection.execute(self._next_rows[queue], {"most": limit})]
            wanted = [row for row in rows if row.key not in but]
            if len(wanted) >= most or len(rows) < limit:
                return wanted[:most]
            limit *= 4

    def claim(self, connection: Connection, objects: Iterable[Row]) -> list[Row] | None:
        """Take the free rows of these rows' objects, oldest first. None if another service came first: then roll back.

        Two services that go for one object both go for its oldest row, so the later one waits and then sees the other.
        """
        free: list[Row] = []
        their_keys: set[str] = set()
        for ids in _named(objects):
            for *columns, is_theirs in connection.execute(self._rows_of_objects, ids):
                row = self._row(*columns)
                if is_theirs:
                    their_keys.add(row.key)
                else:
                    free.append(row)
        free = [row for row in free if row.key not in their_keys]
        claimed = sum(connection.execute(self._claim, ids).rowcount for ids in _named(free))
        return free if claimed == len(free) else None

    def remove(self, connection: Connection, rows: Iterable[Row]) -> None:
        for ids in _named(rows):
            connection.execute(self._remove, ids)

    def add_follow_ups(self, connection: Connection, finished: Sequence[tuple[Row, ObjectStatus]]) -> None:
        insert = partial(connection.execute, self._foreign.table.insert())
        for rendition, values in self._follow_ups:
            new_rows: dict[str, dict[str, object]] = {}
            for row, status in finished:
                if rendition not in status.made:
                    continue
                new = {**values, self._key.key: row.stored_key}
                if rendition == "pagecount" and self._value is not None and status.page_count is not None:
                    new[self._value.key] = to_value(self._value, str(status.page_count))
                new_rows[row.key] = new
            self._foreign.write_or_leave_out(connection, new_rows, insert)

    def _follow_up_values(self, follow_up: FollowUp) -> dict[str, object]:
        """What all its rows have in common."""
        texts = {self._queue: follow_up.queue, self._action: follow_up.action or follow_up.of}
        texts |= {self._foreign.column(name): text for name, text in follow_up.values.items()}
        values = {column.key: to_value(column, text) for column, text in texts.items()}
        if self._unclaimed is not None:
            values.setdefault(self._owner.key, self._unclaimed)
        self._foreign.check_insertable([self._key.key, *values])
        if self._value is not None:
            values.setdefault(self._value.key, None)
        return values

    def _rare(self, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        """After an ANALYZE that saw only free rows of one queue, SQLite would no longer use the index."""
        return func.unlikely(condition) if self._dialect == "sqlite" else condition

    def _rows_query(self) -> Select[Any, Any, Any, Any]:
        key = func.convert_to(self._key, "SQL_ASCII") if self._reads_key_as_bytes else self._key
        return select(self._id, key, self._meaning, self._queue).where(self._is_understood)

    def _row(self, stored_id: Any, stored_key: Any, action: Action, queue_name: Any) -> Row:
        if self._reads_key_as_bytes:
            stored_key = stored_key.decode(errors="surrogateescape")
        queues = self._section.queues
        # A database that ignores letter case also finds rows that spell their queue otherwise.
        queue = queues.get(to_text(queue_name)) or next(iter(queues.values()))
        return Row(to_text(stored_id), to_text(stored_key), action, queue.priority, stored_id, stored_key)

    def _rows_of_objects_query(self, is_named: ColumnElement[bool]) -> Any:
        # As a number it is hidden from planners, which would go by the queue's index and so through the whole queue.
        is_wanted = _as_number(self._is_served & or_(self._is_free, self._is_theirs)) == 1
        rows = self._rows_query().add_columns(_as_number(self._is_theirs))
        return rows.where(self._key.in_(select(self._key).where(is_named).correlate(None)), is_wanted).order_by(
            *self._age
        )

    def _next_rows_query(self, queue: str) -> Select[Any, Any, Any, Any]:
        their_keys = select(self._key).where(self._is_served, self._is_understood, self._is_theirs).correlate(None)
        # To use the index and not sort, PostgreSQL needs the owner in the order, and MariaDB needs it left out.
        turn = [self._owner, *self._age] if self._dialect == "postgresql" else self._age
        newest_first = self._section.queues[queue].order == "newest"
        return (
            self._rows_query()
            .where(self._rare(self._queue == to_value(self._queue, queue)), self._is_free)
            .where(self._key.not_in(their_keys))
            .order_by(*(column.desc() if newest_first else column for column in turn))
            .limit(bindparam("most"))
        )


def _stores_any_bytes(connection: Connection) -> bool:
    encodings = select(func.current_setting("server_encoding"), func.current_setting("client_encoding"))
    return connection.dialect.name == "postgresql" and tuple(connection.execute(encodings).one()) == (
        "SQL_ASCII",
        "UTF8",
    )


def _as_number(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def _named(rows: Iterable[Row]) -> Iterator[dict[str, list[Any]]]:
    return ({"named_ids": ids} for ids in in_lists(row.stored_id for row in rows))
