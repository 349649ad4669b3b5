"""Queries on callback deliveries."""

from typing import Any, TypedDict

from sqlalchemy import Connection, Row, select

from .tables import callbacks

_c = callbacks.c
_PENDING = _c.due.is_not(None)


class CallbackDelivery(TypedDict):
    """A new row of `callbacks`."""

    id: str
    job: int
    project: str
    name: str
    body: str
    attempts: int
    due: float


def next_due(connection: Connection, name: str, limit: int) -> list[Row[Any]]:
    """Returns the callback's pending deliveries, the earliest first."""
    return list(connection.execute(select(callbacks).where(_c.name == name, _PENDING).order_by(_c.due).limit(limit)))


def record_attempt(connection: Connection, id: str, attempts: int, answer: str, due: float | None) -> None:
    connection.execute(callbacks.update().where(_c.id == id).values(attempts=attempts, answer=answer, due=due))


def pending_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(_c.name).where(_PENDING).distinct()))


def give_up(connection: Connection, name: str, answer: str, limit: int) -> list[int]:
    """Gives up some of a callback's pending deliveries, and returns their jobs."""
    pending = select(_c.id).where(_c.name == name, _PENDING).limit(limit)
    change = callbacks.update().where(_c.id.in_(pending)).values(answer=answer, due=None)
    return list(connection.scalars(change.returning(_c.job)))


def replay(connection: Connection, job: int, now: float) -> int:
    """Makes all of a job's deliveries due again, and returns how many it has."""
    return connection.execute(callbacks.update().where(_c.job == job).values(attempts=0, due=now)).rowcount


def for_job(connection: Connection, job: int) -> list[dict[str, Any]]:
    rows = connection.execute(select(_c.id, _c.name, _c.attempts, _c.due, _c.answer).where(_c.job == job))
    return [dict(row) for row in rows.mappings()]
