"""Matches waiting tasks with the children best able to do them."""

import re
from collections.abc import Callable, Iterator
from typing import Generic, Protocol, TypeVar

from ..model.failure import Failure, suggest
from ..model.messages import Offer, Queue, Task
from .pools import Child, Need, Pool, need_of
from .turns import Turns


class Waiting(Protocol):
    task: Task
    since: float


T = TypeVar("T", bound=Waiting)


class Dispatcher(Generic[T]):
    def __init__(self) -> None:
        self.children: dict[str, Child] = {}
        self._queues: dict[Need, Turns[T]] = {}  # None is empty, and the least recently served is first.
        self._fitting: dict[Need, list[Pool]] = {}
        self._unchecked: dict[Need, None] = {}  # Those whose tasks may have become stuck.

    def offers(self) -> list[Offer]:
        return [pool.offer for child in self.children.values() for pool in child.pools]

    def offers_changed(self) -> None:
        self._fitting.clear()
        self._unchecked = dict.fromkeys(self._queues)

    def fitting(self, need: Need) -> list[Pool]:
        if (pools := self._fitting.get(need)) is None:
            pools = [pool for child in self.children.values() for pool in child.pools if need.met_by(pool.offer)]
            if pools:  # Callers choose the languages, so remembering every miss would grow without end.
                self._fitting[need] = pools
        return pools

    def push(self, item: T) -> None:
        need = need_of(item.task)
        if (queue := self._queues.get(need)) is None:
            queue = self._queues[need] = Turns()
        queue.push(item.task, item)
        self._unchecked[need] = None

    def take_job(self, task: Task) -> list[T]:
        taken = [item for queue in self._queues.values() for item in queue.take_job(task)]
        self._queues = {need: queue for need, queue in self._queues.items() if queue.depth}
        return taken

    def remove(self, item: T) -> None:
        queue = self._queues[need := need_of(item.task)]
        queue.remove(item.task, item)
        if not queue.depth:
            del self._queues[need]

    def matches(self) -> Iterator[tuple[T, Pool]]:
        """Every task that can go now, highest rank first, each with the pool that it is counted against."""
        open_needs = list(self._queues)
        while open_needs:
            need = max(open_needs, key=lambda need: self._queues[need].rank)
            open_needs.remove(need)
            queue = self._queues[need]
            rank = queue.rank
            pools = [pool for pool in self.fitting(need) if pool.admits(rank)]
            if not pools:
                continue
            item = queue.pop()
            pool = pools[0] if len(pools) == 1 else min(pools, key=lambda pool: pool.cost(item.task))
            pool.take(rank)
            del self._queues[need]
            if queue.depth:
                self._queues[need] = queue
                open_needs.append(need)
            yield item, pool

    def take_stuck(self, wanted: Callable[[T], bool]) -> list[tuple[T, Failure]]:
        """Remove the wanted ones of the tasks that no connected device could do, each with the reason."""
        taken: list[tuple[T, Failure]] = []
        unchecked, self._unchecked = self._unchecked, {}
        for need in unchecked:
            if need in self._queues and not self.fitting(need):
                refusal = self.refusal(need)
                for item in self._queues.pop(need):
                    if wanted(item):
                        taken.append((item, refusal))
                    else:
                        self.push(item)
        self._unchecked.clear()
        return taken

    def refusal(self, need: Need) -> Failure:
        """Why no connected device could do a task."""
        offers = [offer for offer in self.offers() if need.operation in offer.operations]
        usable = [offer for offer in offers if need.labels <= offer.labels and not offer.missing]
        if usable:
            return _missing_language(need, usable)
        if advice := next((offer.missing for offer in offers if offer.missing), ""):
            return Failure("missing-program", f"No device can do '{need.operation}'.", advice, "system")
        labelled = f" with the labels {', '.join(sorted(need.labels))}" if need.labels else ""
        message = f"No device{labelled} offers '{need.operation}'."
        return Failure("no-device", message, "Connect one, or declare one in the topology.", "system")

    def queues(self) -> Iterator[Queue]:
        for need, queue in self._queues.items():
            since = min(item.since for item in queue)
            if self.fitting(need):
                yield Queue(need.operation, queue.depth, since)
            else:
                jobs = tuple({item.task.job: None for item in queue})
                yield Queue(need.operation, queue.depth, since, self.refusal(need).message, jobs)


def _missing_language(need: Need, offers: list[Offer]) -> Failure:
    installed = min((offer.languages or frozenset() for offer in offers), key=lambda each: len(need.languages - each))
    lacking = sorted(need.languages - installed)
    packages = " ".join(f"tesseract-ocr-{language.replace('_', '-')}" for language in lacking)
    remedy = suggest(lacking[0], installed)
    if all(re.fullmatch(r"[a-z]{3}(_[a-z]+)*", language) for language in lacking):  # As Tesseract names them.
        remedy += f" Or install it: apt install {packages}"
    return Failure("missing-language", f"No device has the language {'+'.join(lacking)}.", remedy)
