"""A queue in which rank goes first, and projects, their requesters and their jobs take turns task by task."""

from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from ..model.messages import Task

T = TypeVar("T")


class Turns(Generic[T]):
    def __init__(self) -> None:
        self._ranks: dict[int, OrderedDict[str, OrderedDict[str, OrderedDict[int, deque[T]]]]] = {}
        self.depth = 0

    @property
    def rank(self) -> int:
        return max(self._ranks)

    def push(self, task: Task, item: T) -> None:
        if (projects := self._ranks.get(task.rank)) is None:
            projects = self._ranks[task.rank] = OrderedDict()
        if (requesters := projects.get(task.project)) is None:
            requesters = projects[task.project] = OrderedDict()
        if (jobs := requesters.get(task.requester)) is None:
            jobs = requesters[task.requester] = OrderedDict()
        if (items := jobs.get(task.job)) is None:
            items = jobs[task.job] = deque()
        items.append(item)
        self.depth += 1

    def pop(self) -> T:
        rank = max(self._ranks)
        projects = self._ranks[rank]
        project, requesters = projects.popitem(last=False)
        requester, jobs = requesters.popitem(last=False)
        job, items = jobs.popitem(last=False)
        item = items.popleft()
        self.depth -= 1
        if items:
            jobs[job] = items
        if jobs:
            requesters[requester] = jobs
        if requesters:
            projects[project] = requesters
        if not projects:
            del self._ranks[rank]
        return item

    def remove(self, task: Task, item: T) -> None:
        items = self._ranks[task.rank][task.project][task.requester][task.job]
        items.remove(item)
        self.depth -= 1
        if not items:
            self.take_job(task)

    def take_job(self, task: Task) -> list[T]:
        """Remove all that the task's job has waiting."""
        try:
            projects = self._ranks[task.rank]
            requesters = projects[task.project]
            items = requesters[task.requester].pop(task.job)
        except KeyError:
            return []
        self.depth -= len(items)
        if not requesters[task.requester]:
            del requesters[task.requester]
        if not requesters:
            del projects[task.project]
        if not projects:
            del self._ranks[task.rank]
        return list(items)

    def __iter__(self) -> Iterator[T]:
        requesters = (each for projects in self._ranks.values() for each in projects.values())
        return (item for each in requesters for jobs in each.values() for items in jobs.values() for item in items)
