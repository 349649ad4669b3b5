"""Queries that read jobs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, get_args

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from ...model.failure import Failure
from ...model.job import FINAL_STATES, StageSummary, State
from . import bulk, outcomes
from .records import JobOutcome, JobRecord, Lane, StoredCommand
from .rows import batches
from .tables import LANE, RUNNABLE, jobs, secrets

DAMAGED_JOB = Failure(
    "damaged-job", "The task database's record of this job cannot be read.", "Submit the job again.", "system"
)

_JOBS_PER_READ = 100
"""Reads are kept small, because no other thread runs while the result of one is decoded."""

_BY_IDS = select(jobs).where(jobs.c.id.in_(bindparam("ids")))
_BY_CMD_IDS = select(jobs).where(jobs.c.cmd_id.in_(bindparam("cmd_ids")), jobs.c.requester == bindparam("requester"))
_IN_LANE = (
    select(jobs)
    .where(RUNNABLE, *(column == bindparam(column.name) for column in LANE), jobs.c.id > bindparam("after"))
    .order_by(jobs.c.id)
    .limit(bindparam("limit"))
)

_decode_command = msgspec.json.Decoder(StoredCommand).decode
_decode_stages = msgspec.json.Decoder(list[StageSummary]).decode
_decode_outcome = msgspec.json.Decoder(JobOutcome).decode


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    return _read(connection, select(jobs).where(*conditions), {})


def by_ids(connection: Connection, ids: Sequence[int], brief: bool = False) -> list[JobRecord]:
    """Returns the jobs that exist, oldest first. With `brief`, a large outcome has only its summary."""
    reads = (_read(connection, _BY_IDS, {"ids": batch}, brief) for batch in batches(sorted(ids), _JOBS_PER_READ))
    return list(chain.from_iterable(reads))


def by_cmd_id(connection: Connection, requester: str, cmd_ids: Sequence[str]) -> list[JobRecord]:
    found: list[JobRecord] = []
    for batch in batches(sorted(set(cmd_ids)), _JOBS_PER_READ):
        found += _read(connection, _BY_CMD_IDS, {"requester": requester, "cmd_ids": batch})
    return found


def newest(connection: Connection, allowed: Mapping[str, Sequence[str]], before: int, limit: int) -> list[JobRecord]:
    """Returns the jobs whose columns have one of the allowed values, newest first.

    A large outcome has only its summary, unless the jobs are looked up by `cmd_id`.
    """
    allowed = {"state": get_args(State), **allowed}  # Naming every state lets `jobs_by_state` find a project's jobs.
    if "cmd_id" in allowed:
        indexed = ("cmd_id",)
    elif "flow" in allowed and len(allowed["state"]) > 2:
        indexed = ("flow", "project")
    else:
        indexed = ("state", "project")
    # Appending an empty string hides a column from the planner, which then has to use the index chosen above.
    columns = {name: jobs.c[name] if name in indexed else jobs.c[name] + "" for name in allowed}
    conditions = (columns[name].in_(values) for name, values in allowed.items())
    query = select(jobs.c.id).where(jobs.c.id < before, *conditions).order_by(jobs.c.id.desc()).limit(limit)
    return by_ids(connection, connection.scalars(query).all(), brief="cmd_id" not in allowed)[::-1]


def next_in_lane(connection: Connection, lane: Lane, after: int, limit: int) -> list[JobRecord]:
    """Returns the lane's oldest runnable jobs whose id is above `after`."""
    return _read(connection, _IN_LANE, {**lane._asdict(), "after": after, "limit": limit})


def next_ids_in_lane(connection: Connection, lane: Lane, after: int, limit: int) -> Sequence[int]:
    query = _IN_LANE.with_only_columns(jobs.c.id)
    return connection.scalars(query, {**lane._asdict(), "after": after, "limit": limit}).all()


def runnable_lanes(connection: Connection) -> list[Lane]:
    return [Lane(**row) for row in connection.execute(select(*LANE).where(RUNNABLE).distinct()).mappings()]


def count_unfinished(connection: Connection) -> Counter[str]:
    """Counts each project's jobs that are not in a final state."""
    unfinished = jobs.c.state.in_([state for state in get_args(State) if state not in FINAL_STATES])
    query = select(jobs.c.project, func.count().label("jobs")).where(unfinished).group_by(jobs.c.project)
    return Counter({row.project: row.jobs for row in connection.execute(query)})


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(jobs.c.id))) or 0


def secrets_of(connection: Connection, job: int) -> dict[str, str]:
    stored = connection.scalar(select(secrets.c.secrets).where(secrets.c.job == job))
    return msgspec.json.decode(stored or "{}", type=dict[str, str])


def _read(
    connection: Connection, query: Select[Any], params: Mapping[str, object], brief: bool = False
) -> list[JobRecord]:
    records = sorted(map(_decode, bulk.read(connection, query, params)), key=lambda job: job.id)
    if not brief:
        for record in records:
            outcomes.read_pages(connection, record)
    return records


def _decode(row: dict[str, Any]) -> JobRecord:
    command, stages, outcome = row.pop("command"), row.pop("stages"), row.pop("outcome")
    try:
        outcome = outcome and _decode_outcome(outcome)
        return JobRecord(**row, command=_decode_command(command), stages=_decode_stages(stages), outcome=outcome)
    except msgspec.DecodeError:
        return _damaged(row, command)


class _CallbackName(msgspec.Struct):
    callback: str = ""


def _damaged(row: dict[str, Any], command: str) -> JobRecord:
    """Returns enough of a job with invalid JSON to list it and call it back. It has no definition, so it cannot run."""
    job = JobRecord(**row, command=StoredCommand(definition=""))
    with suppress(msgspec.DecodeError):
        job.command.callback = msgspec.json.decode(command, type=_CallbackName).callback
    if job.state in FINAL_STATES:
        job.state, job.outcome = "failed", JobOutcome(failure=DAMAGED_JOB)
    return job
