"""What every intake has: an account to submit with, word of its jobs' endings, and a loop that outlasts outages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import structlog

from ...model.command import Command
from ...model.failure import Failure, Fault
from ...topology.intake import IntakeSection
from ..access import Requester
from ..alarm import Alarm
from ..core import Core
from ..database import jobs
from ..database.records import JobRecord

T = TypeVar("T")

_LONGEST_BACK_OFF = 30


async def on_thread(work: Callable[[], T]) -> T:
    """Waited for even when cancelled, since whoever serves the intake next counts on its being over."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])


class Clerk:
    def __init__(self, core: Core, section: IntakeSection) -> None:
        self.requester = Requester(section.requester, {section.project: "submitter"})
        self.log = structlog.get_logger().bind(intake=section.requester)
        self.alarm = Alarm()
        self._core = core
        self._section = section
        self._ended: dict[int, JobRecord] = {}
        self._failures = 0
        core.root.on_ended.append(self._note)

    async def keep(self, work: Callable[[], Awaitable[float]]) -> None:
        """Do a round of `work` at each ending, and after the seconds that it asks for."""

        async def one_round() -> float:
            try:
                if not self._core.root.backlog.open:
                    return time.time() + self._section.poll
                self._core.access.require(self.requester, "submitter", self._section.project)
                pause, self._failures = await work(), 0
            except (Fault, OSError) as error:
                self.log.error("the intake must wait, and will try again", reason=str(error))
                await asyncio.sleep(min(self._section.poll * 2**self._failures, _LONGEST_BACK_OFF))
                pause, self._failures = 0, min(self._failures + 1, 16)
            return time.time() + pause

        await self.alarm.repeat(one_round)

    def endings(self) -> dict[int, JobRecord]:
        """The jobs that have ended since the last call."""
        ended, self._ended = self._ended, {}
        return ended

    async def submit(self, commands: Sequence[Command]) -> list[JobRecord] | Failure:
        """The jobs, or why the commands will never be accepted."""
        try:
            return await self._core.jobs.submit(commands, self.requester)
        except Fault as fault:
            if fault.failure.blame == "passing":
                raise
            return fault.failure

    async def accepted(self, cmd_ids: Sequence[str]) -> dict[str | None, JobRecord]:
        """The jobs from before a crash. They stand even if the topology would now make other commands."""
        found = await self._core.database.read(jobs.by_cmd_id, self.requester.name, cmd_ids)
        return {job.cmd_id: job for job in found}

    def _note(self, job: JobRecord) -> None:
        if job.requester == self.requester.name:
            self._ended[job.id] = job
            self.alarm.ring()
