"""The table of timetables, and the queries on it."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select

from ....model.schedules import Timetable
from ...database.rows import insert_missing, to_json
from ...database.tables import settings, timetables

_c = timetables.c
_REPEAT = settings.c.name == "repeated-time"


class Key(NamedTuple):
    project: str
    name: str


class TimetableRecord(NamedTuple):
    project: str
    name: str
    definition: str
    """A `Timetable` in JSON. It is decoded where it is used, so that one that cannot be read fails alone."""
    requester: str
    due: float
    last: str | None = None

    @property
    def key(self) -> Key:
        return Key(self.project, self.name)

    def timetable(self) -> Timetable:
        return msgspec.json.decode(self.definition, type=Timetable)


class Repeat(NamedTuple):
    """After the clock was set back, the times before `until` are passing again, and this is their pass `number`."""

    number: int = 1
    until: float = 0


def put(connection: Connection, record: TimetableRecord) -> None:
    remove(connection, record.key)
    insert_missing(connection, timetables, [record._asdict()])


def remove(connection: Connection, key: Key) -> bool:
    return bool(connection.execute(timetables.delete().where(_named(key))).rowcount)


def get(connection: Connection, key: Key) -> TimetableRecord | None:
    return next(iter(_records(connection, _named(key))), None)


def of_project(connection: Connection, project: str) -> list[TimetableRecord]:
    return _records(connection, _c.project == project)


def due_after(connection: Connection, moment: float) -> list[TimetableRecord]:
    return _records(connection, _c.due > moment)


def due_by(connection: Connection, now: float) -> tuple[list[Key], float | None]:
    """Those that are due, the most recently due first, and the time at which the next of the others is."""
    due = connection.execute(select(_c.project, _c.name).where(_c.due <= now).order_by(_c.due.desc())).all()
    return [Key(*row) for row in due], connection.scalar(select(func.min(_c.due)).where(_c.due > now))


def advance(connection: Connection, record: TimetableRecord, due: float, last: str | None) -> None:
    """Unless it has been replaced meanwhile, and so has a new due time."""
    unchanged = _named(record.key) & (_c.due == record.due)
    connection.execute(timetables.update().where(unchanged).values(due=due, last=last))


def repeat(connection: Connection) -> Repeat:
    stored = connection.scalar(select(settings.c.value).where(_REPEAT))
    return msgspec.json.decode(stored, type=Repeat) if stored else Repeat()


def set_back(connection: Connection, dues: Mapping[TimetableRecord, float], repeat: Repeat) -> None:
    for record, due in dues.items():
        advance(connection, record, due, record.last)
    connection.execute(settings.delete().where(_REPEAT))
    insert_missing(connection, settings, [{"name": "repeated-time", "value": to_json(repeat)}])


def _named(key: Key) -> ColumnElement[bool]:
    return (_c.project == key.project) & (_c.name == key.name)


def _records(connection: Connection, condition: ColumnElement[bool]) -> list[TimetableRecord]:
    return [TimetableRecord(*row) for row in connection.execute(select(timetables).where(condition).order_by(_c.name))]
