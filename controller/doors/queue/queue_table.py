"""The queries on a queue table. A service claims all the rows of an object or none, which keeps them in order.

The queries identify an object by the id of one of its rows, not by its key. A key is whatever the other system wrote,
and converting it to Python and back may change it.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, String, and_, bindparam, case, cast, func, or_, select

from ....model.renditions import ObjectStatus
from ....topology.intake import Action, FollowUp, QueueSection
from .foreign_table import ForeignTable, in_lists, to_text, to_value


class QueueRow(NamedTuple):
    id: str
    key: str
    action: Action
    priority: int
    stored_id: Any
    stored_key: Any
    """The id and the key exactly as the table has them, with their type and padding."""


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
        self._action_name = case(section.actions.by_spelling(), value=spelling)
        self._is_valid = and_(
            spelling.in_(list(section.actions.by_spelling())), self._key.is_not(None), self._id.is_not(None)
        )
        self._is_served = self._queue.in_([to_value(self._queue, name) for name in section.queues])
        self._is_free = self._owner == self._unclaimed
        self._is_ours = self._owner == self._service
        # The owner is compared with a space, because Oracle takes an empty string for NULL.
        has_owner = self._owner > " " if isinstance(self._owner.type, String) else self._owner.is_not(None)
        self._is_theirs = and_(self._unlikely(has_owner), ~self._is_free, ~self._is_ours)

        # These statements are built once, because building them takes longer than running them.
        self._next_rows = {name: self._next_rows_query(name) for name in section.queues}
        has_id = self._id.in_(bindparam("row_ids", expanding=True))
        self._rows_of_objects = self._rows_of_objects_query(has_id)
        self._claim = foreign.table.update().where(has_id, self._is_free).values({self._owner: self._service})
        self._remove = foreign.table.delete().where(has_id, self._is_ours)

    def check_rights(self, connection: Connection) -> None:
        """Checks that rows may be updated and deleted. Later on, a missing right would be blamed on a single row."""
        for statement in self._claim, self._remove:
            connection.execute(statement, {"row_ids": []})

    def warnings(self, connection: Connection) -> Iterator[str]:
        """Yields the problems that the operator should know about but that do not stop the service."""
        for column in self._key, self._queue:
            if not self._foreign.is_indexed(column):
                yield f"no index begins with the column '{column.name}', so a long table drains slowly"
        is_blank = self._owner.is_(None) | (func.rtrim(cast(self._owner, String(100))) == "")
        ignored = {
            "rows without an id, a key or a known action": self._is_free & ~self._is_valid,
            "rows whose owner is blank, but not as 'unclaimed' says": is_blank & (_as_number(self._is_free) == 0),
        }
        for description, condition in ignored.items():
            for example in connection.scalars(select(self._id).where(self._is_served, condition).limit(1)):
                yield f"{description}, such as {example}, are left alone"

    def claimed(self, connection: Connection) -> list[QueueRow]:
        """Returns the rows that this service owns, oldest first."""
        found = connection.execute(self._rows_query().where(self._is_served, self._is_ours).order_by(*self._age))
        return list(map(self._parse, found))

    def next_rows(self, connection: Connection, queue: str, count: int, skipped: Container[str] = ()) -> list[QueueRow]:
        """Returns the next free rows, except those of the `skipped` keys and of objects that another service has."""
        limit = count
        while True:
            rows = list(map(self._parse, connection.execute(self._next_rows[queue], {"limit": limit})))
            wanted = [row for row in rows if row.key not in skipped]
            if len(wanted) >= count or len(rows) < limit:
                return wanted[:count]
            limit *= 4

    def claim(self, connection: Connection, objects: Iterable[QueueRow]) -> list[QueueRow] | None:
        """Claims all free rows of the objects, and returns them oldest first.

        Returns None if another service claimed one first, and the caller must then roll back. Two services that want
        the same object both update its oldest row, so the second waits for the first and then notices the conflict.
        """
        free: list[QueueRow] = []
        their_keys: set[str] = set()
        for ids in _id_parameters(objects):
            for found in connection.execute(self._rows_of_objects, ids):
                row = self._parse(found)
                if found.is_theirs:
                    their_keys.add(row.key)
                else:
                    free.append(row)
        free = [row for row in free if row.key not in their_keys]
        claimed = sum(connection.execute(self._claim, ids).rowcount for ids in _id_parameters(free))
        return free if claimed == len(free) else None

    def remove(self, connection: Connection, rows: Iterable[QueueRow]) -> None:
        for ids in _id_parameters(rows):
            connection.execute(self._remove, ids)

    def add_follow_ups(self, connection: Connection, finished: Sequence[tuple[QueueRow, ObjectStatus]]) -> None:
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
            self._foreign.write_or_skip(connection, new_rows, insert)

    def _follow_up_values(self, follow_up: FollowUp) -> dict[str, object]:
        """Returns the column values that all rows of this follow-up share."""
        texts = {self._queue: follow_up.queue, self._action: follow_up.action or follow_up.of}
        texts |= {self._foreign.column(name): text for name, text in follow_up.values.items()}
        values = {column.key: to_value(column, text) for column, text in texts.items()}
        if self._unclaimed is not None:
            values.setdefault(self._owner.key, self._unclaimed)
        self._foreign.check_insertable([self._key.key, *values])
        if self._value is not None:
            values.setdefault(self._value.key, None)
        return values

    def _unlikely(self, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        """Marks a condition as rarely true. Otherwise an ANALYZE of a uniform table makes SQLite ignore the index."""
        return func.unlikely(condition) if self._dialect == "sqlite" else condition

    def _rows_query(self) -> Select[Any, Any, Any, Any]:
        key = func.convert_to(self._key, "SQL_ASCII") if self._reads_key_as_bytes else self._key
        columns = self._id.label("row_id"), key.label("row_key"), self._queue.label("row_queue")
        return select(*columns, self._action_name.label("row_action")).where(self._is_valid)

    def _parse(self, found: Row[*tuple[Any, ...]]) -> QueueRow:
        key = found.row_key.decode(errors="surrogateescape") if self._reads_key_as_bytes else found.row_key
        queues = self._section.queues
        # A database that ignores letter case also finds rows that spell their queue otherwise.
        queue = queues.get(to_text(found.row_queue)) or next(iter(queues.values()))
        return QueueRow(to_text(found.row_id), to_text(key), found.row_action, queue.priority, found.row_id, key)

    def _rows_of_objects_query(self, has_id: ColumnElement[bool]) -> Any:
        # The CASE hides this condition from the planner, which would otherwise scan the whole queue by its index.
        is_wanted = _as_number(self._is_served & or_(self._is_free, self._is_theirs)) == 1
        has_key = self._key.in_(select(self._key).where(has_id).correlate(None))
        is_theirs = _as_number(self._is_theirs).label("is_theirs")
        return self._rows_query().add_columns(is_theirs).where(has_key, is_wanted).order_by(*self._age)

    def _next_rows_query(self, queue: str) -> Select[Any, Any, Any, Any]:
        their_keys = select(self._key).where(self._is_served, self._is_valid, self._is_theirs).correlate(None)
        # To use the index and not sort, PostgreSQL needs the owner in the order, and MariaDB needs it left out.
        order = [self._owner, *self._age] if self._dialect == "postgresql" else self._age
        newest_first = self._section.queues[queue].order == "newest"
        return (
            self._rows_query()
            .where(self._unlikely(self._queue == to_value(self._queue, queue)), self._is_free)
            .where(self._key.not_in(their_keys))
            .order_by(*(column.desc() if newest_first else column for column in order))
            .limit(bindparam("limit"))
        )


def _stores_any_bytes(connection: Connection) -> bool:
    server, client = func.current_setting("server_encoding"), func.current_setting("client_encoding")
    query = select(and_(server == "SQL_ASCII", client == "UTF8"))
    return connection.dialect.name == "postgresql" and bool(connection.scalar(query))


def _as_number(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def _id_parameters(rows: Iterable[QueueRow]) -> Iterator[dict[str, list[Any]]]:
    return ({"row_ids": ids} for ids in in_lists(row.stored_id for row in rows))
