"""The table, in the task database, of which rows of a queue table became which job.

The rows cannot tell: SQLite, for one, gives the id of a deleted row to the next new one.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from ....topology.intake import Action
from ...database.rows import insert_missing, to_json
from ...database.tables import queue_claims


class Claim(Struct, frozen=True):
    """Rows that follow one another with the same object and action."""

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
