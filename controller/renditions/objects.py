"""The table of objects. A row has the bytes that an object had when it was last seen, and the state of its text."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, CursorResult, bindparam, select, tuple_

from ...model.failure import Failure, Fault
from ...model.renditions import TextState
from ..database import jobs, tables
from ..database.records import JobRecord

_table = tables.objects
_c = _table.c


class ObjectAddress(NamedTuple):
    project: str
    source: str
    key: str

    @classmethod
    def from_job(cls, job: JobRecord) -> Self:
        facts = job.command.documents[0].facts
        return cls(job.project, str(facts["source"]), str(facts["key"]))

    def check_key(self) -> None:
        if not 0 < len(self.key) <= 1024 or "\0" in self.key:
            raise Fault("bad-key", "A key must have 1 to 1,024 characters, and no NUL.", "Check the key.")


class ObjectRecord(Struct, frozen=True):
    project: str
    source: str
    key: str
    version: str = ""
    """The version that the source reported for `content`. It is empty once that content is known to be outdated."""
    content: str = ""
    """The SHA-256 of the object's bytes, under which its renditions are stored."""
    earlier: str = ""
    """The hashes of its earlier contents, separated by spaces. `delete` removes their renditions too."""
    wanted: str = ""
    """The renditions that the source asks for."""
    state: TextState | Literal["deleted"] = "pending"
    code: str = ""
    reason: str = ""
    blame: str = ""
    """In the state `failed`, these three fields describe the failure."""
    page_count: int | None = None
    last_job: int = 0
    """The job that set the state."""
    deleted_by: int = 0
    """The last job that deleted the object. Earlier jobs may not change it any more."""

    @property
    def all_contents(self) -> set[str]:
        return set(f"{self.earlier} {self.content}".split())

    def has_content(self, content: str) -> bool:
        """Returns whether these are the object's current bytes, as far as is known."""
        return bool(self.version) and self.content == content

    def with_state(self, state: TextState, job: int) -> Self:
        return replace(self, state=state, last_job=job, code="", reason="", blame="")

    def with_failure(self, failure: Failure, job: int) -> Self:
        reason = failure.message.replace("\0", "\ufffd")  # PostgreSQL cannot store NUL in a text.
        return replace(self, state="failed", last_job=job, code=failure.code, reason=reason, blame=failure.blame)

    def with_content(self, version: str, content: str) -> Self:
        if content == self.content:
            return replace(self, version=version)
        earlier = " ".join(sorted(self.all_contents - {content}))
        return replace(self, version=version, content=content, earlier=earlier, page_count=None)


# These statements run for every job and request, and building them takes longer than running them.
_HAS_ADDRESS = [_c[name] == bindparam(f"at_{name}") for name in ObjectAddress._fields]
_SELECT = select(_table).where(*_HAS_ADDRESS)
_UPDATE = _table.update().where(*_HAS_ADDRESS)
_INSERT = _table.insert()


def get(connection: Connection, address: ObjectAddress) -> ObjectRecord:
    """Returns the object's record, which is a blank one if the object has never been seen."""
    found = _records(connection.execute(_SELECT, _address_parameters(address)))
    return found[0] if found else ObjectRecord(*address)


def put(connection: Connection, record: ObjectRecord) -> None:
    changes = {name: value for name, value in asdict(record).items() if name not in ObjectAddress._fields}
    if not connection.execute(_UPDATE, changes | _address_parameters(record)).rowcount:
        connection.execute(_INSERT, asdict(record))


def any_with_content(connection: Connection, project: str, content: str) -> bool:
    return bool(connection.scalar(select(_c.key).where(_c.content == content, _c.project == project).limit(1)))


def by_keys(connection: Connection, project: str, source: str, keys: Sequence[str]) -> list[ObjectRecord]:
    query = select(_table).where(_c.project == project, _c.source == source, _c.key.in_(keys), _c.state != "deleted")
    return _records(connection.execute(query))


def list_after(connection: Connection, after: ObjectAddress, source: str, state: str, limit: int) -> list[ObjectRecord]:
    """Returns one page of a project's objects, ordered by source and key."""
    query = select(_table).where(_c.project == after.project, tuple_(_c.source, _c.key) > (after.source, after.key))
    query = query.where(_c.state == state if state else _c.state != "deleted")
    if source:
        query = query.where(_c.source == source)
    return _records(connection.execute(query.order_by(_c.source, _c.key).limit(limit)))


def unrecorded_unsuccessful_jobs(connection: Connection) -> list[JobRecord]:
    """Returns the jobs that have failed or were cancelled, but that an object's row is still waiting for."""
    awaited = select(_c.last_job).where(_c.state.in_(["pending", "in-ocr"]))
    return jobs.where(connection, tables.jobs.c.state.in_(["failed", "cancelled"]), tables.jobs.c.id.in_(awaited))


def _address_parameters(address: ObjectAddress | ObjectRecord) -> dict[str, str]:
    return {"at_project": address.project, "at_source": address.source, "at_key": address.key}


def _records(rows: CursorResult[Any]) -> list[ObjectRecord]:
    return [ObjectRecord(**row) for row in rows.mappings()]
