"""The root of the device tree: a scheduler node that gets its jobs from the backlog and reports to the journal."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVarTuple

import structlog

from ...devices.duty import report_unexpected
from ...devices.logical import LogicalDevice
from ...model.document import referenced_files
from ...model.failure import Failure
from ...model.flow import Flow
from ...model.job import public_id
from ...model.messages import Commit, Committed, Drain, Finish, Priorities, Report, Step, Up, Withdraw
from ...scheduler.node import Node
from ...storage.holds import Hold
from ...storage.store import Store
from ...topology.tree import Topology
from ..database.connection import Database
from ..database.records import JobRecord
from .backlog import Backlog
from .callbacks import Callbacks
from .journal import Journal

log = structlog.get_logger()

Arguments = TypeVarTuple("Arguments")


def notify(listeners: Iterable[Callable[[*Arguments], None]], job: int, *arguments: *Arguments) -> None:
    """Calls each listener. If one fails, the error is logged under the job's id and the others are still called."""
    for listener in listeners:
        try:
            listener(*arguments)
        except Exception as error:
            report_unexpected(error, "listeners", job=public_id(job))


class RootNode:
    def __init__(
        self, topology: Topology, definitions: dict[str, Flow], database: Database, store: Store, callbacks: Callbacks
    ) -> None:
        self.store = store
        self.device = LogicalDevice(Node(definitions, (child.name for child in topology.root.children)))
        retention = topology.declared.retention
        self.journal = Journal(database, store, callbacks, retention, self._finished, self._committed, self._fail)
        self.backlog = Backlog(database, store, definitions, self.device.from_parent, self.journal.note)
        self.on_ended: list[Callable[[JobRecord], None]] = []
        """Called once a job's final state is committed."""
        self.on_step: list[Callable[[JobRecord, Step], None]] = []
        self._emptied = asyncio.Event()
        self.device.parent_found(self._from_node)

    def notify_ended(self, job: JobRecord) -> None:
        self.backlog.unfinished[job.project] -= 1
        if job.state != "succeeded":
            log.info(f"job {job.state}", job=public_id(job.id), flow=job.flow)
        notify(self.on_ended, job.id, job)

    def set_priorities(self, projects: dict[str, int]) -> None:
        self.device.from_parent([Priorities(projects)])

    def withdraw(self, jobs: Iterable[int], graceful: bool) -> None:
        """Takes jobs back from the scheduler. If `graceful`, their running tasks finish first."""
        self.device.from_parent([Withdraw(job, graceful) for job in jobs])

    def release(self, job: JobRecord, ended: bool = True) -> None:
        """Unloads a job that the node is done with."""
        self.backlog.release(job, ended)
        if not self.backlog.loaded_jobs:
            self._emptied.set()

    def can_run(self, operation: str) -> bool:
        """Returns whether a connected device offers the operation."""
        return any(operation in offer.operations for offer in self.device.node.dispatcher.offers())

    def is_busy(self, operation: str) -> bool:
        """Returns whether no engine is idle for the operation.

        If no device is ready and one is unusable, it returns False, so that the caller is not told to try again.
        """
        devices = [each for each in self.device.statuses.values() if operation in each.operations]
        if ready := [each for each in devices if each.slots and each.state == "ready"]:
            return all(leaf.busy >= leaf.slots for leaf in ready)
        return not any(each.state == "unusable" for each in devices)

    async def drain(self, seconds: float) -> None:
        """Starts no more tasks, and gives the running ones some time to finish and be recorded."""
        self.backlog.open = False
        self.device.from_parent([Drain("", draining=True)])
        self._emptied.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self.backlog.loaded_jobs:
                    await self._emptied.wait()

    async def unrecorded_uses(self) -> Hold:
        """Returns the jobs and files that are in use now, although the database may have no record of that."""
        hold, node = self.store.holds.snapshot(), self.device.node
        hold.jobs |= self.backlog.loaded_jobs.keys() | node.jobs_at_children()
        # A result with a failure in it has no checkpoint. If it came from the cache, the store's holds do not list its
        # files either, so they are collected from the node.
        failed = node.batches_with_failures()
        await self.journal.flush()
        files = await asyncio.to_thread(lambda: {file.sha256 for each in failed for file in referenced_files(each)})
        hold.files |= files
        return hold

    def _from_node(self, messages: list[Up]) -> None:
        loaded_jobs = self.backlog.loaded_jobs
        for message in messages:
            if not (isinstance(message, Report | Commit | Finish) and (loaded := loaded_jobs.get(message.attempt))):
                continue
            if not loaded.reply:
                self.journal.note(loaded, message)
                if isinstance(message, Report):
                    notify(self.on_step, loaded.job.id, loaded.job, message.step)
            elif isinstance(message, Commit):  # A transient job is never resumed, so nothing is recorded.
                asyncio.get_running_loop().call_soon(self._committed, [message.attempt])
            elif isinstance(message, Finish):
                loaded.reply.set_result(message)

    def _committed(self, attempts: list[int]) -> None:
        self.device.from_parent([Committed(attempt) for attempt in attempts])

    def _fail(self, job: int, failure: Failure) -> None:
        self.device.node.fail(job, failure)
        self.device.act()

    def _finished(self, job: JobRecord, ended: JobRecord | None) -> None:
        self.release(job, ended is not None)
        if ended:
            self.notify_ended(ended)
