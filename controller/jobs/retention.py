"""Removes the jobs that have expired, and the files that nothing uses."""

import asyncio
import time
from collections.abc import Collection

from ...devices.duty import Duty
from ..database import file_uses, job_changes
from .services import JobServices

_BATCH = 500
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.5, 600


class Retention:
    def __init__(self, services: JobServices) -> None:
        self._services = services
        self.interval = min(max(services.topology.declared.retention / 2, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        """The seconds between two sweeps."""
        self.expiry = Duty("job expiry", self._remove_expired)
        self.collection = Duty("collection", self._collect_all)

    async def collect(self, only: Collection[str] | None = None) -> None:
        """Removes the unused files: all of them, or those among `only`."""
        services, loop = self._services, asyncio.get_running_loop()

        def in_use(hashes: list[str]) -> set[str]:
            return asyncio.run_coroutine_threadsafe(services.database.read(file_uses.in_use, hashes), loop).result(60)

        began, hold = time.time(), await services.root.unrecorded_uses()
        await asyncio.to_thread(services.store.collect, began, in_use, only, hold)

    async def _remove_expired(self) -> float:
        await asyncio.sleep(self.interval)
        while await self._services.database.write(job_changes.remove_expired, time.time(), _BATCH) == _BATCH:
            pass
        return time.time()

    async def _collect_all(self) -> float:
        await asyncio.sleep(self.interval)
        await self.collect()
        return time.time()
