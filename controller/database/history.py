"""Queries on the history of a job: the steps that its tasks took, and the checkpoints that it can continue from."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import msgspec
from sqlalchemy import Column, Connection, func, select

from ...model.messages import Checkpoint, Step
from .rows import insert_missing, to_json
from .tables import history


class HistoryRow(TypedDict):
    job: int
    number: int
    steps: str
    checkpoints: str


def new_row(job: int, number: int, steps: Sequence[Step], checkpoints: Sequence[Checkpoint]) -> HistoryRow:
    return {"job": job, "number": number, "steps": to_json(steps), "checkpoints": to_json(checkpoints)}


def append_checkpoints(connection: Connection, job: int, checkpoints: Sequence[Checkpoint]) -> None:
    last = connection.scalar(select(func.max(history.c.number)).where(history.c.job == job)) or 0
    insert_missing(connection, history, [new_row(job, last + 1, [], checkpoints)])


def steps(connection: Connection, job: int) -> list[Step]:
    rows = _in_order(connection, history.c.steps, job)
    return [step for row in rows for step in msgspec.json.decode(row, type=list[Step])]


def checkpoints(connection: Connection, job: int) -> list[Checkpoint]:
    rows = _in_order(connection, history.c.checkpoints, job)
    return [checkpoint for row in rows for checkpoint in msgspec.json.decode(row, type=list[Checkpoint])]


def _in_order(connection: Connection, column: Column[str], job: int) -> Iterable[str]:
    return connection.scalars(select(column).where(history.c.job == job).order_by(history.c.number))
