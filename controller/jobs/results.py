"""Looks up a job's result files by name."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from ...model.document import Document
from ...model.failure import Fault
from ..access import Requester
from ..database.records import JobRecord
from .offload import on_thread_if_large, size_of_jobs
from .views import named_results, parse_job_id

_MANY_FILES = 100
_CACHED_JOBS = 4


class ResultLookup:
    """Caches the last few jobs that have many files. Otherwise each download would read the whole list again."""

    def __init__(self, find: Callable[[str, Requester], Awaitable[JobRecord]]) -> None:
        self._find = find
        self._recent: dict[int, tuple[JobRecord, dict[str, Document]]] = {}

    async def find_all(self, key: str, requester: Requester) -> tuple[JobRecord, dict[str, Document]]:
        """Returns the job, and its results by name."""
        job, results = self._recent.get(parse_job_id(key), (None, dict[str, Document]()))
        if not (job and requester.may("viewer", job.project) and (job.expires or 0) > time.time()):
            job = await self._find(key, requester)
            results = await on_thread_if_large(size_of_jobs([job]), partial(named_results, job))
            if job.ended and len(results) > _MANY_FILES:
                self._recent = dict([*self._recent.items(), (job.id, (job, results))][-_CACHED_JOBS:])
        return job, results

    async def find_one(self, key: str, name: str, requester: Requester) -> tuple[str, Document]:
        """Returns one result with its name. The name may be empty if the job has only one result."""
        _, results = await self.find_all(key, requester)
        if not name and len(results) == 1:
            [name] = results
        if name not in results:
            raise Fault("not-found", f"The job has no result '{name}'.", "Look up the job for the names of its files.")
        return name, results[name]

    def forget(self, job: JobRecord) -> None:
        """Removes a job from the cache, because a retry changes its results."""
        self._recent.pop(job.id, None)
