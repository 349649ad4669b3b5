"""Merges identical subtasks, so that their work is done once, or not at all if the cache has its result.

Subtasks with the same key and timeouts share one `_Work`, which goes through these states:

1. Its key is being looked up in the cache, and all its subtasks wait.
2. After a miss, the waiter of highest rank becomes the leader, and goes to a child like any other subtask. If the
   leader returns unfinished, the waiters get a new one, which inherits the checkpoints made so far. The leader is
   recalled when a waiter outranks it. A leader whose job is withdrawn runs on for as long as anyone waits.
3. The result, from the cache or from the leader, goes to all waiters.

Some results are valid only for an input of the same name, and that is not known until they exist. So a subtask has a
broad key and an exact key. It starts under the broad one, and starts again under the exact one if the result turns out
to be specific to another name.

Like the node, the merger is pure. Events only change its state; `steps` then tells the node what to do.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from msgspec.structs import replace

from ..model.document import Document
from ..model.failure import Failure
from ..model.flow import Timeout
from ..model.messages import Checkpoint, Finish, Report, Task
from .tasks import ActiveTask, Subtask


class WorkKeys(NamedTuple):
    broad: str
    exact: str


class WorkResult(NamedTuple):
    key: str
    """The result is valid for the tasks that have this as one of their keys."""
    asked: Document | None
    """The document that the result was made from, if there was exactly one."""
    documents: list[Document]
    failure: Failure | None
    device: Literal["cache", "joined"] = "cache"
    """What the history of a job that reuses the result shows as its device."""
    transient_failure: Failure | None = None
    """The leader's `Subtask.transient_failure`."""

    @property
    def failures(self) -> list[Failure]:
        failures = self.failure, self.transient_failure, *(each.failure for each in self.documents)
        return list(filter(None, failures))


class WorkIdentity(Protocol):
    """Pure functions that say which tasks are the same work."""

    def applies_to(self, task: Task) -> bool: ...

    def keys(self, task: Task, engine_versions: set[str]) -> WorkKeys:
        """Tasks of different projects must get different keys, so that no project waits for another."""
        ...

    def needs_exact_key(self, result: WorkResult) -> bool: ...

    def adapt(self, result: WorkResult, task: Task) -> list[Document]:
        """Returns the result's documents as they would be if the given task had made them."""
        ...


_WorkId = tuple[str, tuple[Timeout, ...]]
"""A key and the timeouts. A task that is allowed more time must not share the timeout of one that is allowed less."""


class Lookup(NamedTuple):
    """Asks the cache for a result under either key. The answer goes to `Node.from_cache`."""

    work: _WorkId
    keys: WorkKeys


class StoreResult(NamedTuple):
    """Asks the cache to keep the result of a task."""

    task: Task
    keys: WorkKeys
    result: WorkResult
    refreshed: bool
    """The result must replace all earlier ones under the broad key, whichever name they were made for."""


class Dispatch(NamedTuple):
    """Tells the node to queue a subtask for its children."""

    leader: Subtask


class Recall(NamedTuple):
    """Tells the node to take a subtask out of its queue, or to withdraw it from a child."""

    leader: Subtask
    graceful: bool


class Reuse(NamedTuple):
    """Tells the node to finish a subtask with a result that was made for another."""

    waiter: Subtask
    result: WorkResult


@dataclass(slots=True, eq=False)
class _Work:
    id: _WorkId
    looking_up: bool = False
    leader: Subtask | None = None
    orphaned: bool = False
    """The leader's job has been withdrawn, and the leader runs only for the waiters."""
    waiters: dict[Subtask, WorkKeys] = field(default_factory=dict[Subtask, WorkKeys])
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    result: WorkResult | None = None


