"""Pauses jobs when their windows close, and has them go on when one opens."""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime

import msgspec

from ...devices.duty import Duty, ItemGuard
from ...model.failure import Fault
from ...model.schedules import Windows, time_zone
from ...scheduler.tasks import ActiveTask, Subtask
from ...scheduler.windows import next_open_period
from ..database.records import JobRecord, Lane
from . import window_queries as queries
from .services import JobServices


class ExecutionWindows:
    """It also intercepts the tasks of a job that is resumed, retried or approved outside its windows."""

    def __init__(self, services: JobServices) -> None:
        self._services = services
        self._versions: dict[int, Windows] = {}
        """Lacks those that cannot be read, such as one in a time zone that this machine does not know."""
        self._in_force: dict[str, int] = {}
        self._intercepted: set[int] = set()
        self.duty = Duty("windows", self._open_and_close)

    async def start(self) -> None:
        for version, project, definition in await self._services.database.read(queries.all_windows):
            self._in_force[project] = version
            with ItemGuard("windows", project=project):
                self._versions[version] = msgspec.json.decode(definition, type=Windows)
        with ItemGuard("windows"):  # Before the backlog opens, so that fewer jobs are paged in only to be paused.
            await self._open_and_close()

    def of(self, project: str) -> Windows:
        return self._versions.get(self._in_force.get(project, 0), Windows())

    async def replace(self, project: str, windows: Windows) -> None:
        version = max([time.time_ns() // 1000, *(known + 1 for known in self._in_force.values())])
        await self._services.database.write(queries.add_windows, version, project, windows)
        self._versions[version] = windows
        self._in_force[project] = version
        self.duty.wake()

    async def resume_all(self, project: str) -> int:
        """Resume the project's jobs that wait for a resume, and say how many they were."""
        return self._requeue(await self._services.database.write(queries.resume_project, project))

    def takes(self, subtask: Subtask) -> bool:
        resident = self._services.root.backlog.loaded_jobs.get(subtask.task.job)
        if not (resident and resident.job.windows and _closed_until(self._readable(resident.job.windows))):
            return False
        self._intercepted.add(subtask.task.job)
        self.duty.wake()
        return True

    def forget(self, held: ActiveTask) -> None:
        self._intercepted.discard(held.task.job)

    def project_removed(self, project: str) -> None:
        if project in self._in_force:
            self._versions[self._in_force[project]] = Windows()

    def _readable(self, version: int) -> Windows:
        if version not in self._versions:
            message = "The project's execution windows cannot be read."
            raise Fault("internal-error", message, "Have an administrator set them again.", "system")
        return self._versions[version]

    def job_admitted(self, job: JobRecord) -> None:
        if job.project not in self._in_force or job.command.exempt:
            return
        windows = self._readable(self._in_force[job.project])
        if windows.windows and (not windows.flows or job.flow in windows.flows):
            job.windows = self._in_force[job.project]
            if opens := _closed_until(windows):
                job.state, job.resumes, job.waiting_for = "paused", opens, _waiting_for(windows, opens)

    async def _open_and_close(self) -> float | None:
        """Returns when the next window opens or closes."""
        if not self._in_force:
            return None
        database, now = self._services.database, time.time()
        self._requeue(await database.write(queries.resume_due, now))
        in_force = [version for project, version in self._in_force.items() if self.of(project).windows]
        in_use = await database.read(queries.windows_in_use, list(self._versions))
        spans = await asyncio.to_thread(self._spans, {*in_force, *in_use}, now)
        closed = {version: opens for version, (opens, _) in spans.items() if opens > now}
        for version in closed.keys() & in_use:
            opens = closed[version]
            await database.write(queries.close_window, version, opens, _waiting_for(self._versions[version], opens))
        loaded_jobs = self._services.root.backlog.loaded_jobs
        leaving = [
            job for job, resident in loaded_jobs.items() if resident.job.windows in closed or job in self._intercepted
        ]
        self._services.root.withdraw(leaving, graceful=True)
        if closed:
            await self._answer_waiting_callers()
        return min((closed.get(version, closes) for version, (_, closes) in spans.items()), default=None)

    def _spans(self, versions: Iterable[int], now: float) -> dict[int, tuple[float, float]]:
        spans: dict[int, tuple[float, float]] = {}
        for version in versions:
            with ItemGuard("windows", version=version):
                spans[version] = next_open_period(self._versions[version], now)
        return spans

    async def _answer_waiting_callers(self) -> None:
        """Those whose jobs have paused."""
        jobs = self._services.jobs
        for job in await jobs.by_ids(jobs.waiters.job_ids()):
            if not job.runnable:
                jobs.waiters.notify(job)

    def _requeue(self, resumed: dict[Lane, int]) -> int:
        for lane in resumed:
            self._services.root.backlog.rescan(lane)
        return sum(resumed.values())


def _closed_until(windows: Windows) -> float | None:
    now = time.time()
    opens, _ = next_open_period(windows, now)
    return opens if opens > now else None


def _waiting_for(windows: Windows, opens: float) -> str:
    return f"the next execution window, at {datetime.fromtimestamp(opens, time_zone(windows.timezone)).isoformat()}"
