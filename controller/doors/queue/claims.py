"""Records in the task database which rows of a queue table became which job.

A row's id alone cannot identify its job, because some databases, such as SQLite, reuse the id of a deleted row.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from ....topology.intake import Action
from ...database.rows import insert_missing, to_json
from ...database.tables import queue_claims


class Claim(Struct, frozen=True):
    """Consecutive rows with the same object and action, which become one job."""

    cmd_id: str
    key: str
    action: Action
    priority: int
    rows: tuple[str, ...]


def load(connection: Connection, requester: str) -> list[Claim]:
    texts = connection.scalars(select(queue_claims.c.claim).where(queue_claims.c.requester == requester))
    return [msgspec.json.decode(text, type=Claim) for text in texts]


def add(connection: Connection, project: str, requester: str, claims: Sequence[Claim]) -> None:
    insert_missing(
        connection,
        queue_claims,
        [
            {"cmd_id": each.cmd_id, "project": project, "requester": requester, "claim": to_json(each)}
            for each in claims
        ],
    )


def remove(connection: Connection, claims: Sequence[Claim]) -> None:
    connection.execute(queue_claims.delete().where(queue_claims.c.cmd_id.in_([each.cmd_id for each in claims])))
