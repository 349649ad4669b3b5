"""Queries that change jobs. Each names the states that it starts from, so a job can end only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, case, func, select

from ...model.failure import Fault
from ...model.job import FINAL_STATES, State
from ...scheduler.checkpoints import retry_checkpoints
from . import bulk, file_uses, jobs, outcomes, tables
from .connection import leave_no_trace
from .records import JobRecord
from .rows import to_json

_jobs = tables.jobs.c


class CallbackDelivery(NamedTuple):
    """A new row of `callbacks`."""

    id: str
    job: int
    project: str
    name: str
    body: str
    attempts: int
    due: float


class HistoryRow(NamedTuple):
    job: int
    number: int
    project: str
    steps: str
    checkpoints: str


@dataclass
class Progress:
    """What one commit records of many jobs."""

    history: list[HistoryRow] = field(default_factory=list[HistoryRow])
    uses: list[file_uses.Use] = field(default_factory=list[file_uses.Use])
    going_on: list[tuple[int, str]] = field(default_factory=list[tuple[int, str]])
    """Each job's id and stages."""
    ended: list[JobRecord] = field(default_factory=list[JobRecord])
    announcements: list[CallbackDelivery] = field(default_factory=list[CallbackDelivery])


def accept(connection: Connection, new: Sequence[JobRecord], secrets: Mapping[int, dict[str, str]]) -> list[JobRecord]:
    """Record one requester's jobs, all or none. Returns the job that stands for each: it, or an earlier one."""
    cmd_ids = [job.cmd_id for job in new if job.cmd_id]
    known = {job.cmd_id: job for job in jobs.by_cmd_id(connection, new[0].requester, cmd_ids)} if cmd_ids else {}
    standing = [known.setdefault(job.cmd_id, job) if job.cmd_id else job for job in new]
    for job, earlier in zip(new, standing, strict=True):
        if job.command.fingerprint != earlier.command.fingerprint:
            message = f"The CmdId '{job.cmd_id}' was already used with other files or parameters."
            raise Fault("cmd-id-conflict", message, "Use a new CmdId for new work.")
    fresh = [job for job, earlier in zip(new, standing, strict=True) if job is earlier]
    bulk.insert(connection, tables.jobs, [_new_row(job) for job in fresh])
    bulk.insert(connection, tables.secrets, [_secrets_row(job, secrets[job.id]) for job in fresh if job.id in secrets])
    with_files = (job for job in fresh if job.command.documents)
    file_uses.add(connection, ((file_uses.job_owner(job.id), job.project, job.command.files) for job in with_files))
    return standing


def _new_row(job: JobRecord) -> tuple[object, ...]:
    identity = job.id, job.project, job.requester, job.flow, job.rank, job.cmd_id
    return *identity, job.state, to_json(job.command), "[]", None, job.waiting_for, job.resumes, job.windows


def _secrets_row(job: JobRecord, secrets: dict[str, str]) -> tuple[object, ...]:
    return job.id, job.project, to_json(secrets)


def record(connection: Connection, progress: Progress) -> set[int]:
    """Returns the ended jobs whose ending is refused, because they had another first."""
    bulk.insert(connection, tables.history, progress.history)
    file_uses.add(connection, progress.uses)
    if progress.going_on:
        connection.execute(_going_on(connection.dialect.name), {"rows": to_json(progress.going_on)})
    return end(connection, progress.ended, progress.announcements) if progress.ended else set()


def end(connection: Connection, ended: Sequence[JobRecord], announcements: Sequence[CallbackDelivery]) -> set[int]:
    """Returns the jobs that had another ending first."""
    rows = [
        (job.id, job.state, to_json(job.stages), to_json(outcomes.as_stored(job.outcome)), job.ended, job.expires)
        for job in ended
    ]
    changed = connection.execute(_ending(connection.dialect.name), {"rows": to_json(rows)}).rowcount
    refused = _ended_otherwise(connection, ended) if changed < len(ended) else set[int]()
    for job in ended:
        if job.outcome and job.outcome.summary and job.id not in refused:
            outcomes.write_pages(connection, job.id, job.outcome.documents)
    bulk.insert(connection, tables.callbacks, [each for each in announcements if each.job not in refused])
    if with_secrets := [job.id for job in ended if job.command.masks]:
        connection.execute(tables.secrets.delete().where(tables.secrets.c.job.in_(with_secrets)))
        leave_no_trace(connection)
    _release_intermediates(connection, [job for job in ended if job.state == "succeeded" and job.id not in refused])
    return refused


