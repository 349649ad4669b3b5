"""The tables of windows and timetables, and the queries on them."""

from typing import Any

import msgspec
from sqlalchemy import BigInteger, Column, ColumnElement, Connection, Double, Row, Table, Text, func, select

from ...model.schedules import Timetable, Windows
from ..database import bulk
from ..database.records import Lane
from ..database.tables import jobs, metadata

# Every version stays, since a job keeps the one that it began under. A project's newest is in force.
windows = Table(
    "windows",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("project", Text, nullable=False),
    Column("definition", Text, nullable=False),
)

timetables = Table(
    "timetables",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("due", Double, nullable=False),
    Column("last", Text),
)

_jobs = jobs.c
_BOUND = _jobs.windows.is_not(None), _jobs.ended.is_(None)


def all_windows(connection: Connection) -> list[tuple[int, str, Windows]]:
    rows = connection.execute(select(windows).order_by(windows.c.id))
    return [(row.id, row.project, msgspec.json.decode(row.definition, type=Windows)) for row in rows]


def add_windows(connection: Connection, version: int, project: str, definition: Windows) -> None:
    bulk.insert(connection, windows, [(version, project, bulk.to_json(definition))])
    if not definition.windows:
        paused = jobs.update().where(*_BOUND, _jobs.project == project, _jobs.state == "paused")
        connection.execute(paused.values(windows=None, resumes=None, waiting_for="a resume"))


def windows_in_use(connection: Connection, versions: list[int]) -> list[int]:
    return [
        each for each in versions if connection.scalar(select(_jobs.id).where(*_BOUND, _jobs.windows == each).limit(1))
    ]


def close_window(connection: Connection, version: int, resumes: float, waiting_for: str) -> None:
    under_way = jobs.update().where(*_BOUND, _jobs.windows == version, _jobs.state.in_(["queued", "running"]))
    connection.execute(under_way.values(state="paused", resumes=resumes, waiting_for=waiting_for))


def resume_due(connection: Connection, now: float) -> dict[Lane, int]:
    return _resume(connection, _jobs.resumes <= now)


def resume_project(connection: Connection, project: str) -> dict[Lane, int]:
    return _resume(connection, _jobs.state == "paused", _jobs.project == project, _jobs.resumes.is_(None))


def _resume(connection: Connection, *which: ColumnElement[bool]) -> dict[Lane, int]:
    lane = _jobs.flow, _jobs.project, _jobs.requester, _jobs.rank
    counts = connection.execute(select(*lane, func.count()).where(*which).group_by(*lane)).all()
    connection.execute(jobs.update().where(*which).values(state="queued", resumes=None, waiting_for=None))
    return {Lane(*row[:-1]): row[-1] for row in counts}


def put_timetable(
    connection: Connection, project: str, name: str, table: Timetable, requester: str, due: float
) -> None:
    remove_timetable(connection, project, name)
    bulk.insert(connection, timetables, [(project, name, bulk.to_json(table), requester, due)])


def remove_timetable(connection: Connection, project: str, name: str) -> int:
    named = timetables.c.project == project, timetables.c.name == name
    return connection.execute(timetables.delete().where(*named)).rowcount


def timetables_of(connection: Connection, project: str) -> list[Row[Any]]:
    return list(
        connection.execute(select(timetables).where(timetables.c.project == project).order_by(timetables.c.name))
    )


def soonest_timetable(connection: Connection) -> Row[Any] | None:
    return connection.execute(select(timetables).order_by(timetables.c.due).limit(1)).first()


def advance_timetable(connection: Connection, row: Row[Any], due: float, last: str) -> None:
    unchanged = (timetables.c[name] == getattr(row, name) for name in ("project", "name", "definition"))
    connection.execute(timetables.update().where(*unchanged).values(due=due, last=last))
