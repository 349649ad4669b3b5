"""The queries that store execution windows, and that pause and resume jobs for them."""

from sqlalchemy import ColumnElement, Connection, func, select

from ...model.schedules import Windows
from ..database.records import Lane
from ..database.rows import insert_missing, to_json
from ..database.tables import jobs, windows

_jobs = jobs.c
_UNFINISHED_WITH_WINDOWS = _jobs.windows.is_not(None), _jobs.ended.is_(None)


def all_windows(connection: Connection) -> list[tuple[int, str, str]]:
    """Returns every version, oldest first, with its project and its definition in JSON."""
    query = select(windows.c.id, windows.c.project, windows.c.definition).order_by(windows.c.id)
    return list(connection.execute(query).tuples())


def add_windows(connection: Connection, version: int, project: str, definition: Windows) -> None:
    """Stores a new version. If it has no windows, the project's paused jobs have to be resumed by hand."""
    insert_missing(connection, windows, [{"id": version, "project": project, "definition": to_json(definition)}])
    if not definition.windows:
        paused = jobs.update().where(*_UNFINISHED_WITH_WINDOWS, _jobs.project == project, _jobs.state == "paused")
        connection.execute(paused.values(windows=None, resumes=None, waiting_for="a resume"))


def windows_in_use(connection: Connection, versions: list[int]) -> list[int]:
    """Returns those of the versions that apply to an unfinished job."""
    unfinished = select(_jobs.id).where(*_UNFINISHED_WITH_WINDOWS).limit(1)
    return [version for version in versions if connection.scalar(unfinished.where(_jobs.windows == version))]


def close_window(connection: Connection, version: int, resumes: float, waiting_for: str) -> None:
    runnable = jobs.update().where(
        *_UNFINISHED_WITH_WINDOWS, _jobs.windows == version, _jobs.state.in_(["queued", "running"])
    )
    connection.execute(runnable.values(state="paused", resumes=resumes, waiting_for=waiting_for))


def resume_due(connection: Connection, now: float) -> dict[Lane, int]:
    return _resume(connection, _jobs.resumes <= now)


def resume_project(connection: Connection, project: str) -> dict[Lane, int]:
    return _resume(connection, _jobs.state == "paused", _jobs.project == project, _jobs.resumes.is_(None))


def _resume(connection: Connection, *conditions: ColumnElement[bool]) -> dict[Lane, int]:
    """Queues the matching jobs, and returns how many there were in each lane."""
    lane = _jobs.flow, _jobs.project, _jobs.requester, _jobs.rank
    rows = connection.execute(select(*lane, func.count().label("jobs")).where(*conditions).group_by(*lane)).all()
    connection.execute(jobs.update().where(*conditions).values(state="queued", resumes=None, waiting_for=None))
    return {Lane(row.flow, row.project, row.requester, row.rank): row.jobs for row in rows}
