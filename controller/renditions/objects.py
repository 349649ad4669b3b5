"""The table of the sources' objects: which bytes each had when last seen, and how its full text stands."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace
from sqlalchemy import Connection, bindparam, select, tuple_

from ...model.failure import Failure, Fault
from ...model.renditions import TextState
from ..database import bulk, jobs, tables
from ..database.records import JobRecord

table = tables.objects

_c = table.c


class Address(NamedTuple):
    project: str
    source: str
    key: str

    @staticmethod
    def of(job: JobRecord) -> "Address":
        facts = job.command.documents[0].facts
        return Address(job.project, str(facts["source"]), str(facts["key"]))

    def check_key(self) -> None:
        if not 0 < len(self.key) <= 1024 or "\0" in self.key:
            raise Fault("bad-key", "A key is 1 to 1,024 characters on one line.", "Check the key.")


class ObjectRecord(Struct, frozen=True):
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
    """The renditions that the source asks for."""
    state: TextState | Literal["deleted"] = "pending"
    code: str = ""
    reason: str = ""
    blame: str = ""
    """These three are those of the failure, in the state `failed`."""
    page_count: int | None = None
    last_job: int = 0
    """The one that gave it its state."""
    deleted_by: int = 0
    """Jobs up to this one may record nothing more."""

    @property
    def contents(self) -> set[str]:
        return set(f"{self.earlier} {self.content}".split())

    def has(self, content: str) -> bool:
        """Whether these are its bytes, for all that is known."""
        return bool(self.version) and self.content == content

    def in_state(self, state: TextState, job: int) -> "ObjectRecord":
        return replace(self, state=state, last_job=job, code="", reason="", blame="")

    def failed(self, failure: Failure, job: int) -> "ObjectRecord":
        reason = failure.message.replace("\0", "\ufffd")  # PostgreSQL stores no NUL in a text.
        return replace(self.in_state("failed", job), code=failure.code, reason=reason, blame=failure.blame)

    def with_content(self, version: str, content: str) -> "ObjectRecord":
        if content == self.content:
            return replace(self, version=version)
        earlier = " ".join(sorted(self.contents - {content}))
        return replace(self, version=version, content=content, earlier=earlier, page_count=None)


_AT_ADDRESS = [_c[name] == bindparam(f"at_{name}") for name in Address._fields]
_ONE = select(table).where(*_AT_ADDRESS)
_UPDATE = table.update().where(*_AT_ADDRESS)


def _at(address: Address | ObjectRecord) -> dict[str, str]:
    return {"at_project": address.project, "at_source": address.source, "at_key": address.key}


def get(connection: Connection, address: Address) -> ObjectRecord:
    """One that was never seen has no content."""
    row = connection.execute(_ONE, _at(address)).first()
    return ObjectRecord(*row) if row else ObjectRecord(*address)


def put(connection: Connection, record: ObjectRecord) -> None:
    values = {name: value for name, value in asdict(record).items() if name not in Address._fields}
    if not connection.execute(_UPDATE, values | _at(record)).rowcount:
        bulk.insert(connection, table, [astuple(record)])


def has_content(connection: Connection, project: str, content: str) -> bool:
    return bool(connection.scalar(select(_c.key).where(_c.content == content, _c.project == project).limit(1)))


def by_keys(connection: Connection, project: str, source: str, keys: Sequence[str]) -> list[ObjectRecord]:
    named = _c.key.in_(select(bulk.given_rows(connection.dialect.name, [_c.key])))
    query = select(table).where(_c.project == project, _c.source == source, named, _c.state != "deleted")
    return [ObjectRecord(*row) for row in connection.execute(query, {"rows": bulk.to_json([[key] for key in keys])})]


def listed(connection: Connection, after: Address, source: str, state: str, limit: int) -> list[ObjectRecord]:
    """In the order of sources and keys."""
    query = select(table).where(_c.project == after.project, tuple_(_c.source, _c.key) > after[1:])
    query = query.where(_c.state == state if state else _c.state != "deleted")
    if source:
        query = query.where(_c.source == source)
    return [ObjectRecord(*row) for row in connection.execute(query.order_by(_c.source, _c.key).limit(limit))]


def unrecorded_endings(connection: Connection) -> list[JobRecord]:
    """The jobs that failed or were cancelled as the controller died, and left an object waiting for them."""
    awaited = select(_c.last_job).where(_c.state.in_(["pending", "in-ocr"]))
    return jobs.where(connection, tables.jobs.c.state.in_(["failed", "cancelled"]), tables.jobs.c.id.in_(awaited))
