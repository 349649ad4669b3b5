"""Queries that change jobs. Each one names the states that it starts from, so a job can end only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, case, select

from ...model.document import referenced_files
from ...model.failure import Fault
from ...model.job import State
from ...scheduler.checkpoints import retry_checkpoints
from . import bulk, file_uses, history, jobs, outcomes, tables
from .callbacks import CallbackDelivery
from .connection import erase_from_log
from .history import HistoryRow
from .records import JobRecord
from .rows import to_json

_jobs = tables.jobs.c
_MARK_RUNNING = tables.jobs.update().values(state=case((_jobs.state == "queued", "running"), else_=_jobs.state))
_END = tables.jobs.update().where(_jobs.ended.is_(None)).values(waiting_for=None, resumes=None)


@dataclass
class JournalBatch:
    """What one commit records about many jobs."""

    history: list[HistoryRow] = field(default_factory=list[HistoryRow])
    uses: dict[int, file_uses.FileUse] = field(default_factory=dict[int, file_uses.FileUse])
    running: dict[int, str] = field(default_factory=dict[int, str])
    """The stages, in JSON, of each job that has not ended."""
    ended: list[JobRecord] = field(default_factory=list[JobRecord])
    deliveries: list[CallbackDelivery] = field(default_factory=list[CallbackDelivery])


def accept(connection: Connection, new: Sequence[JobRecord], secrets: Mapping[int, dict[str, str]]) -> list[JobRecord]:
    """Stores all of a requester's new jobs, or none. Returns each job, or the earlier one with the same `CmdId`."""
    cmd_ids = [job.cmd_id for job in new if job.cmd_id]
    by_cmd_id = {job.cmd_id: job for job in jobs.by_cmd_id(connection, new[0].requester, cmd_ids)}
    accepted = [by_cmd_id.setdefault(job.cmd_id, job) if job.cmd_id else job for job in new]
    for job, earlier in zip(new, accepted, strict=True):
        if job.command.fingerprint != earlier.command.fingerprint:
            message = f"The CmdId '{job.cmd_id}' was already used with other files or parameters."
            raise Fault("cmd-id-conflict", message, "Use a new CmdId for new work.")
    created = [job for job, earlier in zip(new, accepted, strict=True) if job is earlier]
    bulk.insert_missing(connection, tables.jobs, [_new_row(job) for job in created])
    _add_secrets(connection, {job.id: secrets[job.id] for job in created if job.id in secrets})
    file_uses.add(connection, (file_uses.by_job(job, job.command.files) for job in created if job.command.documents))
    return accepted


def record(connection: Connection, batch: JournalBatch) -> set[int]:
    """Writes the batch. Returns those of its ended jobs that had already ended in another way.

    A cancelled job can expire, and its project can be removed, before its last report arrives. That report is dropped.
    """
    running = [{"id": job, "stages": stages} for job, stages in batch.running.items()]
    all_exist = bulk.update(connection, _MARK_RUNNING, running) == len(running)
    refused = _store_final_states(connection, batch.ended)
    # The updates have shown that most of the jobs exist, so usually none has to be looked up.
    unknown = {row["job"] for row in batch.history} | batch.uses.keys()
    unknown -= {job.id for job in batch.ended} - refused
    if all_exist:
        unknown -= batch.running.keys()
    removed = unknown - {job.id for job in jobs.by_ids(connection, list(unknown), brief=True)}
    bulk.insert_missing(connection, tables.history, [row for row in batch.history if row["job"] not in removed])
    file_uses.add(connection, (use for job, use in batch.uses.items() if job not in removed))
    _finish(connection, batch, refused)
    return refused


def move(
    connection: Connection, job: int, starts: Sequence[State], state: State, waiting_for: str | None = None
) -> JobRecord | None:
    """Moves a job to a state that is not final, and returns it. Returns None if its state is not in `starts`."""
    statement = tables.jobs.update().where(_jobs.id == job, _jobs.state.in_(starts))
    cleared = dict.fromkeys(["resumes", "outcome", "ended", "expires"])
    moved = connection.execute(statement.values(state=state, waiting_for=waiting_for, **cleared)).rowcount
    return jobs.by_ids(connection, [job])[0] if moved else None