def _ended_otherwise(connection: Connection, ended: Sequence[JobRecord]) -> set[int]:
    """An ending of the same time is this very one, committed just before a connection was lost."""
    stored = connection.execute(select(_jobs.id, _jobs.ended).where(_jobs.id.in_([job.id for job in ended])))
    times = dict(stored.tuples().all())
    return {job.id for job in ended if abs((times.get(job.id) or 0) - (job.ended or 0)) > 1e-6}


def _release_intermediates(connection: Connection, succeeded: list[JobRecord]) -> None:
    """A job that has succeeded needs only its inputs and its results."""
    kept = [
        file_uses.by_job(job, job.command.documents + job.outcome.documents)
        for job in succeeded
        if job.outcome and job.command.documents and len(job.stages) > 1
    ]
    file_uses.release(connection, [owner for owner, _, _ in kept])
    file_uses.add(connection, kept)


@cache
def _going_on(dialect: str) -> Executable:
    given = bulk.given_rows(dialect, [_jobs.id, _jobs.stages])
    state = case((_jobs.state == "queued", "running"), else_=_jobs.state)
    return tables.jobs.update().where(_jobs.id == given.c.id).values(stages=given.c.stages, state=state)


@cache
def _ending(dialect: str) -> Executable:
    given = bulk.given_rows(dialect, [_jobs.id, _jobs.state, _jobs.stages, _jobs.outcome, _jobs.ended, _jobs.expires])
    values = {column.name: column for column in given.c if column.name != "id"}
    statement = tables.jobs.update().where(_jobs.id == given.c.id, _jobs.ended.is_(None))
    return statement.values(**values, waiting_for=None, resumes=None)


def move(
    connection: Connection,
    ids: Sequence[int],
    starts: Sequence[State],
    state: State,
    waiting_for: str | None = None,
    resumes: float | None = None,
) -> list[JobRecord]:
    """Put those of the jobs that are in a state of `starts` into one that is not an ending. Returns them."""
    assert state not in FINAL_STATES
    statement = tables.jobs.update().where(_jobs.id.in_(ids), _jobs.state.in_(starts)).returning(_jobs.id)
    changes = {"waiting_for": waiting_for, "resumes": resumes, "outcome": None, "ended": None, "expires": None}
    moved = connection.scalars(statement.values(state=state, **changes)).all()
    return jobs.by_ids(connection, moved)


def retry(connection: Connection, job: JobRecord, secrets: dict[str, str]) -> list[JobRecord]:
    moved = move(connection, [job.id], ["failed", "cancelled"], "queued")
    if moved:
        outcomes.remove_pages(connection, [job.id])
        history = tables.history.c
        last = connection.scalar(select(func.max(history.number)).where(history.job == job.id)) or 0
        checkpoints = to_json(retry_checkpoints(job.outcome.documents if job.outcome else []))
        bulk.insert(connection, tables.history, [HistoryRow(job.id, last + 1, job.project, "[]", checkpoints)])
    if moved and secrets:
        connection.execute(tables.jobs.update().where(_jobs.id == job.id).values(command=to_json(job.command)))
        bulk.insert(connection, tables.secrets, [_secrets_row(job, secrets)])
    return moved


def remove_expired(connection: Connection, now: float, limit: int) -> int:
    """A job stays until its ending has been announced, or that has been given up."""
    calls = tables.callbacks.c
    unannounced = select(calls.job).where(calls.job == _jobs.id, calls.due.is_not(None)).exists()
    ids = connection.scalars(select(_jobs.id).where(_jobs.expires <= now, ~unannounced).limit(limit)).all()
    for column in _jobs.id, *(table.c.job for table in tables.metadata.sorted_tables if table.info.get("of_job")):
        connection.execute(column.table.delete().where(column.in_(ids)))
    file_uses.release(connection, [file_uses.job_owner(job) for job in ids])
    return len(ids)
