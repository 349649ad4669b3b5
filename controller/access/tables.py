"""Tokens, sessions and the log of changes. Only the hashes of secrets are stored."""

from sqlalchemy import Column, Double, Index, Table, Text

from ..database.tables import Id, metadata

# A revoked token has expired. Its row stays, so that a restart cannot bring the first token back.
tokens = Table(
    "tokens",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("requester", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("id", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("expires", Double),
)

# A browser that has signed in with the token of that hash.
sessions = Table(
    "sessions",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("token", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

# The id is the microsecond of the change.
changes = Table(
    "changes",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("requester", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Index("changes_by_project", "project", "id"),
)
