"""What a caller can do to a job after submitting it. Each change is committed before it is sent to the scheduler."""

import time
from collections.abc import Awaitable
from typing import NoReturn

from ...model.failure import Fault
from ...model.job import State
from ..database import callbacks, job_changes
from ..database.connection import Database
from ..database.records import JobRecord
from .admission import Admission
from .callbacks import Callbacks
from .journal import rounded_now
from .lookup import JobLookup
from .root_node import RootNode


class JobControl:
    def __init__(
        self, database: Database, admission: Admission, callbacks: Callbacks, root: RootNode, jobs: JobLookup
    ) -> None:
        self._database = database
        self._admission = admission
        self._callbacks = callbacks
        self._root = root
        self._jobs = jobs

    async def cancel(self, job: JobRecord) -> JobRecord:
        if job.state == "cancelled":
            return job
        ended = self._root.journal.final_record(job, None, rounded_now())
        ended.stages = [stage for stage in job.stages if stage.attempts]
        deliveries = [self._callbacks.new_delivery(ended)] if job.command.callback else []
        if await self._database.write(
            job_changes.record, job_changes.JournalBatch(ended=[ended], deliveries=deliveries)
        ):
            await self._refuse(job, "cancelled")
        self._root.withdraw([job.id], graceful=False)
        self._callbacks.wake(job.command.callback)
        self._root.notify_ended(ended)
        return ended

    async def pause(self, job: JobRecord) -> JobRecord:
        """Pauses a job. Its running tasks finish, and their results are kept."""
        starts: list[State] = ["queued", "running", "paused"]
        if not (paused := await self._database.write(job_changes.move, job.id, starts, "paused", "a resume")):
            await self._refuse(job, "paused")
        self._root.withdraw([job.id], graceful=True)
        self._jobs.waiters.notify(paused)
        return paused

    async def resume(self, job: JobRecord) -> JobRecord:
        if job.runnable:
            return job
        return await self._requeue(job, self._database.write(job_changes.move, job.id, ["paused"], "queued"), "resumed")

    async def retry(self, job: JobRecord, params: list[tuple[str, str]]) -> JobRecord:
        """Continues a job from its checkpoints. Its secrets were erased when it ended, and `params` has them again."""
        secrets = self._admission.renew_secrets(job, params)
        queued = await self._requeue(job, self._database.write(job_changes.retry, job, secrets), "retried")
        self._root.backlog.unfinished[job.project] += 1
        self._jobs.results.forget(job)
        return queued

    async def replay_callbacks(self, job: JobRecord) -> None:
        if not await self._database.write(callbacks.replay, job.id, time.time()):
            remedy = "Only a job that has a callback and has ended can be called back again."
            raise Fault("wrong-state", "The job has no callback delivery to repeat.", remedy)
        self._callbacks.wake(job.command.callback)

    async def _requeue(self, job: JobRecord, change: Awaitable[JobRecord | None], action: str) -> JobRecord:
        try:
            queued = await change
        finally:  # Even after an error, the commit may have gone through before the connection was lost.
            self._root.backlog.rescan(job.lane, job.id)
        return queued or await self._refuse(job, action)

    async def _refuse(self, job: JobRecord, action: str) -> NoReturn:
        state = next((each.state for each in await self._jobs.by_ids([job.id])), "gone")
        raise Fault("wrong-state", f"The job cannot be {action}: its state is '{state}'.", "Look the job up.")
