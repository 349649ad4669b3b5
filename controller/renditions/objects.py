"""The table of the sources' objects: which bytes each had when last seen, and how its full text stands."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace
from sqlalchemy import BigInteger, Column, Connection, Index, Integer, Table, Text, bindparam, select, tuple_

from ...model.failure import Failure
from ...model.renditions import TextState
from ..database import bulk, jobs, tables
from ..database.records import JobRecord

table = Table(
    "objects",
    tables.metadata,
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
_c = table.c


class Address(NamedTuple):
    project: str
    source: str
    key: str

    @staticmethod
    def of(job: JobRecord) -> "Address":
        facts = job.command.documents[0].facts
        return Address(job.project, str(facts["source"]), str(facts["key"]))


class Object(Struct, frozen=True):
    project: str
    source: str
    key: str
    version: str = ""
    """What the source calls the bytes `content`. It means nothing for another key. Empty once they are outdated."""
    content: str = ""
    """Their SHA-256, by which the renditions are kept."""
    earlier: str = ""
    """The contents that it had before, with spaces between them, for `delete` to find."""
    wanted: str = ""
    state: TextState | Literal["deleted"] = "pending"
    code: str = ""
    reason: str = ""
    blame: str = ""
    page_count: int | None = None
    last_job: int = 0
    deleted_by: int = 0
    """Jobs up to this one may record nothing more."""

    @property
    def contents(self) -> set[str]:
        return set(f"{self.earlier} {self.content}".split())

    def in_state(self, state: TextState, job: int) -> "Object":
        return replace(self, state=state, last_job=job, code="", reason="", blame="")

    def failed(self, failure: Failure, job: int) -> "Object":
        return replace(self.in_state("failed", job), code=failure.code, reason=failure.message, blame=failure.blame)

    def with_content(self, version: str, content: str) -> "Object":
        if content == self.content:
            return replace(self, version=version)
        earlier = " ".join(sorted(self.contents - {content}))
        return replace(self, version=version, content=content, earlier=earlier, page_count=None)


_AT_ADDRESS = [_c[name] == bindparam(f"at_{name}") for name in Address._fields]
_ONE = select(table).where(*_AT_ADDRESS)
_UPDATE = table.update().where(*_AT_ADDRESS)


def _at(address: Sequence[Any]) -> dict[str, str]:
    return {"at_project": address[0], "at_source": address[1], "at_key": address[2]}


def get(connection: Connection, address: Address) -> Object:
    """One that was never seen has no content."""
    row = connection.execute(_ONE, _at(address)).first()
    return Object(*row) if row else Object(*address)


def put(connection: Connection, known: Object) -> None:
    row = astuple(known)
    values = dict(zip(Object.__struct_fields__[3:], row[3:], strict=True))
    if not connection.execute(_UPDATE, values | _at(row)).rowcount:
        bulk.insert(connection, table, [row])


def has_content(connection: Connection, project: str, content: str) -> bool:
    return bool(connection.scalar(select(_c.key).where(_c.content == content, _c.project == project).limit(1)))


def by_keys(connection: Connection, project: str, source: str, keys: Sequence[str]) -> list[Object]:
    named = _c.key.in_(select(bulk.given_rows(connection.dialect.name, [_c.key])))
    query = select(table).where(_c.project == project, _c.source == source, named, _c.state != "deleted")
    return [Object(*row) for row in connection.execute(query, {"rows": bulk.to_json([[key] for key in keys])})]


def listed(connection: Connection, after: Address, source: str, state: str, limit: int) -> list[Object]:
    """In the order of sources and keys."""
    query = select(table).where(_c.project == after.project, tuple_(_c.source, _c.key) > after[1:])
    query = query.where(_c.state == state if state else _c.state != "deleted", *[_c.source == source] * bool(source))
    return [Object(*row) for row in connection.execute(query.order_by(_c.source, _c.key).limit(limit))]


def unheard_endings(connection: Connection) -> list[JobRecord]:
    """The jobs that broke off and left an object waiting for them, because the controller died just then."""
    awaited = select(_c.last_job).where(_c.state.in_(["pending", "in-ocr"]))
    return jobs.where(connection, tables.jobs.c.state.in_(["failed", "cancelled"]), tables.jobs.c.id.in_(awaited))
