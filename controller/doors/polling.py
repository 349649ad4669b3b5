"""The base class of the doors that poll: a jobs folder, and a queue table."""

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

_MAX_BACK_OFF_SECONDS = 30


class PollingService(ABC):
    """Works in rounds. A round that fails, for example in an outage, is repeated with back-off."""

    def __init__(self, services: JobServices, section: IntakeSection) -> None:
        self._services = services
        self._poll = section.poll
        self._project = section.project
        self._requester = Requester(section.requester, {section.project: "submitter"})
        self._log = structlog.get_logger().bind(intake=section.requester)
        name = "jobs folder" if isinstance(section, FolderSection) else "queue table"
        self.duty = Duty(name, self._serve, longest_pause=_MAX_BACK_OFF_SECONDS, intake=section.requester)
        self._ended: dict[int, JobRecord] = {}

    @abstractmethod
    async def _run_round(self) -> float:
        """Does the work that is due. Returns the seconds until the next round, which starts sooner if a job ends."""

    async def _serve(self) -> float:
        if not self._services.root.backlog.open:
            return time.time() + self._poll
        self._services.access.require(self._requester, "submitter", self._project)
        pause = await self._run_round()
        return time.time() + pause

    async def _submit_each(
        self, requests: Mapping[T, Sequence[Command]]
    ) -> AsyncIterator[tuple[T, list[JobRecord] | Failure]]:
        """Yields each request with its jobs, or with the reason why it will never be accepted.

        All requests share one commit, unless one of them is rejected.
        """
        if len(requests) > 1 and (accepted := await self._try_together(list(requests.values()))):
            for request, its_jobs in zip(requests, accepted, strict=True):
                yield request, its_jobs
            return
        for request, commands in requests.items():
            its_jobs: list[JobRecord] = []
            with ItemGuard(self.duty.name, intake=self._requester.name, item=str(request)) as guard:
                its_jobs = await self._services.submission.submit(commands, self._requester)
            yield request, guard.failure or its_jobs

    async def _try_together(self, requests: Sequence[Sequence[Command]]) -> list[list[JobRecord]] | None:
        with suppress(Exception):  # The caller then submits them one by one, which shows which one failed.
            commands = [command for request in requests for command in request]
            accepted = iter(await self._services.submission.submit(commands, self._requester))
            return [list(islice(accepted, len(request))) for request in requests]

    async def _earlier_jobs(self, cmd_ids: Sequence[str]) -> dict[str | None, JobRecord]:
        """Returns the jobs that were accepted before a crash. They count even if the topology has changed since."""
        found = await self._services.database.read(jobs.by_cmd_id, self._requester.name, cmd_ids)
        return {job.cmd_id: job for job in found}

    def _take_ended_jobs(self) -> dict[int, JobRecord]:
        """Returns the jobs that have ended since the last call, by id."""
        ended, self._ended = self._ended, {}
        return ended

    def job_ended(self, job: JobRecord) -> None:
        if job.requester == self._requester.name:
            self._ended[job.id] = job
            self.duty.wake()


async def finish_on_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `work` in a thread, and waits for it even if cancelled, so that it cannot overlap with a successor's."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
