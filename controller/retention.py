"""Removes the jobs that have expired, and the files that nothing uses."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress

from ..model.failure import Fault
from ..storage.store import Store
from .database import file_uses, job_changes
from .database.connection import Database
from .root import Root

_BATCH = 500
_AT_LEAST_EVERY = 600


async def sweep_forever(database: Database, store: Store, root: Root, retention: float) -> None:
    while True:
        await asyncio.sleep(min(max(retention / 2, 0.5), _AT_LEAST_EVERY))
        with suppress(Fault):  # The database is away, and the next sweep will do.
            while await database.write(job_changes.remove_expired, time.time(), _BATCH) == _BATCH:
                pass
        root.readmit_stuck()
        await collect(database, store, root)


async def collect(database: Database, store: Store, root: Root, only: Collection[str] | None = None) -> None:
    """Remove the unused files, of all or of `only`. What cannot be done now is left to the next sweep."""
    loop = asyncio.get_running_loop()

    def in_use(hashes: list[str]) -> set[str]:
        return asyncio.run_coroutine_threadsafe(database.read(file_uses.in_use, hashes), loop).result(60)

    with suppress(Fault, OSError):
        await asyncio.to_thread(store.collect, await root.recorded_until(), in_use, only)
