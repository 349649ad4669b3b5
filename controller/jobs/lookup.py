"""Finds jobs for callers: the stored record, plus the progress that only the scheduler knows."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ...model.failure import Fault
from ...model.job import StageSummary
from ..access import Access, Requester, Role
from ..database import jobs
from ..database.connection import Database
from ..database.records import JobRecord
from .results import ResultLookup
from .root_node import RootNode
from .views import parse_job_id
from .waiters import Waiters


class JobLookup:
    def __init__(self, database: Database, access: Access, root: RootNode) -> None:
        self._database = database
        self._access = access
        self._root = root
        self.waiters = Waiters()
        self.results = ResultLookup(self.find)

    async def find(self, key: str, requester: Requester, role: Role = "viewer", wait: float = 0) -> JobRecord:
        """Returns a job, after waiting up to `wait` seconds for it to stop running.

        A job in a project that the requester cannot see is refused as if it did not exist.
        """
        id = parse_job_id(key)
        with self.waiters.watching([id]) as waiter:
            job = next(iter(await self.by_ids([id])), None)
            if not (job and requester.may("viewer", job.project)):
                raise Fault("not-found", f"There is no job '{key}'.", "Check the id. Ended jobs expire.")
            self._access.require(requester, role, job.project)
            if not (wait and job.runnable):
                return job
            await waiter.wait(wait)
        return waiter.settled.get(id) or await self.find(key, requester)

    async def by_ids(self, ids: Iterable[int], brief: bool = False) -> list[JobRecord]:
        """Returns those of the jobs that exist. With `brief`, a large outcome has only its summary."""
        if not (ids := list(ids)):
            return []
        await self._write_progress(ids)
        return [self._with_current_stage(job) for job in await self._database.read(jobs.by_ids, ids, brief)]

    async def newest(
        self, requester: Requester, wanted: Mapping[str, Sequence[str]], before: int, limit: int
    ) -> list[JobRecord]:
        """Lists the jobs that the requester can see and whose columns have one of the wanted values."""
        visible = self._access.visible_projects(requester)
        projects = [project for project in wanted.get("project", visible) if project in visible]
        await self._write_progress(self._root.backlog.loaded_jobs)
        found = await self._database.read(jobs.newest, {**wanted, "project": projects}, before, limit)
        return [self._with_current_stage(job) for job in found]

    def job_ended(self, job: JobRecord) -> None:
        self.results.forget(job)
        self.waiters.notify(job)

    async def _write_progress(self, ids: Iterable[int]) -> None:
        """Writes the jobs' progress before a caller sees it, so that a crash cannot undo what a caller was told."""
        root = self._root
        if not (loaded := [root.backlog.loaded_jobs[id] for id in ids if id in root.backlog.loaded_jobs]):
            return
        for each in loaded:  # That a job has started is not worth a write until somebody asks.
            if each.job.state == "queued" and root.device.node.is_running(each.job.id):
                each.job.state = "running"
                root.journal.note(each, None)
        with suppress(Fault):
            await root.journal.flush()

    def _with_current_stage(self, job: JobRecord) -> JobRecord:
        """Adds the stage that the job is in, and what it is waiting for."""
        progress = self._root.device.node.progress(job.id, time.time())
        if not (progress and job.runnable):
            return job
        stored = next((stage for stage in job.stages if stage.name == progress.stage), None)
        current = replace(stored or StageSummary(progress.stage, "queued"), done=progress.done, tasks=progress.total)
        current.state = "running" if progress.child or stored else "queued"
        current.device = current.device or progress.child
        earlier = [stage for stage in job.stages if stage is not stored]
        queues = (queue for status in self._root.device.statuses.values() for queue in status.queues)
        waiting_for = next((f"a device: {each.stuck}" for each in queues if job.id in each.jobs), progress.waiting_for)
        return replace(job, stages=[*earlier, current], waiting_for=waiting_for)
