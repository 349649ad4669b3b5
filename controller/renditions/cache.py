"""Looks entries up, writes them behind the jobs' backs, and keeps them within the size limit."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

from ...model.failure import Fault
from ...storage.store import Store
from ..database.connection import Database
from ..durable import sync_files
from . import entries
from .entries import Entry, Result

log = structlog.get_logger()

_COMPANY = 0.5
"""Seconds for which an entry waits for others to share its commit. A crash meanwhile costs only the work."""
_SIEVE_BITS = 1 << 25
_KEYS_A_READ = 20_000
_AFTER_EVICTION = 0.9
"""Of the limit. The gap spares most writes an exact count."""


class Cache:
    def __init__(self, database: Database, store: Store, limit: int) -> None:
        self._database = database
        self._store = store
        self._limit = limit
        self._size = 0
        """Never less than the truth: what is removed is noticed only by the count before an eviction."""
        self._unwritten: dict[str, Entry] = {}
        self._touched: set[str] = set()
        self._due = asyncio.Event()
        self._writing = asyncio.Lock()
        self._sieve = bytearray(_SIEVE_BITS // 8)
        """One bit for the first digits of each stage's key, so that nearly every miss is known without a query."""
        self._sieve_filled = False

    def may_have(self, key: str) -> bool:
        place, bit = _in_sieve(key)
        return bool(self._sieve[place] & bit) or not self._sieve_filled

    async def find(self, keys: Iterable[str]) -> dict[str, Result]:
        """Those that are there with all their files, which are then safe from collection as if just put."""
        keys = set(keys)
        found = {key: self._unwritten[key].result for key in keys if key in self._unwritten}
        if stored := keys - found.keys():
            found |= await self._database.read(entries.find, stored)
        if any(result.files for result in found.values()):
            found = await asyncio.to_thread(self._intact, found)
        self.touch(found)
        return found

    def touch(self, keys: Iterable[str]) -> None:
        self._touched.update(keys)
        if self._touched:
            self._due.set()

    def put_later(self, entry: Entry) -> None:
        self._sift(entry.key)
        self._unwritten[entry.key] = entry
        self._due.set()

    def grown(self, size: int) -> None:
        self._size += size
        self._due.set()

    async def sync(self, new: Iterable[Entry]) -> None:
        if files := {file for entry in new for file in entry.result.files}:
            await asyncio.to_thread(sync_files, self._store, files)

    async def flush(self) -> None:
        async with self._writing:
            if new := list(self._unwritten.values()):
                await self.sync(new)
                size = await self._database.write(entries.put, new, time.time())
                self._size += size
                for entry in new:
                    if self._unwritten[entry.key] is entry:
                        del self._unwritten[entry.key]
            touched, self._touched = self._touched, set()
            if touched:
                await self._database.write(entries.touch, list(touched), time.time())

    async def run(self) -> None:
        try:
            while True:
                await self._upkeep()
                await self._due.wait()
                await asyncio.sleep(_COMPANY)
        finally:
            with suppress(Fault):
                await self.flush()

    async def _upkeep(self) -> None:
        self._due.clear()
        try:
            if not self._sieve_filled:
                await self.take_stock()
            await self.flush()
            if self._size > self._limit:
                await self._evict()
        except Fault as fault:
            log.error("cannot write the cache, and will try again", reason=str(fault))
            self._due.set()

    async def take_stock(self) -> None:
        after = ""
        while keys := await self._database.read(entries.stage_keys, after, _KEYS_A_READ):
            after = max(keys)
            for key in keys:
                self._sift(key)
        await self._count()
        self._sieve_filled = True

    async def _count(self) -> None:
        before = self._size
        counted = await self._database.read(entries.total_size)
        self._size += counted - before

    async def _evict(self) -> None:
        await self._count()
        while (excess := self._size - int(self._limit * _AFTER_EVICTION)) > 0:
            if not (freed := await self._database.write(entries.evict, excess)):
                break
            self._size -= freed

    def _intact(self, found: dict[str, Result]) -> dict[str, Result]:
        return {key: result for key, result in found.items() if all(map(self._store.renew, result.files))}

    def _sift(self, key: str) -> None:
        place, bit = _in_sieve(key)
        self._sieve[place] |= bit


def _in_sieve(key: str) -> tuple[int, int]:
    place, shift = divmod(int(key[:8], 16) % _SIEVE_BITS, 8)
    return place, 1 << shift
