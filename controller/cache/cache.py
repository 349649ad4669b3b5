"""Looks entries up, writes them in the background, and keeps them within the size limit."""

import asyncio
import time
from collections.abc import Iterable

from ...devices.duty import Duty, ItemGuard, is_outage
from ...storage.store import Store
from ..database.connection import Database
from ..database.with_files import sync_files
from . import entries
from .entries import Entry, Result

_WRITE_DELAY = 0.5
"""Seconds for which an entry waits for others to share its commit. A crash meanwhile costs only the work."""
_KEYS_PER_READ = 20_000
_FILL_AFTER_EVICTION = 0.9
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
        self._flushing = asyncio.Lock()
        self._stage_keys = _BloomFilter()
        self._loaded = False
        self.duty = Duty("cache", self._maintain)

    def may_have(self, stage_key: str) -> bool:
        """Tells nearly every miss without a query."""
        return stage_key in self._stage_keys or not self._loaded

    async def find(self, keys: Iterable[str]) -> dict[str, Result]:
        """Those that are there with all their files, which are then safe from collection as if just put."""
        keys = set(keys)
        found = {key: self._unwritten[key].result for key in keys if key in self._unwritten}
        if others := keys - found.keys():
            found |= await self._database.read(entries.find, others)
        if any(result.files for result in found.values()):
            found = await asyncio.to_thread(self._with_all_files, found)
        self.touch(found)
        return found

    def touch(self, keys: Iterable[str]) -> None:
        """Count some entries as used just now."""
        self._touched.update(keys)
        if self._touched:
            self.duty.wake()

    def put_later(self, entry: Entry) -> None:
        self._stage_keys.add(entry.key)
        self._unwritten[entry.key] = entry
        self.duty.wake()

    async def sync_files(self, new: Iterable[Entry]) -> None:
        """For whoever writes entries in a transaction of its own: this before it, and `add_size` after."""
        if files := {file for entry in new for file in entry.result.files}:
            await asyncio.to_thread(sync_files, self._store, files)

    def add_size(self, size: int) -> None:
        self._size += size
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

    async def _write_or_drop(self, new: list[Entry]) -> None:
        """An entry that cannot be written is dropped, which costs only the work. Halving the group finds it."""
        if half := len(new) // 2:
            try:
                await self._write(new)
            except Exception as error:
                if is_outage(error):
                    raise
                await self._write_or_drop(new[:half])
                await self._write_or_drop(new[half:])
        else:
            with ItemGuard("cache", key=new[0].key):
                await self._write(new)

    async def _write(self, new: list[Entry]) -> None:
        await self.sync_files(new)
        size = await self._database.write(entries.put, new, time.time())
        self._size += size

    async def _maintain(self) -> None:
        if not self._loaded:
            await self.load()
        await asyncio.sleep(_WRITE_DELAY)
        await self.flush()
        if self._size > self._limit:
            await self._evict()

    async def load(self) -> None:
        after = ""
        while keys := await self._database.read(entries.stage_keys, after, _KEYS_PER_READ):
            after = max(keys)
            for key in keys:
                self._stage_keys.add(key)
        await self._count()
        self._loaded = True

    async def remove_stage_results(self, unused_since: float) -> None:
        await self.flush()
        start = 0.0
        while last_uses := await self._database.read(entries.stage_results_last_used, start, unused_since):
            await self._database.write(entries.remove, list(last_uses))
            start = max(last_uses.values())

    async def _count(self) -> None:
        """What is added during the count stays added."""
        before = self._size
        counted = await self._database.read(entries.total_size)
        self._size += counted - before

    async def _evict(self) -> None:
        await self._count()
        while (excess := self._size - int(self._limit * _FILL_AFTER_EVICTION)) > 0:
            if not (freed := await self._database.write(entries.evict, excess)):
                break
            self._size -= freed

    def _with_all_files(self, found: dict[str, Result]) -> dict[str, Result]:
        return {key: result for key, result in found.items() if all(map(self._store.renew, result.files))}


class _BloomFilter:
    """One bit for each key, which is a hash already."""

    _BYTES = 4 << 20

    def __init__(self) -> None:
        self._bits = bytearray(self._BYTES)

    def add(self, key: str) -> None:
        byte, bit = self._place(key)
        self._bits[byte] |= 1 << bit

    def __contains__(self, key: str) -> bool:
        byte, bit = self._place(key)
        return bool(self._bits[byte] & 1 << bit)

    def _place(self, key: str) -> tuple[int, int]:
        return divmod(int(key[:8], 16) % (8 * self._BYTES), 8)
