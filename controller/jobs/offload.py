"""Moves the work on large jobs off the event loop. For a small job, the hand-over would cost more than the work."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from ...model.document import Document
from ..database.records import JobRecord

T = TypeVar("T")

_LARGE = 500
"""This many documents take about five milliseconds."""


def size_of(documents: Sequence[Document]) -> int:
    """Counts the documents, or their findings and annexes if those are more. Counting stops once it is large."""
    return max(len(documents), sum(len(each.findings) + len(each.annexes) for each in documents[:_LARGE]))


def size_of_jobs(jobs: Sequence[JobRecord]) -> int:
    """Counts the jobs and their results. Counting stops once the size is large."""

    def size(job: JobRecord) -> int:
        if not job.outcome:
            return 1
        return 1 + (size_of(job.outcome.documents) or (len(job.outcome.summary.files) if job.outcome.summary else 0))

    return sum(map(size, jobs[: _LARGE + 1]))


async def on_thread_if_large(size: int, work: Callable[[], T]) -> T:
    return work() if size <= _LARGE else await asyncio.to_thread(work)
