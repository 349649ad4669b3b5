"""The table of timetables, and the queries on it."""

from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Column, ColumnElement, Connection, Double, Table, Text, select

from ...model.schedules import Timetable
from ..database import bulk
from ..database.tables import metadata

table = Table(
    "timetables",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("due", Double, nullable=False),
    Column("last", Text),
)


class TimetableRecord(NamedTuple):
    project: str
    name: str
    timetable: Timetable
    requester: str
    due: float
    last: str | None = None


def put(connection: Connection, record: TimetableRecord) -> None:
    remove(connection, record.project, record.name)
    row = record.project, record.name, bulk.to_json(record.timetable), record.requester, record.due
    bulk.insert(connection, table, [row])


def remove(connection: Connection, project: str, name: str) -> bool:
    return bool(connection.execute(table.delete().where(_named(project, name))).rowcount)


def of_project(connection: Connection, project: str) -> list[TimetableRecord]:
    rows = connection.execute(select(table).where(table.c.project == project).order_by(table.c.name))
    return [_record(row) for row in rows]


def soonest(connection: Connection) -> TimetableRecord | None:
    row = connection.execute(select(table).order_by(table.c.due).limit(1)).first()
    return _record(row) if row else None


def advance(connection: Connection, record: TimetableRecord, due: float, last: str) -> None:
    """Unless it has been replaced meanwhile, and so has a new due time."""
    unchanged = _named(record.project, record.name) & (table.c.due == record.due)
    connection.execute(table.update().where(unchanged).values(due=due, last=last))


def _named(project: str, name: str) -> ColumnElement[bool]:
    return (table.c.project == project) & (table.c.name == name)


def _record(row: Any) -> TimetableRecord:
    timetable = msgspec.json.decode(row.definition, type=Timetable)
    return TimetableRecord(row.project, row.name, timetable, row.requester, row.due, row.last)
