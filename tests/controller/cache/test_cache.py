import asyncio
import sqlite3

from oakgall.controller.cache.cache import Cache
from oakgall.controller.cache.entries import CachedResult, CacheEntry
from oakgall.controller.database import schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.rows import insert_missing
from oakgall.model.document import NO_FILE, Document
from oakgall.storage.store import Store


def test_an_entry_that_is_too_large_for_the_database_holds_up_no_later_one(tmp_path):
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
