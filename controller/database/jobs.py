"""Queries that read jobs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, get_args

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from ...model.failure import Failure
from ...model.job import FINAL_STATES, StageSummary, State
from ...model.messages import Checkpoint, Step
from . import bulk, outcomes
from .records import JobOutcome, JobRecord, Lane, StoredCommand
from .tables import RUNNABLE, history, jobs, secrets

_command = msgspec.json.Decoder(StoredCommand).decode
_stages = msgspec.json.Decoder(list[StageSummary]).decode
_outcome = msgspec.json.Decoder(JobOutcome).decode
_JOBS_A_READ = 100
"""No other thread runs while the answer to one query is decoded."""
_LANE = (jobs.c.flow, jobs.c.project, jobs.c.requester, jobs.c.rank)
_IN_LANE = (
    select(jobs)
    .where(RUNNABLE, *(column == bindparam(column.name) for column in _LANE), jobs.c.id > bindparam("after"))
    .order_by(jobs.c.id)
    .limit(bindparam("n"))
)

DAMAGED_JOB = Failure(
    "damaged-job", "The task database's record of this job cannot be read.", "Submit the job again.", "system"
)


class _Callback(msgspec.Struct):
    callback: str = ""


def _records(
    connection: Connection, one_row: Select[Any], params: Mapping[str, object] | None = None, brief: bool = False
) -> list[JobRecord]:
    """With `brief`, a large outcome has only its summary."""
    rows: list[list[Any]] = msgspec.json.decode(connection.execute(one_row, params).scalar_one())
    for row in rows:
        try:
            row[7:10] = _command(row[7]), _stages(row[8]), row[9] and _outcome(row[9])
        except msgspec.DecodeError:
            row[6:10] = _damaged(state=row[6], command=row[7])
    records = [JobRecord(*row) for row in sorted(rows, key=lambda row: row[0])]
    for record in () if brief else records:
        outcomes.read_pages(connection, record)
    return records


def _damaged(state: State, command: str) -> tuple[State, StoredCommand, list[StageSummary], JobOutcome | None]:
    """A job whose JSON cannot be decoded is still listed and announced. It has no definition, so it cannot run."""
    remains = StoredCommand(definition="")
    with suppress(msgspec.DecodeError):
        remains.callback = msgspec.json.decode(command, type=_Callback).callback
    return (
        ("failed", remains, [], JobOutcome(failure=DAMAGED_JOB))
        if state in FINAL_STATES
        else (state, remains, [], None)
    )


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    return _records(connection, bulk.as_one_row(connection.dialect.name, select(jobs).where(*conditions)))


def by_ids(connection: Connection, ids: Sequence[int], brief: bool = False) -> list[JobRecord]:
    query, found, ids = _by_ids(connection.dialect.name), list[JobRecord](), sorted(ids)
    for start in range(0, len(ids), _JOBS_A_READ):
        rows = bulk.to_json([[job] for job in ids[start : start + _JOBS_A_READ]])
        found += _records(connection, query, {"rows": rows}, brief)
    return found


@cache
def _by_ids(dialect: str) -> Select[Any]:
    return bulk.as_one_row(dialect, select(jobs).where(jobs.c.id.in_(select(bulk.given_rows(dialect, [jobs.c.id])))))


def by_cmd_id(connection: Connection, requester: str, cmd_ids: Sequence[str]) -> list[JobRecord]:
    params = {"requester": requester, "rows": bulk.to_json([[cmd_id] for cmd_id in cmd_ids])}
    return _records(connection, _by_cmd_id(connection.dialect.name), params)


@cache
def _by_cmd_id(dialect: str) -> Select[Any]:
    named = jobs.c.cmd_id.in_(select(bulk.given_rows(dialect, [jobs.c.cmd_id])))
    return bulk.as_one_row(dialect, select(jobs).where(named, jobs.c.requester == bindparam("requester")))


def newest(connection: Connection, allowed: Mapping[str, Sequence[str]], before: int, limit: int) -> list[JobRecord]:
    """Newest first, of the jobs whose columns have one of the allowed values. Only a `CmdId` finds whole outcomes."""
    # Naming every state lets an index serve a project's jobs; hiding a column from the planner picks the better index.
    allowed = {"state": get_args(State), **allowed}
    best = ("cmd_id",) if "cmd_id" in allowed else ("state", "project")
    if best != ("cmd_id",) and "flow" in allowed and len(allowed["state"]) > 2:
        best = ("flow", "project")
    conditions = [(jobs.c[name] if name in best else jobs.c[name] + "").in_(values) for name, values in allowed.items()]
    query = select(jobs.c.id).where(jobs.c.id < before, *conditions).order_by(jobs.c.id.desc()).limit(limit)
    rows = msgspec.json.decode(connection.execute(bulk.as_one_row(connection.dialect.name, query)).scalar_one())
    return by_ids(connection, [job for (job,) in rows], brief="cmd_id" not in allowed)[::-1]


def next_in_lane(connection: Connection, lane: Lane, after: int, limit: int) -> list[JobRecord]:
    return _records(connection, _next_in_lane(connection.dialect.name), {**lane._asdict(), "after": after, "n": limit})


@cache
def _next_in_lane(dialect: str) -> Select[Any]:
    return bulk.as_one_row(dialect, _IN_LANE)


def ids_in_lane(connection: Connection, lane: Lane, after: int, limit: int) -> Sequence[int]:
    query = _IN_LANE.with_only_columns(jobs.c.id)
    return connection.scalars(query, {**lane._asdict(), "after": after, "n": limit}).all()


def lanes(connection: Connection) -> list[Lane]:
    """Those with jobs under way."""
    return [Lane(*row) for row in connection.execute(select(*_LANE).where(RUNNABLE).distinct())]


def count_unfinished(connection: Connection) -> Counter[str]:
    """By project."""
    unended = jobs.c.state.in_([state for state in get_args(State) if state not in FINAL_STATES])
    rows = connection.execute(select(jobs.c.project, func.count()).where(unended).group_by(jobs.c.project))
    return Counter(dict(rows.tuples().all()))


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(jobs.c.id))) or 0


def steps(connection: Connection, job: int) -> list[Step]:
    rows = connection.scalars(select(history.c.steps).where(history.c.job == job).order_by(history.c.number))
    return [step for row in rows for step in msgspec.json.decode(row, type=list[Step])]


def checkpoints(connection: Connection, job: int) -> list[Checkpoint]:
    rows = connection.scalars(select(history.c.checkpoints).where(history.c.job == job).order_by(history.c.number))
    return [checkpoint for row in rows for checkpoint in msgspec.json.decode(row, type=list[Checkpoint])]


def secrets_of(connection: Connection, job: int) -> dict[str, str]:
    stored = connection.scalar(select(secrets.c.secrets).where(secrets.c.job == job))
    return msgspec.json.decode(stored or "{}", type=dict[str, str])
