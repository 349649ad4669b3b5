"""All that the doors can do with jobs."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

import structlog

from ...model.command import Command, JobParams
from ...model.failure import STOPPING, Fault
from ...model.job import State, public_id
from ...model.limits import Limits
from ...storage.store import Store
from ..access import Access, Requester, Role
from ..database import callbacks, job_changes, jobs
from ..database.connection import Database
from ..database.records import JobRecord
from ..database.with_files import write_with_files
from .admission import Admission, Admitted
from .callbacks import Callbacks
from .journal import moment
from .offload import on_thread_if_large
from .results import ResultLookup
from .root_node import RootNode
from .views import parse_job_id
from .waiters import Waiters

log = structlog.get_logger()

_SLICE = 500
"""Commands checked between two turns of the event loop."""


class Jobs:
    def __init__(
        self,
        database: Database,
        store: Store,
        limits: Limits,
        access: Access,
        admission: Admission,
        root: RootNode,
        callbacks: Callbacks,
    ) -> None:
        self._database = database
        self._store = store
        self._limits = limits
        self._access = access
        self._admission = admission
        self._root = root
        self._callbacks = callbacks
        self.waiters = Waiters()
        self.results = ResultLookup(self.find)
        self._unfinished = Counter[str]()  # By project.
        self.open = True
        """New jobs are accepted. They wait in the database while the backlog is closed."""
        self._successor: Jobs | None = None
        self._reloaded: asyncio.Event | None = None

    @property
    def unfinished(self) -> int:
        return self._unfinished.total()

    async def start(self) -> None:
        self._unfinished = await self._database.read(jobs.count_unfinished)
        for lane in await self._database.read(jobs.runnable_lanes):
            self._root.backlog.rescan(lane)

    def expect_successor(self) -> None:
        """A reload begins. Commands that are still arriving will be the next controller's."""
        self.open, self._reloaded = False, asyncio.Event()

    def hand_over(self, successor: "Jobs") -> None:
        self._successor = successor
        self._root.backlog.hand_over(successor._root.backlog)
        if self._reloaded:
            self._reloaded.set()

    async def submit(self, commands: Sequence[Command], requester: Requester) -> list[JobRecord]:
        """Accept all of the commands or none, and wait for as long as the sync ones among them ask."""
        return await self.accept_and_wait(await self.admit(commands, requester))

    async def accept_and_wait(self, admitted: list[Admitted]) -> list[JobRecord]:
        if self._successor:
            return await self._successor.accept_and_wait(admitted)
        accepted = await self._accept(admitted)
        waits = {
            job.id: each.options.wait for job, each in zip(accepted, admitted, strict=True) if _waits(job, each.options)
        }
        if not waits:
            return accepted
        with self.waiters.watching(list(waits)) as watch:
            await watch.wait(max(waits.values()))
        latest = watch.settled | {job.id: job for job in await self.by_ids(watch.pending)}
        return [latest.get(job.id, job) for job in accepted]

    async def find(self, key: str, requester: Requester, role: Role = "viewer", wait: float = 0) -> JobRecord:
        """Another project's job is refused just as one that does not exist."""
        with self.waiters.watching([parse_job_id(key)]) as watch:
            job = next(iter(await self.by_ids([parse_job_id(key)])), None)
            if not (job and requester.may("viewer", job.project)):
                raise Fault("not-found", f"There is no job '{key}'.", "Check the id. Ended jobs expire.")
            self._access.require(requester, role, job.project)
            if not (wait and job.runnable):
                return job
            await watch.wait(wait)
        return watch.settled.get(job.id) or await self.find(key, requester)

    async def by_ids(self, ids: Iterable[int], brief: bool = False) -> list[JobRecord]:
        """With `brief`, a large outcome has only its summary."""
        if not (ids := list(ids)):
            return []
        await self._record_present(ids)
        return [self._root.with_current_stage(job) for job in await self._database.read(jobs.by_ids, ids, brief)]

    async def newest(
        self, requester: Requester, wanted: Mapping[str, Sequence[str]], before: int, limit: int
    ) -> list[JobRecord]:
        visible = self._access.visible_projects(requester)
        projects = [project for project in wanted.get("project", visible) if project in visible]
        await self._record_present(self._root.backlog.loaded_jobs)
        found = await self._database.read(jobs.newest, {**wanted, "project": projects}, before, limit)
        return [self._root.with_current_stage(job) for job in found]

    async def cancel(self, job: JobRecord) -> JobRecord:
        if job.state == "cancelled":
            return job
        ended = self._root.journal.ending(job, None, moment())
        ended.stages = [stage for stage in job.stages if stage.attempts]
        announcements = [self._callbacks.announcement(ended)] if job.command.callback else []
        if await self._database.write(job_changes.end, [ended], announcements):
            await self._refuse(job, "cancelled")
        self._root.withdraw([job.id], graceful=False)
        self._callbacks.wake(job.command.callback)
        self._root.notify_ended(ended)
        return ended

    async def pause(self, job: JobRecord) -> JobRecord:
        """Its running tasks finish and are kept."""
        starts: list[State] = ["queued", "running", "paused"]
        moved = await self._database.write(job_changes.move, job.id, starts, "paused", "a resume")
        if not moved:
            await self._refuse(job, "paused")
        self._root.withdraw([job.id], graceful=True)
        self.waiters.notify(moved)
        return moved

    async def resume(self, job: JobRecord) -> JobRecord:
        if job.runnable:
            return job
        return await self._requeue(job, self._database.write(job_changes.move, job.id, ["paused"], "queued"), "resumed")

    async def retry(self, job: JobRecord, typed: list[tuple[str, str]]) -> JobRecord:
        """Go on from the checkpoints. Secrets were erased at the ending, and may be given again."""
        secrets = self._admission.renew_secrets(job, typed)
        moved = await self._requeue(job, self._database.write(job_changes.retry, job, secrets), "retried")
        self._unfinished[job.project] += 1
        self.results.forget(job)
        return moved

    async def replay_callbacks(self, job: JobRecord) -> None:
        if not await self._database.write(callbacks.replay, job.id, time.time()):
            raise Fault(
                "wrong-state", "The job has no ending to announce.", "It needs a callback, and must have ended."
            )
        self._callbacks.wake(job.command.callback)

    async def admit(self, commands: Sequence[Command], requester: Requester) -> list[Admitted]:
        """The first half of `submit`, for a door whose answer depends on a job's parameters."""
        admitted: list[Admitted] = []
        for number, command in enumerate(commands, 1):
            try:
                if not self.open:  # Asked before each id, since a successor may be giving out its own.
                    break
                admitted.append(self._admission.admit(command, requester))
            except Fault as fault:
                failure, place = fault.failure, f"Command {number}: " if len(commands) > 1 else ""
                raise Fault(failure.code, place + failure.message, failure.remedy, failure.blame) from None
            if number % _SLICE == 0:
                await asyncio.sleep(0)
        if not self.open:
            return await (await self._next()).admit(commands, requester)
        if refusal := self._no_room(admitted):
            cmd_ids = {each.job.cmd_id or "" for each in admitted}
            repeats = await self._database.read(jobs.by_cmd_id, requester.name, list(cmd_ids))
            if len(repeats) < len(cmd_ids):  # A repeat only joins its job, and needs no room.
                raise refusal
        return admitted

    async def _next(self) -> "Jobs":
        if self._reloaded:
            await self._reloaded.wait()
        if not self._successor:
            raise Fault.from_failure(STOPPING)
        return self._successor

    def _no_room(self, admitted: list[Admitted]) -> Fault | None:
        if self.unfinished + len(admitted) > (limit := self._limits.waiting_jobs):
            # Each project may have an equal part whatever the others have, so the whole stays within twice the limit.
            part = max(1, limit // len(self._access.projects))
            for project, new in Counter(each.job.project for each in admitted).items():
                if self._unfinished[project] + new > part:
                    message = f"The backlog is at the limit 'waiting-jobs' of {limit:,}"
                    message += f", and the project '{project}' would have more than its part of {part:,}."
                    return Fault("too-many-jobs", message, "Try again later.", "passing")
        for flow in {each.job.flow for each in admitted if each.options.if_busy == "reject"}:
            if operation := self._root.busy_operation(self._admission.catalogue.find(flow)[1].leaves):
                return Fault("busy", f"No engine is idle for '{operation}'.", "Try again, or queue the job.", "passing")
        return None

    async def _accept(self, admitted: list[Admitted]) -> list[JobRecord]:
        new = [each.job for each in admitted]
        secrets = {each.job.id: each.secrets for each in admitted if each.secrets}
        commands = [job.command for job in new if job.command.documents]
        files = await on_thread_if_large(len(commands), lambda: {file for each in commands for file in each.files})
        accept = partial(job_changes.accept, new=new, secrets=secrets)
        try:
            standing = await write_with_files(self._database, self._store, files, accept)
        except Fault as fault:
            if fault.failure.blame == "passing":  # The commit may have gone through before the connection was lost.
                for job in new:
                    self._root.backlog.rescan(job.lane, job.id)
            raise
        fresh = [job for job, stands in zip(new, standing, strict=True) if job.id == stands.id]
        self._unfinished.update(job.project for job in fresh)
        self._root.backlog.add((job for job in fresh if job.runnable), secrets)
        return standing

    async def _record_present(self, ids: Iterable[int]) -> None:
        """Nobody is told what a crash could take back."""
        if resident := [job for job in ids if job in self._root.backlog.loaded_jobs]:
            self._root.note_running(resident)
            with suppress(Fault):
                await self._root.journal.flush()

    async def _requeue(self, job: JobRecord, change: Awaitable[JobRecord | None], done: str) -> JobRecord:
        try:
            moved = await change
        finally:  # Whatever the answer: it may have been committed before a connection was lost.
            self._root.backlog.rescan(job.lane, job.id)
        return moved or await self._refuse(job, done)

    async def _refuse(self, job: JobRecord, done: str) -> NoReturn:
        state = next((each.state for each in await self.by_ids([job.id])), "gone")
        raise Fault("wrong-state", f"The job cannot be {done}: its state is '{state}'.", "Look the job up.")

    def job_ended(self, job: JobRecord) -> None:
        self._unfinished[job.project] -= 1
        self.results.forget(job)
        self.waiters.notify(job)
        if job.state != "succeeded":
            log.info(f"job {job.state}", job=public_id(job.id), flow=job.flow)


def _waits(job: JobRecord, options: JobParams) -> bool:
    return options.mode == "sync" and job.runnable
