"""Queries on the endings that are to be announced."""

from typing import Any

from sqlalchemy import Connection, Row, select

from .tables import callbacks

_c = callbacks.c


def soonest(connection: Connection, name: str, limit: int) -> list[Row[Any]]:
    pending = select(callbacks).where(_c.name == name, _c.due.is_not(None))
    return list(connection.execute(pending.order_by(_c.due).limit(limit)))


def note_attempt(connection: Connection, callback: str, attempts: int, answer: str, due: float | None) -> None:
    connection.execute(callbacks.update().where(_c.id == callback).values(attempts=attempts, answer=answer, due=due))


def pending_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(_c.name).where(_c.due.is_not(None)).distinct()))


def give_up(connection: Connection, name: str, answer: str, limit: int) -> list[int]:
    """Give up some of a callback's pending deliveries. Returns their jobs."""
    pending = select(_c.id).where(_c.name == name, _c.due.is_not(None)).limit(limit)
    change = callbacks.update().where(_c.id.in_(pending)).values(answer=answer, due=None)
    return list(connection.scalars(change.returning(_c.job)))


def replay(connection: Connection, job: int, now: float) -> int:
    return connection.execute(callbacks.update().where(_c.job == job).values(attempts=0, due=now)).rowcount


def for_job(connection: Connection, job: int) -> list[dict[str, Any]]:
    rows = connection.execute(select(_c.id, _c.name, _c.attempts, _c.due, _c.answer).where(_c.job == job))
    return [dict(row) for row in rows.mappings()]
