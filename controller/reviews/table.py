"""A row for each document that a job has brought to a `review` stage. It lasts as long as its job."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, text

from ..database.tables import OF_JOB, metadata

_UNDECIDED = text("verdict IS NULL")

reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", BigInteger, nullable=False),
    Column("project", Text, nullable=False),
    # Its job's rank, negated, so that the queue is in the order of an index.
    Column("lateness", Integer, nullable=False),
    Column("place", Integer, nullable=False),
    Column("opened", Double, nullable=False),
    Column("claim_seconds", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("facts", Text, nullable=False),
    # Apart from its name and facts, since with its annexes it is too large to read for a list.
    Column("document", Text, nullable=False),
    Column("verifier", Text),
    Column("claim_expires", Double),
    Column("decision", Text),
    Column("verdict", Text),
    Column("reason", Text),
    Index("reviews_by_job", "job"),
    Index("reviews_queue", "project", "lateness", "job", "place", sqlite_where=_UNDECIDED, postgresql_where=_UNDECIDED),
    info=OF_JOB,
)
