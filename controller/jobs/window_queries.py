"""The table of execution windows, and the queries that pause and resume jobs for them."""

from sqlalchemy import ColumnElement, Connection, func, select

from ...model.schedules import Windows
from ..database.records import Lane
from ..database.rows import insert_missing, to_json
from ..database.tables import jobs, windows

_jobs = jobs.c
_UNDER_WINDOWS = _jobs.windows.is_not(None), _jobs.ended.is_(None)


def all_windows(connection: Connection) -> list[tuple[int, str, str]]:
    """Each version, oldest first, with its project and its definition in JSON."""
    return list(connection.execute(select(windows).order_by(windows.c.id)).tuples())


def add_windows(connection: Connection, version: int, project: str, definition: Windows) -> None:
    insert_missing(connection, windows, [{"id": version, "project": project, "definition": to_json(definition)}])
    if not definition.windows:
        paused = jobs.update().where(*_UNDER_WINDOWS, _jobs.project == project, _jobs.state == "paused")
        connection.execute(paused.values(windows=None, resumes=None, waiting_for="a resume"))


def windows_in_use(connection: Connection, versions: list[int]) -> list[int]:
    """Those that a job which has not ended began under."""
    unended = select(_jobs.id).where(*_UNDER_WINDOWS).limit(1)
    return [version for version in versions if connection.scalar(unended.where(_jobs.windows == version))]


def close_window(connection: Connection, version: int, resumes: float, waiting_for: str) -> None:
    under_way = jobs.update().where(*_UNDER_WINDOWS, _jobs.windows == version, _jobs.state.in_(["queued", "running"]))
    connection.execute(under_way.values(state="paused", resumes=resumes, waiting_for=waiting_for))


def resume_due(connection: Connection, now: float) -> dict[Lane, int]:
    return _resume(connection, _jobs.resumes <= now)


def resume_project(connection: Connection, project: str) -> dict[Lane, int]:
    return _resume(connection, _jobs.state == "paused", _jobs.project == project, _jobs.resumes.is_(None))


def _resume(connection: Connection, *which: ColumnElement[bool]) -> dict[Lane, int]:
    """Returns the number of jobs in each lane."""
    lane = _jobs.flow, _jobs.project, _jobs.requester, _jobs.rank
    counts = connection.execute(select(*lane, func.count()).where(*which).group_by(*lane)).all()
    connection.execute(jobs.update().where(*which).values(state="queued", resumes=None, waiting_for=None))
    return {Lane(*row[:-1]): row[-1] for row in counts}
