"""Carries out the root node's requests to look up and store the results of stages, and expires those results."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from ...devices.duty import Duty, ItemGuard
from ...devices.logical import LogicalDevice
from ...model.document import referenced_files
from ...model.failure import Fault
from ...scheduler.merging import Lookup, Merger, StoreResult, WorkIdentity, WorkKeys, WorkResult
from .cache import Cache
from .entries import CachedResult, CacheEntry

_PASSWORD_CODES = ("password-required", "wrong-password")
_LOOKUPS_AT_ONCE = 250
"""The node handles the answers to this many lookups in one turn of the event loop."""


class StageCache:
    def __init__(self, device: LogicalDevice, cache: Cache, retention: float, expiry_interval: float) -> None:
        self._device = device
        self._cache = cache
        self._retention = retention
        self._expiry_interval = expiry_interval
        self._lookups: list[Lookup] = []
        self.duty = Duty("stage cache", self._look_up)
        self.expiry = Duty("cache expiry", self._expire)

    def connect(self, identity: WorkIdentity) -> None:
        """Makes the device's node merge identical subtasks, and use this cache."""
        self._device.node.merger = Merger(identity, self._cache.may_have_expiring)
        self._device.to_cache = self._handle

    def _handle(self, requests: Sequence[Lookup | StoreResult]) -> None:
        for request in requests:
            if isinstance(request, StoreResult):
                self._store(request)
            else:
                self._lookups.append(request)
                self.duty.wake()

    def _store(self, store: StoreResult) -> None:
        task, keys, result, refreshed = store
        if not task.documents or any(each.code in _PASSWORD_CODES for each in result.failures):
            return
        files = referenced_files(result.documents) - referenced_files(task.documents)
        cached = CachedResult(result.documents, result.failure, files, result.asked, stored=time.time())
        entry = CacheEntry(result.key, task.project, task.documents[0].file.sha256, cached, "retention")
        self._cache.put_later(entry)
        if refreshed and result.key != keys.broad:
            # An empty entry under the broad key hides the older results for all other names.
            self._cache.put_later(entry._replace(key=keys.broad, result=CachedResult(stored=cached.stored)))

    async def _look_up(self) -> None:
        lookups, self._lookups = self._lookups[:_LOOKUPS_AT_ONCE], self._lookups[_LOOKUPS_AT_ONCE:]
        if self._lookups:
            self.duty.wake()
        found: dict[str, CachedResult] = {}
        with suppress(Fault, OSError), ItemGuard("stage cache"):  # A lookup that fails counts as a miss.
            found = await self._cache.find(key for lookup in lookups for key in lookup.keys)
        for lookup in lookups:
            self._device.node.from_cache(lookup, _newest_result(lookup.keys, found))
        self._device.act()

    async def _expire(self) -> float:
        """A stage's result is part of a job's content, so it is kept no longer than the last job that used it."""
        await asyncio.sleep(self._expiry_interval)
        await self._cache.expire(unused_since=time.time() - self._retention)
        return time.time()


def _newest_result(keys: WorkKeys, found: dict[str, CachedResult]) -> WorkResult | None:
    """Returns the newer of the results under the two keys, unless it is empty. The exact key wins a tie."""
    present = (key for key in (keys.exact, keys.broad) if key in found)
    key = max(present, key=lambda key: found[key].stored, default="")
    if (cached := found.get(key)) and (cached.asked or cached.documents or cached.failure):
        return WorkResult(key, cached.asked, cached.documents, cached.failure)
    return None
