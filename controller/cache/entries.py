"""The table of all that is cached: the results of stages, and objects' renditions."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Select, func, select

from ...model.document import Blob, Document, referenced_files
from ...model.failure import Failure
from ..database import bulk, file_uses, tables

table = tables.cache

_c = table.c

_SLICE = 1000
"""Keys in one statement."""


class Result(Struct, omit_defaults=True):
    documents: list[Document] = []
    failure: Failure | None = None
    files: set[Blob] = set()
    """Those that the entry keeps from collection. Whoever asks for it brings any others."""
    asked: Document | None = None
    """What a stage was given, if that was one document."""


class Entry(NamedTuple):
    key: str
    project: str
    input: str
    result: Result
    kind: str = ""
    permanent: bool = False


_decode_result = msgspec.json.Decoder(Result).decode


def find(connection: Connection, keys: Iterable[str]) -> dict[str, Result]:
    found = connection.execute(_by_keys(connection.dialect.name), {"rows": bulk.to_json([[key] for key in keys])})
    return {key: _decode_result(body) for key, body in msgspec.json.decode(found.scalar_one())}


@cache
def _by_keys(dialect: str) -> Select[Any]:
    query: Select[Any] = select(*_c["key", "body"]).where(_c.key.in_(select(bulk.given_rows(dialect, [_c.key]))))
    return bulk.as_one_row(dialect, query)


def stage_keys(connection: Connection, after: str, limit: int) -> list[str]:
    query = select(_c.key).where(_c.key > after, _c.kind == "").order_by(_c.key).limit(limit)
    found = connection.execute(bulk.as_one_row(connection.dialect.name, query))
    return [key for (key,) in msgspec.json.decode(found.scalar_one())]


def put(connection: Connection, entries: Collection[Entry], now: float) -> int:
    """The files must have been synced. Returns the bytes that count against the limit."""
    rows: list[tuple[str, str, str, str, int, float | None, str]] = []
    total = 0
    for entry in entries:
        body = bulk.to_json(entry.result)
        size = 0 if entry.permanent else len(body) + sum(file.size for file in entry.result.files)
        rows.append((entry.key, entry.project, entry.input, entry.kind, size, None if entry.permanent else now, body))
        total += size
    remove(connection, [entry.key for entry in entries])
    bulk.insert(connection, table, rows)
    file_uses.add(connection, ((_owner(entry.key), entry.project, entry.result.files) for entry in entries))
    return total


def remove(connection: Connection, keys: Sequence[str]) -> None:
    for some in _slices(keys):
        if connection.execute(table.delete().where(_c.key.in_(some))).rowcount:
            file_uses.release(connection, [_owner(key) for key in some])


def touch(connection: Connection, keys: Sequence[str], now: float) -> None:
    for some in _slices(keys):
        connection.execute(table.update().where(_c.key.in_(some), _c.used.is_not(None)).values(used=now))


def stage_results_last_used(connection: Connection, start: float, end: float) -> dict[str, float]:
    """The oldest of the stages' results that were last used between two times: when that was, by their keys."""
    query = select(_c.key, _c.used).where(_c.used.between(start, end), _c.kind == "").order_by(_c.used).limit(_SLICE)
    return dict(connection.execute(query).tuples().all())


def total_size(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(_c.size))) or 0)


def evict(connection: Connection, excess: int) -> int:
    """Remove some of the least recently used, no more than make up `excess` bytes. Returns the bytes."""
    oldest = select(_c.key, _c.size).where(_c.used.is_not(None)).order_by(_c.used).limit(_SLICE)
    keys: list[str] = []
    freed = 0
    for key, size in connection.execute(oldest).all():
        if freed < excess:
            keys.append(key)
            freed += size
    remove(connection, keys)
    return freed


def discard(connection: Connection, project: str, content: str, keep_permanent: bool) -> set[str]:
    """Remove some bytes' renditions, and the stages' results that descend from them. Returns the files' hashes."""
    seen, inputs = {content}, [content]
    while inputs:
        found: set[str] = set()
        for some in _slices(inputs):
            query = select(table).where(_c.input.in_(some), _c.project == project)
            # An attachment that is also an object of its own keeps its renditions.
            rows = connection.execute(query.where((_c.kind == "") | (_c.input == content))).all()
            found |= {file.sha256 for row in rows for file in referenced_files(_decode_result(row.body).documents)}
            remove(connection, [row.key for row in rows if not (keep_permanent and row.used is None)])
        inputs = list(found - seen)
        seen |= found
    return seen


def _owner(key: str) -> str:
    return f"cache/{key}"


def _slices(items: Sequence[str]) -> Iterable[Sequence[str]]:
    return (items[at : at + _SLICE] for at in range(0, len(items), _SLICE))
