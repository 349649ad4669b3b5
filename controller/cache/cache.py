"""The cache: it finds and writes entries, and evicts the least recently used when it grows too large."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from sqlalchemy import Connection

from ...devices.duty import Duty, ItemGuard, is_outage
from ...storage.store import Store
from ..database.connection import Database
from ..database.with_files import sync_files
from . import entries
from .entries import CachedResult, CacheEntry

T = TypeVar("T")

_WRITE_DELAY = 0.5
"""Seconds for which an entry waits so that others can share its commit. A crash in that time only repeats some work."""
_KEYS_PER_READ = 20_000
_FILL_AFTER_EVICTION = 0.9
"""Eviction goes down to this fraction of the limit, so that most writes need no exact count of the size."""


class Cache:
    def __init__(self, database: Database, store: Store, limit: int) -> None:
        self._database = database
        self._store = store
        self._limit = limit
        self._size = 0
        """An upper bound. Removed entries are only noticed by the recount before an eviction."""
        self._unwritten: dict[str, CacheEntry] = {}
        self._touched: set[str] = set()
        self._flushing = asyncio.Lock()
        self._expiring_keys = _BloomFilter()
        self._loaded = False
        self.duty = Duty("cache", self._maintain)

    def may_have_expiring(self, key: str) -> bool:
        """Rules out nearly all missing keys without a query. It knows only entries with the lifetime `retention`."""
        return key in self._expiring_keys or not self._loaded

    async def find(self, keys: Iterable[str]) -> dict[str, CachedResult]:
        """Returns the results whose files all exist, and protects those files as if they had just been stored."""
        keys = set(keys)
        found = {key: self._unwritten[key].result for key in keys if key in self._unwritten}
        if others := keys - found.keys():
            found |= await self._database.read(entries.find, others)
        if any(result.files for result in found.values()):
            found = await asyncio.to_thread(self._with_all_files, found)
        self.touch(found)
        return found

    def touch(self, keys: Iterable[str]) -> None:
        """Marks entries as used just now."""
        self._touched.update(keys)
        if self._touched:
            self.duty.wake()

    async def put(self, new: Collection[CacheEntry], before: Callable[[Connection], T]) -> T:
        """Runs `before` and writes the entries, in one transaction. Returns what `before` returned."""
        self._add_keys(new)
        if files := {file for entry in new for file in entry.result.files}:
            await asyncio.to_thread(sync_files, self._store, files)
        returned, size = await self._database.write(lambda each: (before(each), entries.put(each, new, time.time())))
        self._size += size
        if self._size > self._limit:
            self.duty.wake()
        return returned

    def put_later(self, entry: CacheEntry) -> None:
        """Adds an entry that can be found at once, and is written in the background."""
        self._add_keys([entry])
        self._unwritten[entry.key] = entry
        self.duty.wake()

    async def flush(self) -> None:
        async with self._flushing:
            if new := list(self._unwritten.values()):
                await self._write_or_drop(new)
                for entry in new:
                    if self._unwritten[entry.key] is entry:
                        del self._unwritten[entry.key]
            touched, self._touched = self._touched, set()
            if touched:
                await self._database.write(entries.touch, list(touched), time.time())

    async def load(self) -> None:
        after = ""
        while keys := await self._database.read(entries.expiring_keys, after, _KEYS_PER_READ):
            after = max(keys)
            for key in keys:
                self._expiring_keys.add(key)
        await self._recount()
        self._loaded = True

    async def expire(self, unused_since: float) -> None:
        """Removes the entries with the lifetime `retention` that have not been used since the given time."""
        await self.flush()
        start = 0.0
        while last_uses := await self._database.read(entries.expiring_last_used, start, unused_since):
            await self._database.write(entries.remove, list(last_uses))
            start = max(last_uses.values())

    def _add_keys(self, new: Iterable[CacheEntry]) -> None:
        for entry in new:
            if entry.lifetime == "retention":
                self._expiring_keys.add(entry.key)

    async def _write_or_drop(self, new: list[CacheEntry]) -> None:
        """Writes the entries. If the database rejects them, halves the list until the bad one is found and dropped."""
        if half := len(new) // 2:
            try:
                await self.put(new, lambda _: None)
            except Exception as error:
                if is_outage(error):
                    raise
                await self._write_or_drop(new[:half])
                await self._write_or_drop(new[half:])
        else:
            with ItemGuard("cache", key=new[0].key):
                await self.put(new, lambda _: None)

    async def _maintain(self) -> None:
        if not self._loaded:
            await self.load()
        await asyncio.sleep(_WRITE_DELAY)
        await self.flush()
        if self._size > self._limit:
            await self._evict()

    async def _recount(self) -> None:
        """Reads the exact size, and keeps whatever is added while the query runs."""
        before = self._size
        counted = await self._database.read(entries.total_size)
        self._size += counted - before

    async def _evict(self) -> None:
        await self._recount()
        while (excess := self._size - int(self._limit * _FILL_AFTER_EVICTION)) > 0:
            if not (freed := await self._database.write(entries.evict, excess)):
                break
            self._size -= freed

    def _with_all_files(self, found: dict[str, CachedResult]) -> dict[str, CachedResult]:
        return {key: result for key, result in found.items() if all(map(self._store.renew, result.files))}


class _BloomFilter:
    """A Bloom filter with one bit for each key. The keys are hashes already."""

    _BYTES = 4 << 20

    def __init__(self) -> None:
        self._bits = bytearray(self._BYTES)

    def add(self, key: str) -> None:
        byte, bit = self._position(key)
        self._bits[byte] |= 1 << bit

    def __contains__(self, key: str) -> bool:
        byte, bit = self._position(key)
        return bool(self._bits[byte] & 1 << bit)

    def _position(self, key: str) -> tuple[int, int]:
        return divmod(int(key[:8], 16) % (8 * self._BYTES), 8)
