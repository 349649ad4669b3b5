"""Moves the work on large jobs off the event loop. For a small job, the hand-over would cost more than the work."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from ...model.document import Document
from ..database.records import JobRecord

T = TypeVar("T")

_LARGE = 500
"""About five milliseconds of work."""


def size_of(documents: Sequence[Document]) -> int:
    """The number of documents, or of their findings and annexes if those are more. It is exact only while small."""
    return max(len(documents), sum(len(each.findings) + len(each.annexes) for each in documents[:_LARGE]))


def size_of_jobs(jobs: Sequence[JobRecord]) -> int:
    """Like `size_of`, it is exact only while small."""

    def size(job: JobRecord) -> int:
        if not job.outcome:
            return 1
        return 1 + (size_of(job.outcome.documents) or (len(job.outcome.summary.files) if job.outcome.summary else 0))

    return sum(map(size, jobs[: _LARGE + 1]))


async def on_thread_if_large(size: int, work: Callable[[], T]) -> T:
    return work() if size <= _LARGE else await asyncio.to_thread(work)
