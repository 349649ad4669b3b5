"""The schema. A change here needs a migration; the tests compare the two."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    text,
)

metadata = MetaData()

Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite keeps rows in key order only for INTEGER.

# Spelled out, because a partial index serves only a query that repeats its condition.
RUNNABLE = text("state IN ('queued', 'running')")

OF_JOB = {"of_job": True}
"""The `info` of a table whose rows expire with the job in their column `job`."""

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

projects = Table(
    "projects",
    metadata,
    Column("name", Text, primary_key=True),
    Column("priority", Integer, nullable=False, server_default="0"),
)

# The project `*` stands for all of them, and for the cluster itself.
roles = Table(
    "roles",
    metadata,
    Column("requester", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("role", Text, nullable=False),
)

# Flow definitions by their hash. A job goes on under the one that it was accepted with.
flows = Table(
    "flows",
    metadata,
    Column("id", Text, primary_key=True),
    Column("definition", Text, nullable=False),
)

# The columns `command`, `stages` and `outcome` hold the JSON of the types in records.py.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("project", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("flow", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("cmd_id", Text),
    Column("state", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("stages", Text, nullable=False),
    Column("outcome", Text),
    Column("waiting_for", Text),
    Column("resumes", Double),
    Column("windows", BigInteger),
    Column("ended", Double),
    Column("expires", Double),
    Index(
        "jobs_backlog", "flow", "project", "requester", "rank", "id", sqlite_where=RUNNABLE, postgresql_where=RUNNABLE
    ),
    Index("jobs_by_state", "state", "project", "id"),
    Index("jobs_by_flow", "flow", "project", "id"),
)
for _name, _columns in {"cmd_id": ("cmd_id", "requester"), "resumes": ("resumes",), "expires": ("expires",)}.items():
    _given = text(f"{_name} IS NOT NULL")
    _key = (jobs.c[column] for column in _columns)
    Index(f"jobs_by_{_name}", *_key, unique=_name == "cmd_id", sqlite_where=_given, postgresql_where=_given)

_BOUND = text("windows IS NOT NULL AND ended IS NULL")
Index("jobs_by_windows", jobs.c.windows, jobs.c.state, sqlite_where=_BOUND, postgresql_where=_BOUND)

# A row has the steps and checkpoints of one job that one commit recorded.
history = Table(
    "history",
    metadata,
    Column("job", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("project", Text, nullable=False),
    Column("steps", Text, nullable=False),
    Column("checkpoints", Text, nullable=False),
    PrimaryKeyConstraint("job", "number"),
    info=OF_JOB,
)

# The documents of a large outcome, in pages.
outcome_pages = Table(
    "outcome_pages",
    metadata,
    Column("job", BigInteger, nullable=False),
    Column("page", Integer, nullable=False),
    Column("documents", Text, nullable=False),
    PrimaryKeyConstraint("job", "page"),
    info=OF_JOB,
)

secrets = Table(
    "secrets",
    metadata,
    Column("job", Id, primary_key=True, autoincrement=False),
    Column("project", Text, nullable=False),
    Column("secrets", Text, nullable=False),
)

# What keeps a stored file from collection. An owner is `job/ID`, or whatever else holds files.
file_uses = Table(
    "file_uses",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Index("file_uses_by_file", "sha256"),
)

# One row for each ending to announce. `due` is null once it is delivered or given up.
callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("job", BigInteger, nullable=False),
    Column("project", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double),
    Column("answer", Text),
    Index("callbacks_due", "name", "due"),
    Index("callbacks_by_job", "job"),
    info=OF_JOB,
)

# A version of a template is one zip in the store.
templates = Table(
    "templates",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("details", Text, nullable=False),
    Column("added", Double, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("removed", Double),
)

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

# Every version stays, since a job keeps the one that it began under. A project's newest is in force.
windows = Table(
    "windows",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("project", Text, nullable=False),
    Column("definition", Text, nullable=False),
)

queue_claims = Table(
    "queue_claims",
    metadata,
    Column("cmd_id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("claim", Text, nullable=False),
)

timetables = Table(
    "timetables",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("due", Double, nullable=False),
    Column("last", Text),
)

cache = Table(
    "cache",
    metadata,
    Column("key", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("input", Text, nullable=False),  # The hash of the file that it was made from.
    Column("lifetime", Text, nullable=False),  # 'retention', 'until-evicted' or 'permanent'.
    Column("size", BigInteger, nullable=False),
    Column("used", Double),  # Null for a permanent entry, such as recognised text, which is never evicted.
    Column("body", Text, nullable=False),  # The JSON of a `CachedResult`.
    Index("cache_by_input", "input"),
    Index("cache_by_use", "used", "size"),
)

objects = Table(
    "objects",
    metadata,
    Column("project", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("earlier", Text, nullable=False),
    Column("wanted", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("code", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("blame", Text, nullable=False),
    Column("page_count", Integer),
    Column("last_job", BigInteger, nullable=False),
    Column("deleted_by", BigInteger, nullable=False),
    Index("objects_by_content", "content"),
    Index("objects_by_state", "state", "project", "source", "key"),
)
