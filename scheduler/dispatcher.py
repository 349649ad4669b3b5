"""Matches waiting tasks with the children that are best able to do them.

Tasks wait in one queue for each need and project. When several queues could use a free slot, the project is chosen
first: by the priority that an administrator gave it, and then by its `SlotUsage`. A task's rank is compared only
with the ranks of its own project's tasks.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, count
from typing import Generic

from ..model.failure import Failure
from ..model.messages import Offer, Offers, Queue, Task
from .fair_queue import FairQueue, T
from .needs import Need, explain_unmet_need, need_of
from .pools import Child, Pool
from .usage import SlotUsage

_Order = tuple[int, tuple[int, float], str, int, int]
"""Sorts queues by the project's priority, usage and name, then by rank, then by when they were last served."""


class Dispatcher(Generic[T]):
    def __init__(self) -> None:
        self.children: dict[str, Child] = {}
        self.priorities: dict[str, int] = {}
        self._queues: dict[Need, dict[str, FairQueue[T]]] = {}  # By widened need and project. No queue is empty.
        self._pools_by_need: dict[Need, list[Pool]] = {}  # By widened need.
        self._languages: set[frozenset[str]] = set()  # The language sets of all offers so far.
        self._usages = defaultdict[object, SlotUsage](SlotUsage)
        self._stuck: dict[T, None] = {}  # Queued items that no pool fits, and that `take_stuck` has not seen.
        self._turns = count()

    def offers(self) -> list[Offer]:
        return [pool.offer for child in self.children.values() for pool in child.pools]

    def update_child(self, link: str, offers: Offers) -> None:
        child = self.children[link]
        before = child.pools, child.complete
        child.update(offers, self._usages)
        if (child.pools, child.complete) == before:  # Only the credit has changed, which is common.
            return
        if languages := {offer.languages for offer in offers.offers if offer.languages} - self._languages:
            self._languages |= languages
            for need in [need for need in self._queues if need.languages]:
                for item in chain(*self._queues.pop(need).values()):
                    self.push(item)
        self._pools_changed()

    def remove_child(self, link: str) -> None:
        del self.children[link]
        self._pools_changed()

    def pools_for(self, need: Need) -> list[Pool]:
        if (pools := self._pools_by_need.get(need)) is None:
            need = need.widened(self._languages)
            if need not in self._pools_by_need:
                every = (pool for child in self.children.values() for pool in child.pools)
                self._pools_by_need[need] = [pool for pool in every if need.met_by(pool.offer)]
            pools = self._pools_by_need[need]
        return pools

    def push(self, item: T) -> None:
        need, project = need_of(item.task).widened(self._languages), item.task.project
        projects = self._queues.setdefault(need, {})
        if project not in projects:
            projects[project] = FairQueue(project, next(self._turns))
        projects[project].push(item)
        if not self.pools_for(need):
            self._stuck[item] = None

    def queued(self) -> list[T]:
        return [item for projects in self._queues.values() for queue in projects.values() for item in queue]

    def queued_for_job(self, task: Task) -> list[T]:
        """Returns all queued items of the task's job."""
        queues = (projects[task.project] for projects in self._queues.values() if task.project in projects)
        return [item for queue in queues for item in queue.jobs.get(task.job, ())]

    def remove(self, item: T) -> None:
        self._stuck.pop(item, None)
        self._remove(need_of(item.task).widened(self._languages), item)

    def matches(self, now: float) -> Iterator[tuple[T, Pool]]:
        """Removes and yields every task that can be sent now, in order, with the pool whose credit it takes."""
        heap = self._candidates(now) if self._queues else []
        while heap:
            order, need, queue, pools = heapq.heappop(heap)
            if not (pools := [pool for pool in pools if pool.admits(queue.project, queue.rank, now)]):
                continue
            # Sending a task never moves a queue forward, so it is enough to update a queue's order at the heap's top.
            if heap and (order := self._order(queue, pools[0])) > heap[0][0]:
                heapq.heappush(heap, (order, need, queue, pools))
                continue
            item, queue.last_served = queue.next_in_turn(), next(self._turns)
            self._remove(need, item)
            pool = _cheapest(pools, item.task)
            was_contended = pool.contended
            pool.take(item.task, now)
            yield item, pool
            if pool.contended != was_contended:  # The pool may now admit queues that it has refused.
                heap = self._candidates(now)
            elif queue:
                heapq.heappush(heap, (order, need, queue, pools))
        for usage in self._usages.values():
            usage.forget_if_idle()

    def next_spare_slot(self, now: float) -> float | None:
        """Returns the next time at which a waiting project may be given a spare slot."""
        if not self._queues:
            return None
        waiting = {project for projects in self._queues.values() for project in projects}
        usages = (usage for usage in self._usages.values() if usage.slots and not waiting <= usage.slots.keys())
        return min((usage.spare_from for usage in usages if usage.spare_from > now), default=None)

    def take_stuck(self, wanted: Callable[[T], bool]) -> list[tuple[T, Failure]]:
        """Removes the tasks that no connected device can do and that `wanted` accepts. Returns each with the reason.

        A task that `wanted` rejects stays queued, and is considered again when the children change.
        """
        if not self._stuck:
            return []
        stuck, self._stuck = [item for item in self._stuck if wanted(item)], {}
        for item in stuck:
            self.remove(item)
        offers = self.offers()

        @cache
        def reason(need: Need) -> Failure:
            return explain_unmet_need(need, offers)

        return [(item, reason(need_of(item.task))) for item in stuck]

    def queues(self) -> Iterator[Queue]:
        for need, projects in self._queues.items():
            depth = sum(map(len, projects.values()))
            since = min(next(iter(queue)).since for queue in projects.values())
            if self.pools_for(need):
                yield Queue(need.operation, depth, since)
            else:
                jobs = frozenset(chain(*(queue.jobs for queue in projects.values())))
                yield Queue(need.operation, depth, since, self._why_stuck(need), jobs)

    def _candidates(self, now: float) -> list[tuple[_Order, Need, FairQueue[T], list[Pool]]]:
        """Returns a heap of the queues for which some pool may have room, each with those pools."""
        heap: list[tuple[_Order, Need, FairQueue[T], list[Pool]]] = []
        for need, projects in self._queues.items():
            if pools := [pool for pool in self.pools_for(need) if pool.has_room(now)]:
                heap += [(self._order(queue, pools[0]), need, queue, pools) for queue in projects.values()]
        heapq.heapify(heap)
        return heap

    def _order(self, queue: FairQueue[T], pool: Pool) -> _Order:
        project = queue.project
        return -self.priorities.get(project, 0), pool.usage.sort_key(project), project, -queue.rank, queue.last_served

    def _remove(self, need: Need, item: T) -> None:
        projects, project = self._queues[need], item.task.project
        projects[project].remove(item)
        if not projects[project]:
            del projects[project]
        if not projects:
            del self._queues[need]

    def _pools_changed(self) -> None:
        self._pools_by_need.clear()
        stuck = (projects.values() for need, projects in self._queues.items() if not self.pools_for(need))
        self._stuck = dict.fromkeys(item for queues in stuck for item in chain(*queues))

    def _why_stuck(self, need: Need) -> str:
        """Explains why a queue cannot be served. It names no language, because its tasks may ask for different ones."""
        any_language = need._replace(languages=frozenset())
        if self.pools_for(any_language):
            return f"No device that offers '{need.operation}' has the language that is asked for."
        return explain_unmet_need(any_language, self.offers()).message


def _cheapest(pools: list[Pool], task: Task) -> Pool:
    return pools[0] if len(pools) == 1 else min(pools, key=lambda pool: pool.cost(task))
