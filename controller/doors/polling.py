"""What every intake does: it works in rounds that outlast outages, submits commands, and learns of their endings."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import ParamSpec, TypeVar

import structlog

from ...devices.duty import Duty, ItemGuard
from ...model.command import Command
from ...model.failure import Failure
from ...topology.intake import FolderSection, IntakeSection
from ..access import Requester
from ..database import jobs
from ..database.records import JobRecord
from ..jobs.services import JobServices

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_BACK_OFF = 30


class PollingService(ABC):
    def __init__(self, services: JobServices, section: IntakeSection) -> None:
        self._services = services
        self._poll = section.poll
        self._project = section.project
        self._requester = Requester(section.requester, {section.project: "submitter"})
        self._log = structlog.get_logger().bind(intake=section.requester)
        name = "jobs folder" if isinstance(section, FolderSection) else "queue table"
        self.duty = Duty(name, self._serve, longest_pause=_LONGEST_BACK_OFF, intake=section.requester)
        self._ended: dict[int, JobRecord] = {}

    @abstractmethod
    async def _run_round(self) -> float:
        """Do what is due. Returns the seconds until the next round, which the ending of a job cuts short."""

    async def _serve(self) -> float:
        if not self._services.root.backlog.open:
            return time.time() + self._poll
        self._services.access.require(self._requester, "submitter", self._project)
        pause = await self._run_round()
        return time.time() + pause

    async def _submit_each(
        self, requests: Mapping[T, Sequence[Command]]
    ) -> AsyncIterator[tuple[T, list[JobRecord] | Failure]]:
        """The jobs of each request, or why it will never be accepted. All share one commit, unless one is refused."""
        if len(requests) > 1 and (accepted := await self._try_together(list(requests.values()))):
            for request, its_jobs in zip(requests, accepted, strict=True):
                yield request, its_jobs
            return
        for request, commands in requests.items():
            its_jobs: list[JobRecord] = []
            with ItemGuard(self.duty.name, intake=self._requester.name, item=str(request)) as guard:
                its_jobs = await self._services.jobs.submit(commands, self._requester)
            yield request, guard.failure or its_jobs

    async def _try_together(self, requests: Sequence[Sequence[Command]]) -> list[list[JobRecord]] | None:
        with suppress(Exception):  # They are then submitted one by one, which shows whose fault it was.
            commands = [command for request in requests for command in request]
            accepted = iter(await self._services.jobs.submit(commands, self._requester))
            return [list(islice(accepted, len(request))) for request in requests]

    async def _earlier_jobs(self, cmd_ids: Sequence[str]) -> dict[str | None, JobRecord]:
        """The jobs from before a crash. They stand even if the topology would now make other commands."""
        found = await self._services.database.read(jobs.by_cmd_id, self._requester.name, cmd_ids)
        return {job.cmd_id: job for job in found}

    def _take_ended_jobs(self) -> dict[int, JobRecord]:
        """The jobs that have ended since the last call, by id."""
        ended, self._ended = self._ended, {}
        return ended

    def job_ended(self, job: JobRecord) -> None:
        if job.requester == self._requester.name:
            self._ended[job.id] = job
            self.duty.wake()


async def finish_on_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Waited for even when cancelled, since whoever serves the intake next counts on its being over."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