def retry(connection: Connection, job: JobRecord, secrets: dict[str, str]) -> JobRecord | None:
    """Queues a failed or cancelled job again, and returns it. Returns None if it is in another state."""
    if not (queued := move(connection, job.id, ["failed", "cancelled"], "queued")):
        return None
    outcomes.remove_pages(connection, job.id)
    history.append_checkpoints(connection, job.id, retry_checkpoints(job.outcome.documents if job.outcome else []))
    if secrets:
        connection.execute(tables.jobs.update().where(_jobs.id == job.id).values(command=to_json(job.command)))
        _add_secrets(connection, {job.id: secrets})
    return queued


def remove_expired(connection: Connection, now: float, limit: int) -> int:
    """Removes some expired jobs, and returns how many. A job stays until its callback is delivered or given up."""
    callbacks = tables.callbacks.c
    has_pending_callback = select(callbacks.job).where(callbacks.job == _jobs.id, callbacks.due.is_not(None)).exists()
    ids = connection.scalars(select(_jobs.id).where(_jobs.expires <= now, ~has_pending_callback).limit(limit)).all()
    connection.execute(tables.jobs.delete().where(_jobs.id.in_(ids)))
    file_uses.release(connection, [file_uses.job_owner(job) for job in ids])
    return len(ids)


def _finish(connection: Connection, batch: JournalBatch, refused: set[int]) -> None:
    """Stores the results and callbacks of the jobs that have just ended, and removes what they no longer need."""
    recorded = [job for job in batch.ended if job.id not in refused]
    for job in recorded:
        outcomes.write_pages(connection, job)
    deliveries = [each for each in batch.deliveries if each["job"] not in refused]
    bulk.insert_missing(connection, tables.callbacks, deliveries)
    if with_secrets := [job.id for job in batch.ended if job.command.masks]:
        connection.execute(tables.secrets.delete().where(tables.secrets.c.job.in_(with_secrets)))
        erase_from_log(connection)
    _release_intermediate_files(connection, recorded)


def _new_row(job: JobRecord) -> dict[str, object]:
    return {
        "id": job.id,
        "project": job.project,
        "requester": job.requester,
        "flow": job.flow,
        "rank": job.rank,
        "cmd_id": job.cmd_id,
        "state": job.state,
        "command": to_json(job.command),
        "stages": "[]",
        "waiting_for": job.waiting_for,
        "resumes": job.resumes,
        "windows": job.windows,
    }


def _final_row(job: JobRecord) -> dict[str, object]:
    return {
        "id": job.id,
        "state": job.state,
        "stages": to_json(job.stages),
        "outcome": to_json(outcomes.without_pages(job.outcome)),
        "ended": job.ended,
        "expires": job.expires,
    }


def _add_secrets(connection: Connection, by_job: Mapping[int, dict[str, str]]) -> None:
    rows = [{"job": job, "secrets": to_json(secrets)} for job, secrets in by_job.items()]
    bulk.insert_missing(connection, tables.secrets, rows)


def _store_final_states(connection: Connection, ended: Sequence[JobRecord]) -> set[int]:
    """Returns the jobs that had already ended in another way, or no longer exist."""
    if bulk.update(connection, _END, [_final_row(job) for job in ended]) == len(ended):
        return set()
    # If the stored end time is the same, this very write was committed just before the connection was lost.
    stored = connection.execute(select(_jobs.id, _jobs.ended).where(_jobs.id.in_([job.id for job in ended])))
    times = {row.id: row.ended for row in stored}
    return {job.id for job in ended if abs((times.get(job.id) or 0) - (job.ended or 0)) > 1e-6}


def _release_intermediate_files(connection: Connection, ended: list[JobRecord]) -> None:
    """A job that has succeeded cannot be retried, so it keeps only its inputs and its results."""
    kept = [
        file_uses.by_job(job, referenced_files(job.command.documents + job.outcome.documents))
        for job in ended
        if job.state == "succeeded" and job.outcome and job.command.documents and len(job.stages) > 1
    ]
    file_uses.release(connection, [owner for owner, _, _ in kept])
    file_uses.add(connection, kept)
