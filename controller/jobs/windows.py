"""Pauses jobs when their execution windows close, and resumes them when one opens.

Each change to a project's windows is a new version. A job keeps the version that was current when it was accepted.
"""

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
    """As an interceptor, this also stops a job that is resumed, retried or approved outside its windows."""

    def __init__(self, services: JobServices) -> None:
        self._services = services
        self._versions: dict[int, Windows] = {}
        """A version is missing if it cannot be read, for example because this machine does not know its time zone."""
        self._current: dict[str, int] = {}
        self._intercepted: set[int] = set()
        self.duty = Duty("windows", self._open_and_close)

    async def start(self) -> None:
        for version, project, definition in await self._services.database.read(queries.all_windows):
            self._current[project] = version
            with ItemGuard("windows", project=project):
                self._versions[version] = msgspec.json.decode(definition, type=Windows)
        with ItemGuard("windows"):  # This runs before the backlog opens, so fewer jobs are loaded only to be paused.
            await self._open_and_close()

    def for_project(self, project: str) -> Windows:
        return self._versions.get(self._current.get(project, 0), Windows())

    async def replace(self, project: str, windows: Windows) -> None:
        version = max([time.time_ns() // 1000, *(known + 1 for known in self._current.values())])
        await self._services.database.write(queries.add_windows, version, project, windows)
        self._versions[version] = windows
        self._current[project] = version
        self.duty.wake()

    async def resume_all(self, project: str) -> int:
        """Resumes the project's jobs that are waiting to be resumed, and returns their number."""
        return self._requeue(await self._services.database.write(queries.resume_project, project))

    def takes(self, subtask: Subtask) -> bool:
        loaded = self._services.root.backlog.loaded_jobs.get(subtask.task.job)
        if not (loaded and loaded.job.windows and _closed_until(self._require_version(loaded.job.windows))):
            return False
        self._intercepted.add(subtask.task.job)
        self.duty.wake()
        return True

    def forget(self, owner: ActiveTask) -> None:
        self._intercepted.discard(owner.task.job)

    def project_removed(self, project: str) -> None:
        if project in self._current:
            self._versions[self._current[project]] = Windows()

    def _require_version(self, version: int) -> Windows:
        if version not in self._versions:
            message = "The project's execution windows cannot be read."
            raise Fault("internal-error", message, "Ask an administrator to set them again.", "system")
        return self._versions[version]

    def job_admitted(self, job: JobRecord) -> None:
        if job.project not in self._current or job.command.exempt:
            return
        windows = self._require_version(self._current[job.project])
        if windows.windows and (not windows.flows or job.flow in windows.flows):
            job.windows = self._current[job.project]
            if opens := _closed_until(windows):
                job.state, job.resumes, job.waiting_for = "paused", opens, _waiting_for(windows, opens)

    async def _open_and_close(self) -> float | None:
        """Pauses and resumes jobs as their windows require. Returns the time at which the next one opens or closes."""
        if not self._current:
            return None
        database, now = self._services.database, time.time()
        self._requeue(await database.write(queries.resume_due, now))
        current = [version for project, version in self._current.items() if self.for_project(project).windows]
        in_use = await database.read(queries.windows_in_use, list(self._versions))
        spans = await asyncio.to_thread(self._spans, {*current, *in_use}, now)
        closed = {version: opens for version, (opens, _) in spans.items() if opens > now}
        for version in closed.keys() & in_use:
            opens = closed[version]
            await database.write(queries.close_window, version, opens, _waiting_for(self._versions[version], opens))
        loaded_jobs = self._services.root.backlog.loaded_jobs
        leaving = [
            job for job, loaded in loaded_jobs.items() if loaded.job.windows in closed or job in self._intercepted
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
        """Wakes the callers that are waiting for a job that has now paused."""
        jobs = self._services.jobs
        for job in await jobs.by_ids(jobs.waiters.job_ids()):
            if not job.runnable:
                jobs.waiters.notify(job)

    def _requeue(self, resumed: dict[Lane, int]) -> int:
        for lane in resumed:
            self._services.root.backlog.rescan(lane)
        return sum(resumed.values())


def _closed_until(windows: Windows) -> float | None:
    """Returns the time at which the next window opens, or None if one is open now."""
    now = time.time()
    opens, _ = next_open_period(windows, now)
    return opens if opens > now else None


def _waiting_for(windows: Windows, opens: float) -> str:
    return f"the next execution window, at {datetime.fromtimestamp(opens, time_zone(windows.timezone)).isoformat()}"
