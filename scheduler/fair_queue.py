"""A queue of one project's tasks. The highest rank goes first. Within a rank, requesters and their jobs take turns."""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

from ..model.messages import Task


class Queueable(Protocol):
    task: Task
    since: float


T = TypeVar("T", bound=Queueable)


class FairQueue(Generic[T]):
    """No method walks through the tasks, so each operation costs the same however long the queue is."""

    def __init__(self, project: str, last_served: int) -> None:
        self.project = project
        self.last_served = last_served
        """A turn number. Among the queues of one project, the one that was served longest ago goes first."""
        self.jobs: dict[int, OrderedDict[T, None]] = {}
        self._ranks: list[int] = []  # Sorted, with the highest last.
        self._by_rank: dict[int, OrderedDict[str, OrderedDict[int, None]]] = {}
        self._by_age = OrderedDict[T, None]()

    def __len__(self) -> int:
        return len(self._by_age)

    def __iter__(self) -> Iterator[T]:
        """Iterates in order of arrival, except that a task which is queued again goes first if it is the oldest."""
        return iter(self._by_age)

    @property
    def rank(self) -> int:
        return self._ranks[-1]

    def push(self, item: T) -> None:
        task = item.task
        if (items := self.jobs.get(task.job)) is None:
            items = self.jobs[task.job] = OrderedDict()
            if (requesters := self._by_rank.get(task.rank)) is None:
                requesters = self._by_rank[task.rank] = OrderedDict()
                insort(self._ranks, task.rank)
            if (jobs := requesters.get(task.requester)) is None:
                jobs = requesters[task.requester] = OrderedDict()
            jobs[task.job] = None
        items[item] = self._by_age[item] = None
        if item.since < next(iter(self._by_age)).since:
            self._by_age.move_to_end(item, last=False)

    def next_in_turn(self) -> T:
        """Returns the task to remove next, and moves its requester and its job to the end of the rotation."""
        requesters = self._by_rank[self._ranks[-1]]
        requester = next(iter(requesters))
        jobs = requesters[requester]
        job = next(iter(jobs))
        requesters.move_to_end(requester)
        jobs.move_to_end(job)
        return next(iter(self.jobs[job]))

    def remove(self, item: T) -> None:
        task = item.task
        items = self.jobs[task.job]
        del items[item], self._by_age[item]
        if items:
            return
        requesters = self._by_rank[task.rank]
        del self.jobs[task.job], requesters[task.requester][task.job]
        if not requesters[task.requester]:
            del requesters[task.requester]
        if not requesters:
            del self._by_rank[task.rank], self._ranks[bisect_left(self._ranks, task.rank)]
