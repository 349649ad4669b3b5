"""The queries on the table of timetables."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select

from ....model.schedules import Timetable
from ...database.rows import insert_missing, to_json
from ...database.tables import settings, timetables

_columns = timetables.c
_REPEAT = settings.c.name == "repeated-time"


class TimetableKey(NamedTuple):
    project: str
    name: str


class TimetableRecord(NamedTuple):
    project: str
    name: str
    definition: str
    """A `Timetable` in JSON. It is decoded only when used, so that an unreadable one does not affect others."""
    requester: str
    due: float
    last: str | None = None

    @property
    def key(self) -> TimetableKey:
        return TimetableKey(self.project, self.name)

    def timetable(self) -> Timetable:
        return msgspec.json.decode(self.definition, type=Timetable)


class RepeatedTime(NamedTuple):
    """After the clock was set back, the times before `until` occur again. `number` is 2 for their second pass."""

    number: int = 1
    until: float = 0


def put(connection: Connection, record: TimetableRecord) -> None:
    remove(connection, record.key)
    insert_missing(connection, timetables, [record._asdict()])


def remove(connection: Connection, key: TimetableKey) -> bool:
    return bool(connection.execute(timetables.delete().where(_has_key(key))).rowcount)


def get(connection: Connection, key: TimetableKey) -> TimetableRecord | None:
    return next(iter(_records(connection, _has_key(key))), None)


def for_project(connection: Connection, project: str) -> list[TimetableRecord]:
    return _records(connection, _columns.project == project)


def due_after(connection: Connection, time: float) -> list[TimetableRecord]:
    return _records(connection, _columns.due > time)


def due_by(connection: Connection, now: float) -> tuple[list[TimetableKey], float | None]:
    """Returns the timetables that are due, most recently due first, and the time at which the next other one is."""
    due = select(_columns.project, _columns.name).where(_columns.due <= now).order_by(_columns.due.desc())
    keys = [TimetableKey(row.project, row.name) for row in connection.execute(due)]
    return keys, connection.scalar(select(func.min(_columns.due)).where(_columns.due > now))


def advance(connection: Connection, record: TimetableRecord, due: float, last: str | None) -> None:
    """Sets the next due time, unless the timetable has been replaced meanwhile and so already has a new one."""
    unchanged = _has_key(record.key) & (_columns.due == record.due)
    connection.execute(timetables.update().where(unchanged).values(due=due, last=last))


def repeated_time(connection: Connection) -> RepeatedTime:
    stored = connection.scalar(select(settings.c.value).where(_REPEAT))
    return msgspec.json.decode(stored, type=RepeatedTime) if stored else RepeatedTime()


def set_back(connection: Connection, dues: Mapping[TimetableRecord, float], repeat: RepeatedTime) -> None:
    for record, due in dues.items():
        advance(connection, record, due, record.last)
    connection.execute(settings.delete().where(_REPEAT))
    insert_missing(connection, settings, [{"name": "repeated-time", "value": to_json(repeat)}])


def _has_key(key: TimetableKey) -> ColumnElement[bool]:
    return (_columns.project == key.project) & (_columns.name == key.name)


def _records(connection: Connection, condition: ColumnElement[bool]) -> list[TimetableRecord]:
    rows = connection.execute(select(timetables).where(condition).order_by(_columns.name))
    return [TimetableRecord(**row) for row in rows.mappings()]
