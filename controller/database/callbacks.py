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


def replay(connection: Connection, job: int, now: float) -> int:
    return connection.execute(callbacks.update().where(_c.job == job).values(attempts=0, due=now)).rowcount


def of_job(connection: Connection, job: int) -> list[dict[str, Any]]:
    rows = connection.execute(select(_c.id, _c.name, _c.attempts, _c.due, _c.answer).where(_c.job == job))
    return [dict(row) for row in rows.mappings()]
