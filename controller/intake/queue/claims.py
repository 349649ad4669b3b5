"""The table, in the task database, of which rows of a queue table became which job.

The rows cannot tell: SQLite, for one, gives the id of a deleted row to the next new one.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Column, Connection, Table, Text, select

from ....topology.intake import Action
from ...database import bulk
from ...database.tables import metadata

table = Table(
    "queue_claims",
    metadata,
    Column("cmd_id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("claim", Text, nullable=False),
)


class Claim(Struct, frozen=True):
    """Rows that follow one another with the same object and action."""

    cmd_id: str
    key: str
    action: Action
    priority: int
    rows: tuple[str, ...]


def load(connection: Connection, requester: str) -> list[Claim]:
    texts = connection.scalars(select(table.c.claim).where(table.c.requester == requester))
    return [msgspec.json.decode(text, type=Claim) for text in texts]


def add(connection: Connection, project: str, requester: str, claims: Sequence[Claim]) -> None:
    bulk.insert(connection, table, [(each.cmd_id, project, requester, bulk.to_json(each)) for each in claims])


def remove(connection: Connection, claims: Sequence[Claim]) -> None:
    connection.execute(table.delete().where(table.c.cmd_id.in_([each.cmd_id for each in claims])))
