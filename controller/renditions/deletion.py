"""The operation `forget`, which is the flow `delete`: it cancels an object's jobs and removes what they made."""

import asyncio
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from ...devices.duty import Duty
from ...model.failure import Fault
from ..cache import entries
from ..cache.cache import Cache
from ..database import bulk, file_uses, jobs, tables
from ..database.records import JobRecord
from ..jobs.retention import Retention
from ..jobs.services import JobServices
from . import objects
from .objects import Address, ObjectRecord

_YOUNG_FILE_SECONDS = 1.5
"""For so long the store spares a file that was just put."""
_POLL = 0.02


class Deletion:
    def __init__(
        self, services: JobServices, cache: Cache, retention: Retention, making_flows: Collection[str]
    ) -> None:
        self._services = services
        self._cache = cache
        self._retention = retention
        self._making_flows = making_flows
        self._released_files: set[str] = set()
        self.duty = Duty("deletion", self._remove_files)

    async def forget(self, job: JobRecord) -> None:
        """An earlier job that is not in memory is cancelled when it next has something to record."""
        root = self._services.root
        running = [each for each in root.backlog.loaded_jobs.values() if self._precedes(each.job, job)]
        await self.cancel([each.job for each in running])
        # Until its tasks are back, a cancelled job may still record a result, and would keep its files again.
        while any(root.backlog.loaded_jobs.get(each.job.id) is each for each in running):
            await asyncio.sleep(_POLL)
        await root.journal.flush()
        await self._cache.flush()
        files, earlier_jobs = await self._services.database.write(self._delete, job)
        await self.cancel(each for each in earlier_jobs if not each.ended)
        self._released_files |= files
        self.duty.wake()

    async def cancel(self, earlier_jobs: Iterable[JobRecord]) -> None:
        for job in earlier_jobs:
            try:
                await self._services.jobs.cancel(job)
            except Fault as fault:
                if fault.failure.code != "wrong-state":
                    raise

    async def _remove_files(self) -> None:
        """At once, so that they do not wait for the next sweep. Should this fail, that sweep still removes them."""
        files, self._released_files = self._released_files, set[str]()
        if files:
            await asyncio.sleep(_YOUNG_FILE_SECONDS)
            await self._retention.collect(files)

    def _precedes(self, other: JobRecord, job: JobRecord) -> bool:
        return other.flow in self._making_flows and other.id < job.id and Address.of(other) == Address.of(job)

    def _delete(self, connection: Connection, job: JobRecord) -> tuple[set[str], list[JobRecord]]:
        """Returns the hashes of the files that may now be unused, and the earlier jobs that had some of them."""
        address = Address.of(job)
        record = objects.get(connection, address)
        objects.put(connection, ObjectRecord(*address, state="deleted", deleted_by=max(job.id, record.deleted_by)))
        files: set[str] = set()
        for content in record.contents:
            if not objects.has_content(connection, job.project, content):
                files |= entries.discard(connection, job.project, content, keep_permanent=False)
        earlier_jobs = [each for each in _jobs_using(connection, files) if self._precedes(each, job)]
        file_uses.release(connection, [file_uses.job_owner(each.id) for each in earlier_jobs])
        return files, earlier_jobs


def _jobs_using(connection: Connection, files: set[str]) -> list[JobRecord]:
    """A job that has not succeeded keeps what it made, to go on from."""
    uses = tables.file_uses.c
    is_given = uses.sha256.in_(select(bulk.given_rows(connection.dialect.name, [uses.sha256])))
    query = select(uses.owner).where(is_given, uses.owner.startswith("job/")).distinct()
    owners = connection.scalars(query, {"rows": bulk.to_json([[each] for each in files])})
    return jobs.by_ids(connection, [int(owner.removeprefix("job/")) for owner in owners])
