import asyncio
import sqlite3
from contextlib import closing

import pytest

from oakgall.controller.cache.cache import Cache
from oakgall.controller.cache.entries import CachedResult, CacheEntry
from oakgall.controller.database import schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.rows import insert_missing
from oakgall.model.document import NO_FILE, Document
from oakgall.storage.store import Store
from tests.paths import ROOT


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


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_entries_of_a_release_keep_their_keys_and_their_lifetimes(tmp_path, release):
    async def migrate():
        database = Database(f"sqlite:///{tmp_path}/tasks.db")
        await database.write(schema.prepare)
        await database.close()

    with closing(sqlite3.connect(tmp_path / "tasks.db")) as stored:
        stored.executescript((ROOT / "tests/stored" / release / "oakgall.sql").read_text())
        with stored:  # The releases stored no recognised text, so one entry is made permanent as that would be.
            stored.execute("UPDATE cache SET used = NULL WHERE key = (SELECT min(key) FROM cache WHERE kind = 'text')")
        before = stored.execute("SELECT key, kind, used FROM cache").fetchall()
        asyncio.run(migrate())
        after = dict(stored.execute("SELECT key, lifetime FROM cache"))
    assert after == {
        key: "permanent" if used is None else "until-evicted" if kind else "retention" for key, kind, used in before
    }
    assert set(after.values()) == {"permanent", "until-evicted", "retention"}
