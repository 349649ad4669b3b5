import asyncio
import sqlite3
from contextlib import closing

from oakgall.controller.cache import entries
from oakgall.controller.cache.cache import Cache
from oakgall.controller.cache.entries import CachedResult, CacheEntry
from oakgall.controller.database import schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.rows import insert_missing
from oakgall.model.document import NO_FILE, Document
from oakgall.storage.store import Store
from tests.paths import ROOT
from tests.stored.restore import copy_to_postgresql


def test_an_entry_that_is_too_large_for_the_database_does_not_block_later_ones(tmp_path):
    async def kept():
        database = Database(f"sqlite:///{tmp_path}/tasks.db")
        await database.write(schema.prepare)
        await database.write(insert_missing, tables.projects, [{"name": "default"}])
        await database.write(lambda each: each.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000))
        cache = Cache(database, Store(tmp_path), limit=1 << 30)
        for key, size in ("a", 100_000), ("b", 10):
            cache.put_later(
                CacheEntry(key, "default", "", CachedResult([Document(("1",), "x" * size, NO_FILE)]), "retention")
            )
        await cache.flush()
        found = await cache.find(["a", "b"])
        await database.close()
        return list(found)

    assert asyncio.run(kept()) == ["b"]


def test_a_releases_recognised_text_outlasts_expiry_and_eviction(tmp_path, database_options):
    async def migrate_and_empty(url):
        database = Database(url)
        await database.write(schema.prepare)
        cache = Cache(database, Store(tmp_path), limit=0)
        migrated = await database.read(entries.find, before)
        await cache.expire(unused_since=1e12)
        after_expiry = await database.read(entries.find, before)
        await database.write(entries.evict, 1 << 40)
        after_eviction = await database.read(entries.find, before)
        await database.close()
        return migrated, after_expiry, after_eviction

    options = database_options()
    with closing(sqlite3.connect(tmp_path / "tasks.db")) as stored:
        stored.executescript((ROOT / "tests/stored/renditions/oakgall.sql").read_text())
        before = {key: (kind, used) for key, kind, used in stored.execute("SELECT key, kind, used FROM cache")}
        if options:
            copy_to_postgresql(stored, options[-1])
    url = options[-1] if options else f"sqlite:///{tmp_path}/tasks.db"
    migrated, after_expiry, after_eviction = asyncio.run(migrate_and_empty(url))

    assert migrated.keys() == before.keys()
    assert after_expiry.keys() == {key for key, (kind, _) in before.items() if kind}  # A stage's result had no kind.
    assert after_eviction == {key: migrated[key] for key, (_, used) in before.items() if used is None}
    assert {before[key][0] for key in after_eviction} == {"words", "text"}
