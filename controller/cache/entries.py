"""The cache's entries, their keys, and the queries on their table."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from ...model.document import Blob, Document, referenced_files
from ...model.failure import Failure
from ...model.keys import content_key
from ..database import bulk, file_uses, tables
from ..database.rows import batches, to_json

_table = tables.cache
_c = _table.c
_BY_KEYS = select(_c.key, _c.body).where(_c.key.in_(bindparam("keys")))
_KEYS_PER_STATEMENT = 1000

Lifetime = Literal[
    "retention",  # May be evicted, and expires when it has not been used for as long as jobs are kept.
    "until-evicted",
    "permanent",  # Is never evicted, and does not count towards the size limit.
]


class CachedResult(Struct, omit_defaults=True):
    documents: list[Document] = []
    failure: Failure | None = None
    files: set[Blob] = set()
    """The files that the entry protects from garbage collection. The documents may also refer to others."""
    asked: Document | None = None
    """The document that the result was made from, if the result may be reused under another name."""
    stored: float = 0
    """When a stage's result was stored. If there is one under each of a task's two keys, the newer one counts."""


class CacheEntry(NamedTuple):
    key: str
    project: str
    input_hash: str
    """The SHA-256 of the file that the result was made from. `discard` finds entries by it."""
    result: CachedResult
    lifetime: Lifetime


def cache_key(project: str, input_hash: str, *recipe: object) -> str:
    """Returns the key of what is made from a file. `recipe` is everything else that the result depends on.

    The project is part of every key, so that no project can see another's results, or tell that they exist.
    """
    return content_key(project, input_hash, *recipe)


_decode_result = msgspec.json.Decoder(CachedResult).decode


def find(connection: Connection, keys: Iterable[str]) -> dict[str, CachedResult]:
    rows = (row for some in batches(list(keys)) for row in bulk.read(connection, _BY_KEYS, {"keys": some}))
    return {row["key"]: _decode_result(row["body"]) for row in rows}


def expiring_keys(connection: Connection, after: str, limit: int) -> list[str]:
    query = select(_c.key).where(_c.key > after, _c.lifetime == "retention").order_by(_c.key).limit(limit)
    return [row["key"] for row in bulk.read(connection, query)]


def put(connection: Connection, entries: Collection[CacheEntry], now: float) -> int:
    """Writes entries whose files have been synced, and returns how many bytes count towards the size limit."""
    rows: list[bulk.Row] = []
    total = 0
    for key, project, input_hash, result, lifetime in entries:
        body, permanent = to_json(result), lifetime == "permanent"
        size = 0 if permanent else len(body) + sum(file.size for file in result.files)
        row = {"key": key, "project": project, "input": input_hash, "lifetime": lifetime}
        rows.append({**row, "size": size, "used": None if permanent else now, "body": body})
        total += size
    remove(connection, [entry.key for entry in entries])
    bulk.insert_missing(connection, _table, rows)
    file_uses.add(connection, ((_owner(entry.key), entry.project, entry.result.files) for entry in entries))
    return total


def remove(connection: Connection, keys: Sequence[str]) -> None:
    for some in batches(keys):
        if connection.execute(_table.delete().where(_c.key.in_(some))).rowcount:
            file_uses.release(connection, [_owner(key) for key in some])


def touch(connection: Connection, keys: Sequence[str], now: float) -> None:
    for some in batches(keys):
        connection.execute(_table.update().where(_c.key.in_(some), _c.used.is_not(None)).values(used=now))


def expiring_last_used(connection: Connection, start: float, end: float) -> dict[str, float]:
    """Returns the time of last use, by key, for the oldest expiring entries that were last used between two times."""
    query = select(_c.key, _c.used).where(_c.used.between(start, end), _c.lifetime == "retention")
    return dict(connection.execute(query.order_by(_c.used).limit(_KEYS_PER_STATEMENT)).all())


def total_size(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(_c.size))) or 0)


def evict(connection: Connection, excess: int) -> int:
    """Removes one batch of the least recently used entries, stopping at `excess` bytes. Returns the bytes freed."""
    oldest = select(_c.key, _c.size).where(_c.used.is_not(None)).order_by(_c.used).limit(_KEYS_PER_STATEMENT)
    keys: list[str] = []
    freed = 0
    for key, size in connection.execute(oldest).all():
        if freed < excess:
            keys.append(key)
            freed += size
    remove(connection, keys)
    return freed


def discard(connection: Connection, project: str, input_hash: str, keep_permanent: bool) -> set[str]:
    """Removes everything that was made from a file, and returns the hashes of that file and of all its descendants.

    Of the entries that were made from a descendant, only the expiring ones go. A descendant such as a mail's
    attachment may also be an object of its own, which must keep its long-lived entries.
    """
    seen, inputs = {input_hash}, [input_hash]
    while inputs:
        found: set[str] = set()
        for some in batches(inputs):
            query = select(_table).where(_c.input.in_(some), _c.project == project)
            rows = connection.execute(query.where((_c.lifetime == "retention") | (_c.input == input_hash))).all()
            found |= {file.sha256 for row in rows for file in referenced_files(_decode_result(row.body).documents)}
            remove(connection, [row.key for row in rows if not (keep_permanent and row.lifetime == "permanent")])
        inputs = list(found - seen)
        seen |= found
    return seen


def _owner(key: str) -> str:
    return f"cache/{key}"