class Merger:
    def __init__(self, identity: WorkIdentity, may_be_cached: Callable[[str], bool]) -> None:
        """`may_be_cached` rules out keys without I/O. New work then need not lose its turn while it is looked up."""
        self.identity = identity
        self._may_be_cached = may_be_cached
        self.changed: dict[_Work, None] = {}
        """The work whose state has changed since `steps` last looked at it."""
        self._works: dict[_WorkId, _Work] = {}
        self._leaders: dict[Subtask, tuple[_Work, WorkKeys]] = {}
        self._waiters = defaultdict[ActiveTask, dict[Subtask, _Work]](dict)
        self._requests: list[Lookup | StoreResult] = []

    def accepts(self, subtask: Subtask) -> bool:
        """Whether a subtask may be merged, and does not lead any work yet."""
        if not (subtask.shard and self.identity.applies_to(subtask.task)):
            return False
        return subtask.owner.task.cache != "off" and subtask not in self._leaders

    def add(self, subtask: Subtask, engine_versions: set[str]) -> bool:
        """Returns True if the subtask now waits here, and False if it leads new work and must be dispatched."""
        keys, timeouts = self.identity.keys(subtask.task, engine_versions), subtask.task.timeouts
        if subtask.owner.task.cache == "refresh":  # Others may join it, but it never joins them.
            work = _Work((keys.broad, timeouts))
            self._works.setdefault(work.id, work)
            self._lead(work, subtask, keys)
            return False
        self._wait(subtask, keys, keys.exact if (keys.exact, timeouts) in self._works else keys.broad)
        return True

    def looked_up(self, lookup: Lookup, result: WorkResult | None) -> None:
        work = self._works[lookup.work]
        work.looking_up, work.result = False, result
        self.changed[work] = None

    def reported(self, subtask: Subtask, report: Report) -> None:
        if subtask in self._leaders:
            self._leaders[subtask][0].checkpoints += report.checkpoints

    def finished(self, subtask: Subtask, finish: Finish) -> None:
        """Records that a subtask has left its queue or its child, with or without a result."""
        if subtask not in self._leaders:
            return
        work, keys = self._leaders.pop(subtask)
        work.leader = None
        self.changed[work] = None
        if finish.returned_unfinished:
            return
        task, owner = subtask.task, subtask.owner
        asked = task.documents[0] if len(task.documents) == 1 else None
        result = WorkResult(
            keys.broad, asked, finish.documents or [], finish.failure, "joined", subtask.transient_failure
        )
        if self.identity.needs_exact_key(result):
            result = result._replace(key=keys.exact)
        work.result = result
        repeatable = all(failure.blame == "input" for failure in result.failures)
        # A job may have been cancelled because its input was deleted, and then its late result must not be kept.
        if repeatable and (work.waiters or not owner.withdrawn):
            self._requests.append(StoreResult(task, keys, result, refreshed=owner.task.cache == "refresh"))

    def remove_waiters(self, owner: ActiveTask) -> None:
        for subtask, work in self._waiters.pop(owner, {}).items():
            del work.waiters[subtask]
            if not work.waiters:
                self.changed[work] = None

    def adopt(self, subtask: Subtask) -> bool:
        """Returns True if a withdrawn job's subtask must run on for others. It is recalled once none waits."""
        if subtask not in self._leaders:
            return False
        work, _ = self._leaders[subtask]
        work.orphaned = bool(work.waiters)
        return work.orphaned

    def steps(self) -> Iterator[Dispatch | Recall | Reuse]:
        """Yields what the node has to do. The node may cause further events while it iterates."""
        while self.changed:
            changed, self.changed = self.changed, {}
            for work in changed:
                yield from self._update(work)

    def take_requests(self) -> list[Lookup | StoreResult]:
        requests, self._requests = self._requests, []
        return requests

    def _update(self, work: _Work) -> list[Dispatch | Recall] | list[Reuse]:
        if work.looking_up:
            return []
        if leader := work.leader:
            if any(waiter.task.rank > leader.task.rank for waiter in work.waiters):
                return [Recall(leader, graceful=True)]
            return [Recall(leader, graceful=False)] if work.orphaned and not work.waiters else []
        if work.waiters and not work.result:
            leader = max(work.waiters, key=lambda waiter: waiter.task.rank)
            leader.task = replace(leader.task, checkpoints=leader.task.checkpoints + work.checkpoints)
            self._lead(work, leader, self._stop_waiting(work, leader))
            return [Dispatch(leader)]
        if self._works.get(work.id) is work:
            del self._works[work.id]
        return self._share_result(work, work.result) if work.result else []

    def _share_result(self, work: _Work, result: WorkResult) -> list[Reuse]:
        served: list[Reuse] = []
        for waiter in list(work.waiters):
            if result.key in (keys := self._stop_waiting(work, waiter)):
                served.append(Reuse(waiter, result))
            else:
                self._wait(waiter, keys, keys.exact)
        return served

    def _wait(self, subtask: Subtask, keys: WorkKeys, key: str) -> None:
        id = key, subtask.task.timeouts
        if not (work := self._works.get(id)):
            work = self._works[id] = _Work(id, looking_up=any(map(self._may_be_cached, keys)))
            if work.looking_up:
                self._requests.append(Lookup(id, keys))
            else:
                self.changed[work] = None
        elif work.leader and subtask.task.rank > work.leader.task.rank:
            self.changed[work] = None
        work.waiters[subtask] = keys
        self._waiters[subtask.owner][subtask] = work

    def _stop_waiting(self, work: _Work, subtask: Subtask) -> WorkKeys:
        waiting = self._waiters[subtask.owner]
        del waiting[subtask]
        if not waiting:
            del self._waiters[subtask.owner]
        return work.waiters.pop(subtask)

    def _lead(self, work: _Work, subtask: Subtask, keys: WorkKeys) -> None:
        work.leader, work.orphaned = subtask, False
        self._leaders[subtask] = work, keys
