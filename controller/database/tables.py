"""Every table of the task database. A change here needs a migration, and a test compares the two.

Times are seconds since the epoch. Deleting a job or a project also deletes the rows that belong to it.
"""

from typing import Any, get_args

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    column,
)

from ...model.access import Role
from ...model.job import FINAL_STATES, State
from ...model.renditions import TextState

metadata = MetaData(naming_convention={"fk": "%(table_name)s_%(column_0_name)s_fkey"})

_Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite stores rows in key order only if the key is an INTEGER.


def _project(primary_key: bool = False) -> Column[str]:
    owner = ForeignKey("projects.name", ondelete="CASCADE")
    return Column("project", Text, owner, primary_key=primary_key, nullable=False)


def _job(primary_key: bool = False) -> Column[int]:
    owner = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job", BigInteger, owner, primary_key=primary_key, nullable=False)


def _partial_index(name: str, *key: ColumnElement[Any], where: ColumnElement[bool], unique: bool = False) -> Index:
    return Index(name, *key, unique=unique, sqlite_where=where, postgresql_where=where)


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

# Flow definitions by their hash. A job keeps the definition that it was accepted with.
flows = Table(
    "flows",
    metadata,
    Column("id", Text, primary_key=True),
    Column("definition", Text, nullable=False),
)

# A row is a `JobRecord`. The columns `command`, `stages` and `outcome` hold JSON.
jobs = Table(
    "jobs",
    metadata,
    Column("id", _Id, primary_key=True, autoincrement=False),
    _project(),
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
    CheckConstraint(column("state").in_(get_args(State)), "jobs_state_check"),
    CheckConstraint(column("state").in_(FINAL_STATES) == column("ended").is_not(None), "jobs_ended_check"),
    Index("jobs_by_state", "state", "project", "id"),
    Index("jobs_by_flow", "flow", "project", "id"),
)

_jobs = jobs.c
LANE = _jobs.flow, _jobs.project, _jobs.requester, _jobs.rank
# The values go into the statement's text, because a partial index only serves a query that repeats its condition.
RUNNABLE = _jobs.state.in_(bindparam("runnable", ["queued", "running"], literal_execute=True))

_partial_index("jobs_backlog", *LANE, _jobs.id, where=RUNNABLE)
_partial_index("jobs_by_cmd_id", _jobs.cmd_id, _jobs.requester, where=_jobs.cmd_id.is_not(None), unique=True)
_partial_index("jobs_by_resumes", _jobs.resumes, where=_jobs.resumes.is_not(None))
_partial_index("jobs_by_expires", _jobs.expires, where=_jobs.expires.is_not(None))
_partial_index("jobs_by_windows", _jobs.windows, _jobs.state, where=_jobs.windows.is_not(None) & _jobs.ended.is_(None))

# A row holds the steps and checkpoints of one job that one commit recorded, as JSON.
history = Table(
    "history",
    metadata,
    _job(primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("steps", Text, nullable=False),
    Column("checkpoints", Text, nullable=False),
)

# The documents of a large outcome, split into pages.
outcome_pages = Table(
    "outcome_pages",
    metadata,
    _job(primary_key=True),
    Column("page", Integer, primary_key=True),
    Column("documents", Text, nullable=False),
)

# The secret parameters of a job that has not ended.
secrets = Table(
    "secrets",
    metadata,
    Column("job", _Id, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("secrets", Text, nullable=False),
)

# A stored file is kept while it has a row here. The owner is a job (`job/ID`), a template or a cache entry.
file_uses = Table(
    "file_uses",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    _project(),
    Index("file_uses_by_file", "sha256"),
)

# One delivery for each time that a job with a callback has ended. `due` is null once it is delivered or given up.
callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    _job(),
    Column("project", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double),
    Column("answer", Text),
    Index("callbacks_due", "name", "due"),
    Index("callbacks_by_job", "job"),
)

# Each version of a template is one zip file in the store.
templates = Table(
    "templates",
    metadata,
    _project(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("details", Text, nullable=False),
    Column("added", Double, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("removed", Double),
)

# In `roles`, `tokens` and `changes`, the project `*` means every project and the cluster itself. That is why their
# column `project` is not a foreign key.
roles = Table(
    "roles",
    metadata,
    Column("requester", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("role", Text, nullable=False),
    CheckConstraint(column("role").in_(get_args(Role)), "roles_role_check"),
)

# Revoking a token makes it expire. Its row stays, so that a restart cannot bring a revoked first token back.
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

# The browsers that have signed in to the console. `sha256` is the hash of the cookie.
sessions = Table(
    "sessions",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("token", Text, ForeignKey("tokens.sha256", ondelete="CASCADE"), nullable=False),
    Column("expires", Double, nullable=False),
)

# What administrators have changed. The id is the time of the change in microseconds.
changes = Table(
    "changes",
    metadata,
    Column("id", _Id, primary_key=True, autoincrement=False),
    Column("requester", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Index("changes_by_project", "project", "id"),
)

# One row for each document that has reached a `review` stage.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    _job(),
    # `project` and `rank` are copied from the job, so that one index gives the order of the queue.
    Column("project", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("position", Integer, nullable=False),  # The document's position in its batch.
    Column("opened", Double, nullable=False),
    Column("claim_seconds", Double, nullable=False),
    # `name` and `facts` are copied from the document, which with its annexes is too large to read for a list.
    Column("name", Text, nullable=False),
    Column("facts", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("verifier", Text),
    Column("claim_expires", Double),
    Column("decision", Text),
    Column("verdict", Text),
    Column("reason", Text),
    CheckConstraint(column("verdict").in_(["approved", "rejected"]), "reviews_verdict_check"),
    Index("reviews_by_job", "job"),
)

REVIEW_ORDER = reviews.c.rank.desc(), reviews.c.job, reviews.c.position
_partial_index("reviews_queue", reviews.c.project, *REVIEW_ORDER, where=reviews.c.verdict.is_(None))

# The versions of each project's execution windows. The newest is in force, but a job keeps the one it began under.
windows = Table(
    "windows",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _project(),
    Column("definition", Text, nullable=False),
)

# Which rows of a queue table have become which job.
queue_claims = Table(
    "queue_claims",
    metadata,
    Column("cmd_id", Text, primary_key=True),
    _project(),
    Column("requester", Text, nullable=False),
    Column("claim", Text, nullable=False),
)

timetables = Table(
    "timetables",
    metadata,
    _project(primary_key=True),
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
    _project(),
    Column("input", Text, nullable=False),  # The hash of the file that it was made from.
    Column("lifetime", Text, nullable=False),  # 'retention', 'until-evicted' or 'permanent'.
    Column("size", BigInteger, nullable=False),
    Column("used", Double),  # Null for a permanent entry, such as recognised text, which is never evicted.
    Column("body", Text, nullable=False),  # The JSON of a `CachedResult`.
    Index("cache_by_input", "input"),
    Index("cache_by_use", "used", "size"),
)

# The objects of the sources that renditions have been asked for, and the state of each.
objects = Table(
    "objects",
    metadata,
    _project(primary_key=True),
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
    CheckConstraint(column("state").in_([*get_args(TextState), "deleted"]), "objects_state_check"),
    Index("objects_by_content", "content"),
    Index("objects_by_state", "state", "project", "source", "key"),
)
