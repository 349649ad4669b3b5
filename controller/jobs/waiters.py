"""Lets callers wait until their jobs settle, which means that they end, are paused or wait for a review."""

import asyncio
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress

from ..database.records import JobRecord


class Waiter:
    def __init__(self, ids: Iterable[int]) -> None:
        self.pending = set(ids)
        self.settled: dict[int, JobRecord] = {}
        self.done = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if self.pending:
                    await self.done.wait()


class Waiters:
    def __init__(self) -> None:
        self._by_job: defaultdict[int, list[Waiter]] = defaultdict(list)
        self._closed = False

    @contextmanager
    def watching(self, ids: list[int]) -> Generator[Waiter]:
        waiter = Waiter(ids)
        for job in ids:
            self._by_job[job].append(waiter)
        if self._closed:
            waiter.done.set()
        try:
            yield waiter
        finally:
            for job in ids:
                self._by_job[job].remove(waiter)
                if not self._by_job[job]:
                    del self._by_job[job]

    def job_ids(self) -> list[int]:
        return list(self._by_job)

    def notify(self, job: JobRecord) -> None:
        """Tells the job's waiters that it has settled."""
        for waiter in self._by_job.get(job.id, ()):
            waiter.settled[job.id] = job
            waiter.pending.discard(job.id)
            if not waiter.pending:
                waiter.done.set()

    def close(self) -> None:
        """Ends every wait, because the controller is stopping."""
        self._closed = True
        for waiters in self._by_job.values():
            for waiter in waiters:
                waiter.done.set()
