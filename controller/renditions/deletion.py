"""The operation `forget`, which cancels an object's jobs and removes their results. The flow `delete` runs it."""

import asyncio
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from ...devices.duty import Duty
from ...model.document import Document
from ...model.failure import Fault
from ...model.renditions import RenditionParams
from ..cache import entries
from ..cache.cache import Cache
from ..database import file_uses, jobs, tables
from ..database.records import JobRecord
from ..jobs.retention import Retention
from ..jobs.services import JobServices
from . import objects
from .objects import ObjectAddress, ObjectRecord

_YOUNG_FILE_SECONDS = 1.5
"""The store does not collect a file for this long after it was put."""
_POLL = 0.02
_FILES_PER_QUERY = 1000


class Deletion:
    def __init__(
        self, services: JobServices, cache: Cache, retention: Retention, storing_flows: Collection[str]
    ) -> None:
        self._services = services
        self._cache = cache
        self._retention = retention
        self._storing_flows = storing_flows
        self._released_files: set[str] = set()
        self.duty = Duty("deletion", self._remove_files)

    async def forget(self, job: JobRecord, documents: list[Document], params: RenditionParams) -> list[Document]:
        """Deletes the job's object. An earlier job that is not loaded is cancelled when it next looks the object up."""
        root = self._services.root
        running = [each for each in root.backlog.loaded_jobs.values() if self._precedes(each.job, job)]
        await self.cancel([each.job for each in running])
        # Until its tasks have returned, a cancelled job may still record a result, which would keep its files.
        while any(root.backlog.loaded_jobs.get(each.job.id) is each for each in running):
            await asyncio.sleep(_POLL)
        await root.journal.flush()
        await self._cache.flush()
        files, earlier_jobs = await self._services.database.write(self._delete, job)
        await self.cancel(each for each in earlier_jobs if not each.ended)
        self._released_files |= files
        self.duty.wake()
        return []

    async def cancel(self, earlier_jobs: Iterable[JobRecord]) -> None:
        for job in earlier_jobs:
            try:
                await self._services.control.cancel(job)
            except Fault as fault:
                if fault.failure.code != "wrong-state":
                    raise

    async def _remove_files(self) -> None:
        """Removes the released files without waiting for the next collection, which removes them if this fails."""
        files, self._released_files = self._released_files, set[str]()
        if files:
            await asyncio.sleep(_YOUNG_FILE_SECONDS)
            await self._retention.collect(files)

    def _precedes(self, other: JobRecord, job: JobRecord) -> bool:
        is_earlier = other.flow in self._storing_flows and other.id < job.id
        return is_earlier and ObjectAddress.from_job(other) == ObjectAddress.from_job(job)

    def _delete(self, connection: Connection, job: JobRecord) -> tuple[set[str], list[JobRecord]]:
        """Returns the hashes of the files that may be unused now, and the earlier jobs that used some of them."""
        address = ObjectAddress.from_job(job)
        record = objects.get(connection, address)
        objects.put(connection, ObjectRecord(*address, state="deleted", deleted_by=max(job.id, record.deleted_by)))
        files: set[str] = set()
        for content in record.all_contents:
            if not objects.any_with_content(connection, job.project, content):
                files |= entries.discard(connection, job.project, content, keep_permanent=False)
        earlier_jobs = [each for each in _jobs_using(connection, files) if self._precedes(each, job)]
        file_uses.release(connection, [file_uses.job_owner(each.id) for each in earlier_jobs])
        return files, earlier_jobs


def _jobs_using(connection: Connection, files: set[str]) -> list[JobRecord]:
    """Returns the jobs that keep any of the files. A job that has not succeeded keeps its intermediate results."""
    uses, hashes, owners = tables.file_uses.c, list(files), set[str]()
    for start in range(0, len(hashes), _FILES_PER_QUERY):
        is_given = uses.sha256.in_(hashes[start : start + _FILES_PER_QUERY])
        owners.update(connection.scalars(select(uses.owner).where(is_given, uses.owner.startswith("job/"))))
    return jobs.by_ids(connection, [int(owner.removeprefix("job/")) for owner in owners])
