"""The operation `forget`, which is the flow `delete`."""

import asyncio
from collections.abc import Callable, Collection, Iterable

from sqlalchemy import Connection, select

from ...model.failure import Fault
from .. import retention
from ..core import Core
from ..database import bulk, file_uses, jobs, tables
from ..database.records import JobRecord
from . import entries, objects
from .cache import Cache
from .objects import Address, Object

_SETTLING = 1.5
"""Seconds after which the store no longer spares a file for being young."""


class Deleting:
    def __init__(self, core: Core, cache: Cache, making: Collection[str]) -> None:
        """`making` are the flows that make renditions."""
        self._core = core
        self._cache = cache
        self._making = making
        self._unused: set[str] = set()
        self._due = asyncio.Event()

    async def forget(self, job: JobRecord) -> None:
        """An earlier job that is not in memory is cancelled when it next has something to record."""
        root, address = self._core.root, Address.of(job)

        def precedes(other: JobRecord) -> bool:
            return other.flow in self._making and other.id < job.id and Address.of(other) == address

        await self.cancel([each.job for each in root.backlog.residents.values() if precedes(each.job)])
        await root.journal.flush()
        await self._cache.flush()
        files, holders = await self._core.database.write(_delete, job, precedes)
        await self.cancel(each for each in holders if not each.ended)
        self._unused |= files
        self._due.set()

    async def cancel(self, earlier: Iterable[JobRecord]) -> None:
        for job in earlier:
            try:
                await self._core.jobs.cancel(job)
            except Fault as fault:
                if fault.failure.code != "wrong-state":
                    raise

    async def run(self) -> None:
        """Removes the files now, so that they do not wait for the next sweep."""
        while True:
            await self._due.wait()
            self._due.clear()
            unused, self._unused = self._unused, set[str]()
            await asyncio.sleep(_SETTLING)
            await retention.collect(self._core.database, self._core.store, self._core.root, unused)


def _delete(
    connection: Connection, job: JobRecord, precedes: Callable[[JobRecord], bool]
) -> tuple[set[str], list[JobRecord]]:
    """Returns the hashes of the files that may now be unused, and the earlier jobs that had some of them."""
    address = Address.of(job)
    known = objects.get(connection, address)
    objects.put(connection, Object(*address, state="deleted", deleted_by=max(job.id, known.deleted_by)))
    files: set[str] = set()
    for content in known.contents:
        if not objects.has_content(connection, job.project, content):
            files |= entries.discard(connection, job.project, content, spare_dear=False)
    holders = [each for each in _holders(connection, files) if precedes(each)]
    file_uses.release(connection, [file_uses.job_owner(each.id) for each in holders])
    return files, holders


def _holders(connection: Connection, files: set[str]) -> list[JobRecord]:
    """A job that has not succeeded keeps what it made, to go on from."""
    uses = tables.file_uses.c
    given = uses.sha256.in_(select(bulk.given_rows(connection.dialect.name, [uses.sha256])))
    query = select(uses.owner).where(given, uses.owner.startswith("job/")).distinct()
    owners = connection.scalars(query, {"rows": bulk.to_json([[each] for each in files])})
    return jobs.by_ids(connection, [int(owner.removeprefix("job/")) for owner in owners])
