"""The root of the tree: the scheduler's node, with the backlog above it and the journal beside it."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVarTuple

from msgspec.structs import replace

from ...devices.duty import report_unexpected
from ...devices.logical import LogicalDevice
from ...model.document import referenced_files
from ...model.failure import Failure
from ...model.flow import Flow
from ...model.job import StageSummary, public_id
from ...model.messages import Commit, Committed, Drain, Finish, Priorities, Report, Step, Up, Withdraw
from ...scheduler.node import Node
from ...storage.holds import Hold
from ...storage.store import Store
from ...topology.tree import Topology
from ..database.connection import Database
from ..database.records import JobRecord
from .backlog import Backlog
from .callbacks import Callbacks
from .journal import Journal, LoadedJob

Arguments = TypeVarTuple("Arguments")


def notify(listeners: Iterable[Callable[[*Arguments], None]], job: int, *arguments: *Arguments) -> None:
    """Tell each listener about a job. One that fails harms neither the other listeners nor the caller."""
    for listener in listeners:
        try:
            listener(*arguments)
        except Exception as error:
            report_unexpected(error, "listeners", job=public_id(job))


class RootNode:
    def __init__(
        self,
        topology: Topology,
        definitions: dict[str, Flow],
        database: Database,
        store: Store,
        callbacks: Callbacks,
    ) -> None:
        self.store = store
        self.device = LogicalDevice(Node(definitions, (child.name for child in topology.root.children)))
        retention = topology.declared.retention
        self.journal = Journal(database, store, callbacks, retention, self._written, self._committed, self._fail)
        self.backlog = Backlog(database, store, definitions, self.device.from_parent, self.journal.note)
        self.on_ended: list[Callable[[JobRecord], None]] = []
        """Told of each ending once it is committed."""
        self.on_step: list[Callable[[JobRecord, Step], None]] = []
        self._emptied = asyncio.Event()
        self.device.parent_found(self._from_node)

    def notify_ended(self, ended: JobRecord) -> None:
        notify(self.on_ended, ended.id, ended)

    def set_priorities(self, projects: dict[str, int]) -> None:
        self.device.from_parent([Priorities(projects)])

    def withdraw(self, jobs: Iterable[int], graceful: bool) -> None:
        self.device.from_parent([Withdraw(job, graceful) for job in jobs])

    def release(self, job: JobRecord, ended: bool = True) -> None:
        """Unloads a job that the node is done with."""
        self.backlog.release(job, ended)
        if not self.backlog.loaded_jobs:
            self._emptied.set()

    def can_run(self, operation: str) -> bool:
        """Returns whether a connected device offers the operation."""
        return any(operation in offer.operations for offer in self.device.node.dispatcher.offers())

    async def drain(self, seconds: float) -> None:
        """Start nothing more, and give running tasks some time to finish and be recorded."""
        self.backlog.open = False
        self.device.from_parent([Drain("", draining=True)])
        self._emptied.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self.backlog.loaded_jobs:
                    await self._emptied.wait()

    async def unrecorded(self) -> Hold:
        """All that is needed now and that the database may not record as used by the time this returns."""
        held, node = self.store.holds.snapshot(), self.device.node
        held.jobs |= self.backlog.loaded_jobs.keys() | node.jobs_at_children()
        # A result with a failure in it gets no checkpoint, and if it came from the cache it has no note either.
        failed = node.batches_with_failures()
        await self.journal.flush()
        held.files |= await asyncio.to_thread(
            lambda: {file.sha256 for each in failed for file in referenced_files(each)}
        )
        return held

    def note_running(self, ids: Iterable[int]) -> None:
        """That a job has begun is not worth a write until somebody asks."""
        for job in ids:
            resident = self.backlog.loaded_jobs.get(job)
            if resident and self.device.node.is_running(job) and resident.job.state == "queued":
                resident.job.state = "running"
                self.journal.note(resident, None)

    def with_current_stage(self, job: JobRecord) -> JobRecord:
        """A record, with what only the node knows: the stage that it is in, and what that waits for."""
        progress = self.device.node.progress(job.id, time.time())
        if not (progress and job.runnable):
            return job
        known = next((stage for stage in job.stages if stage.name == progress.stage), None)
        present = replace(known or StageSummary(progress.stage, "queued"), done=progress.done, tasks=progress.total)
        present.state = "running" if progress.child or known else "queued"
        present.device = present.device or progress.child
        queues = (queue for status in self.device.statuses.values() for queue in status.queues)
        waiting_for = next((f"a device: {each.stuck}" for each in queues if job.id in each.jobs), progress.waiting_for)
        return replace(
            job, stages=[*(each for each in job.stages if each is not known), present], waiting_for=waiting_for
        )

    def busy_operation(self, operations: frozenset[str]) -> str | None:
        """One of the operations for which no engine is idle."""
        statuses = self.device.statuses.values()
        for operation in sorted(operations):
            leaves = [
                each for each in statuses if operation in each.operations and each.slots and each.state == "ready"
            ]
            unusable = any(operation in each.operations and each.state == "unusable" for each in statuses)
            if all(leaf.busy >= leaf.slots for leaf in leaves) and (leaves or not unusable):
                return operation
        return None

    def _from_node(self, messages: list[Up]) -> None:
        loaded_jobs = self.backlog.loaded_jobs
        for message in messages:
            if not (isinstance(message, Report | Commit | Finish) and (resident := loaded_jobs.get(message.attempt))):
                continue
            if not resident.reply:
                self.journal.note(resident, message)
                if isinstance(message, Report):
                    notify(self.on_step, resident.job.id, resident.job, message.step)
            elif isinstance(message, Commit):  # A transient job is never resumed, so nothing is recorded.
                asyncio.get_running_loop().call_soon(self._committed, [message.attempt])
            elif isinstance(message, Finish):
                resident.reply.set_result(message)

    def _committed(self, attempts: list[int]) -> None:
        self.device.from_parent([Committed(attempt) for attempt in attempts])

    def _fail(self, job: int, failure: Failure) -> None:
        self.device.node.fail(job, failure)
        self.device.act()

    def _written(self, leaving: list[tuple[LoadedJob, JobRecord | None]]) -> None:
        for resident, ended in leaving:
            self.release(resident.job, ended is not None)
            if ended:
                self.notify_ended(ended)
