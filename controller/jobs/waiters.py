"""Callers who wait for jobs to end, pause or await review."""

import asyncio
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress

from ..database.records import JobRecord


class Waiter:
    def __init__(self, ids: Iterable[int]) -> None:
        self.pending = set(ids)
        self.settled: dict[int, JobRecord] = {}
        self.over = asyncio.Event()

    def see(self, job: JobRecord) -> None:
        self.settled[job.id] = job
        self.pending.discard(job.id)
        if not self.pending:
            self.over.set()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self.pending:
                    await self.over.wait()


class Waiters:
    def __init__(self) -> None:
        self._by_job: defaultdict[int, list[Waiter]] = defaultdict(list)
        self._closed = False

    @contextmanager
    def watching(self, ids: list[int]) -> Generator[Waiter]:
        watch = Waiter(ids)
        for job in ids:
            self._by_job[job].append(watch)
        if self._closed:
            watch.over.set()
        try:
            yield watch
        finally:
            for job in ids:
                self._by_job[job].remove(watch)
                if not self._by_job[job]:
                    del self._by_job[job]

    def job_ids(self) -> list[int]:
        return list(self._by_job)

    def notify(self, job: JobRecord) -> None:
        for watch in self._by_job.get(job.id, ()):
            watch.see(job)

    def close(self) -> None:
        """The controller is stopping: let every caller go."""
        self._closed = True
        for waiters in self._by_job.values():
            for watch in waiters:
                watch.over.set()
