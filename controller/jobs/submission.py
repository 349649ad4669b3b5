"""Turns the commands that arrive at a door into stored jobs, and waits for the sync ones."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import partial

from ...model.command import Command
from ...model.failure import STOPPING, Fault
from ...model.limits import Limits
from ..access import Access, Requester
from ..database import job_changes, jobs
from ..database.connection import Database
from ..database.records import JobRecord
from ..database.with_files import write_with_files
from .admission import Admission, AdmittedJob
from .lookup import JobLookup
from .offload import on_thread_if_large
from .root_node import RootNode

_COMMANDS_PER_TURN = 500
"""How many commands are checked before the event loop gets to do other work."""


class Submission:
    def __init__(
        self, database: Database, limits: Limits, access: Access, admission: Admission, root: RootNode, jobs: JobLookup
    ) -> None:
        self._database = database
        self._limits = limits
        self._access = access
        self._admission = admission
        self._root = root
        self._jobs = jobs
        self.open = True
        """Whether this controller admits new jobs. It does so even while it drains."""
        self._successor: Submission | None = None
        self._reloaded: asyncio.Event | None = None

    async def submit(self, commands: Sequence[Command], requester: Requester) -> list[JobRecord]:
        """Accepts all of the commands or none, and waits for as long as the sync ones among them ask."""
        return await self.accept_and_wait(await self.admit(commands, requester))

    async def admit(self, commands: Sequence[Command], requester: Requester) -> list[AdmittedJob]:
        """Checks the commands. A door calls this first half of `submit` if its answer depends on their parameters."""
        admitted: list[AdmittedJob] = []
        for number, command in enumerate(commands, 1):
            if not self.open:  # This is checked before each job gets its id, since a successor may be issuing ids too.
                break
            try:
                admitted.append(self._admission.admit(command, requester))
            except Fault as fault:
                failure, prefix = fault.failure, f"Command {number}: " if len(commands) > 1 else ""
                raise Fault(failure.code, prefix + failure.message, failure.remedy, failure.blame) from None
            if number % _COMMANDS_PER_TURN == 0:
                await asyncio.sleep(0)
        if not self.open:
            return await (await self._wait_for_successor()).admit(commands, requester)
        if refusal := self._refusal_if_full(admitted) or self._refusal_if_busy(admitted):
            cmd_ids = {each.job.cmd_id or "" for each in admitted}
            repeats = await self._database.read(jobs.by_cmd_id, requester.name, list(cmd_ids))
            if len(repeats) < len(cmd_ids):  # A repeated command only joins its earlier job, so it needs no room.
                raise refusal
        return admitted

    async def accept_and_wait(self, admitted: list[AdmittedJob]) -> list[JobRecord]:
        if self._successor:
            return await self._successor.accept_and_wait(admitted)
        accepted = await self._accept(admitted)
        waits = {
            job.id: each.options.wait
            for job, each in zip(accepted, admitted, strict=True)
            if each.options.mode == "sync" and job.runnable
        }
        if not waits:
            return accepted
        with self._jobs.waiters.watching(list(waits)) as waiter:
            await waiter.wait(max(waits.values()))
        latest = waiter.settled | {job.id: job for job in await self._jobs.by_ids(waiter.pending)}
        return [latest.get(job.id, job) for job in accepted]

    def expect_successor(self) -> None:
        """Begins a reload. Commands that are still arriving wait for the next controller."""
        self.open, self._reloaded = False, asyncio.Event()

    def hand_over(self, successor: "Submission") -> None:
        self._successor = successor
        if self._reloaded:
            self._reloaded.set()

    async def _wait_for_successor(self) -> "Submission":
        if self._reloaded:
            await self._reloaded.wait()
        if not self._successor:
            raise Fault.from_failure(STOPPING)
        return self._successor

    def _refusal_if_full(self, admitted: list[AdmittedJob]) -> Fault | None:
        """Once the backlog is full, refuses the jobs of a project that would exceed its equal share of the limit.

        Other projects can still submit, so the total can reach twice the limit.
        """
        unfinished, limit = self._root.backlog.unfinished, self._limits.waiting_jobs
        if unfinished.total() + len(admitted) <= limit:
            return None
        part = max(1, limit // len(self._access.projects))
        for project, new in Counter(each.job.project for each in admitted).items():
            if unfinished[project] + new > part:
                message = f"The backlog is at the limit 'waiting-jobs' of {limit:,}"
                message += f", and the project '{project}' would have more than its part of {part:,}."
                return Fault("too-many-jobs", message, "Try again later.", "passing")
        return None

    def _refusal_if_busy(self, admitted: list[AdmittedJob]) -> Fault | None:
        for flow in {each.job.flow for each in admitted if each.options.if_busy == "reject"}:
            _, signature = self._admission.catalogue.find(flow)
            if busy := min(filter(self._root.is_busy, signature.leaves), default=None):
                return Fault("busy", f"No engine is idle for '{busy}'.", "Try again, or queue the job.", "passing")
        return None

    async def _accept(self, admitted: list[AdmittedJob]) -> list[JobRecord]:
        new = [each.job for each in admitted]
        secrets = {each.job.id: each.secrets for each in admitted if each.secrets}
        commands = [job.command for job in new if job.command.documents]
        files = await on_thread_if_large(len(commands), lambda: {file for each in commands for file in each.files})
        accept = partial(job_changes.accept, new=new, secrets=secrets)
        try:
            accepted = await write_with_files(self._database, self._root.store, files, accept)
        except Fault as fault:
            if fault.failure.blame == "passing":  # The commit may have gone through before the connection was lost.
                for job in new:
                    self._root.backlog.rescan(job.lane, job.id)
            raise
        self._root.backlog.add([job for job, stored in zip(new, accepted, strict=True) if job.id == stored.id], secrets)
        return accepted
