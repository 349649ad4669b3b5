"""Answers the controller's pure stages from the cache, and joins identical work.

Subtasks with one key share one `_Work`. One of them, the leader, goes to the children as any subtask does, and the
others wait here for its result. A waiter of higher rank takes the lead. A leader whose job is withdrawn runs on for as
long as somebody waits. The project is part of the key, so no job waits for another project's work or changes its rank.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from msgspec.structs import replace

from ...devices.duty import Duty, ItemGuard
from ...devices.logical import LogicalDevice
from ...model.document import Document, referenced_files
from ...model.failure import Failure, Fault
from ...model.flow import Timeout
from ...model.job import public_id
from ...model.messages import Checkpoint, Finish, Report
from ...scheduler.needs import need_of
from ...scheduler.tasks import ActiveTask, Subtask
from .cache import Cache
from .entries import CachedResult, CacheEntry
from .renaming import renamed
from .stage_keys import StageKeys

_PASSWORD_CODES = ("password-required", "wrong-password")
_FLAWS_REMEMBERED = 1000
_LOOK_UPS_AT_ONCE = 250
"""Their answers are given to the node in one turn of the event loop."""


@dataclass(slots=True, eq=False)
class _Work:
    key: str
    timeouts: tuple[Timeout, ...]
    """Work that is allowed more time must not share the timeout of work that is allowed less."""
    leader: Subtask | None = None
    waiters: dict[ActiveTask, list[Subtask]] = field(default_factory=dict[ActiveTask, list[Subtask]])
    """A job has several, when its batch has a file twice."""
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    flaw: Failure | None = None
    """A failure within its sub-flow that another time might not happen."""
    orphaned: bool = False
    """Its leader's job is withdrawn, and it runs only for the waiters."""


class StageCache:
    def __init__(self, device: LogicalDevice, keys: StageKeys, cache: Cache, refreshes: Callable[[int], bool]) -> None:
        """`refreshes` tells the jobs that want all work done anew."""
        self._device = device
        self._node = device.node
        self._refreshes = refreshes
        self._keys = keys
        self._cache = cache
        self._works: dict[tuple[str, tuple[Timeout, ...]], _Work] = {}
        self._works_by_job: defaultdict[ActiveTask, set[_Work]] = defaultdict(set)
        self._to_look_up: list[_Work] = []
        self.duty = Duty("stage cache", self._look_up)
        self._deferred: list[Callable[[], None]] = []
        self._flaws: dict[str, Failure] = {}

    def takes(self, subtask: Subtask) -> bool:
        task = subtask.task
        if not self._keys.is_pure(task):
            return False
        if not (engines := {pool.offer.version for pool in self._node.dispatcher.fitting(need_of(task))}):
            return False
        new = _Work(self._keys.of(task, engines), task.timeouts)
        work = self._works.setdefault((new.key, new.timeouts), new)
        # A refresh leads work of its own, even beside the same work for others.
        if self._refreshes(task.job) or (work is new and not self._cache.may_have_expiring(new.key)):
            self._lead(new, subtask)
            return False
        self._wait(work, subtask)
        if work is new:
            self._to_look_up.append(work)
            self.duty.wake()
        elif work.leader and task.rank > work.leader.task.rank:
            self._defer(partial(self._take_back, work, work.leader, gently=True))
        return True

    def forget(self, held: ActiveTask) -> None:
        for work in self._works_by_job.pop(held, ()):
            work.waiters.pop(held, None)
            if not (leader := work.leader):
                continue
            if leader.owner is held and not leader.link:
                self._given_back(work)
            elif leader.owner is held and work.waiters and not self._node.draining:
                del held.outstanding[leader.task.attempt]
                work.orphaned = True
            elif work.orphaned and not work.waiters:
                self._defer(partial(self._take_back, work, leader, gently=False))

    def flaw_of(self, made: Document) -> Failure | None:
        """Why a recent result that looks sound was not cached: a part of it stands in for one that timed out, say."""
        return self._flaws.get(made.file.sha256)

    async def _look_up(self) -> None:
        works, self._to_look_up = self._to_look_up[:_LOOK_UPS_AT_ONCE], self._to_look_up[_LOOK_UPS_AT_ONCE:]
        if self._to_look_up:
            self.duty.wake()
        found: dict[str, CachedResult] = {}
        with suppress(Fault, OSError), ItemGuard("stage cache"):  # Whatever cannot be looked up is done anew.
            found = await self._cache.find(work.key for work in works)
        for work in works:
            with ItemGuard("stage cache", key=work.key):
                self._answer(work, found.get(work.key), "cache")
        self._device.act()

    def _wait(self, work: _Work, subtask: Subtask) -> None:
        work.waiters.setdefault(subtask.owner, []).append(subtask)
        self._works_by_job[subtask.owner].add(work)

    def _lead(self, work: _Work, subtask: Subtask) -> None:
        work.leader, work.orphaned = subtask, False
        subtask.listener = partial(self._hear, work)
        self._works_by_job[subtask.owner].add(work)

    def _hear(self, work: _Work, message: Report | Finish) -> None:
        if isinstance(message, Report):
            work.checkpoints += message.checkpoints
            if (error := message.step.error) and error.blame != "input" and message.step.failed:
                work.flaw = error
        elif message.given_back:
            self._given_back(work)
        else:
            self._finished(work, message)

    def _given_back(self, work: _Work) -> None:
        self._dismiss_leader(work)
        self._defer(partial(self._answer, work, result=None, device=""))

    def _finished(self, work: _Work, finish: Finish) -> None:
        leader = self._dismiss_leader(work)
        task, documents = leader.task, finish.documents or []
        files = referenced_files(documents) - referenced_files(task.documents)
        result = CachedResult(documents, finish.failure, files, task.documents[0] if len(task.documents) == 1 else None)
        failures = [finish.failure, *(each.failure for each in documents)]
        repeatable = not work.flaw and all(map(_is_repeatable, failures))
        # What a cancelled job finished just too late must not outlive the `delete` that cancelled it.
        if repeatable and task.documents and (work.waiters or not leader.owner.withdrawn):
            self._cache.put_later(
                CacheEntry(work.key, task.project, task.documents[0].file.sha256, result, "retention")
            )
        if work.flaw or self._flaws:
            self._note_flaw(work.flaw, documents)
        self._close(work)
        if work.waiters:
            self._defer(partial(self._answer, work, result, "joined"))

    def _note_flaw(self, flaw: Failure | None, documents: list[Document]) -> None:
        if len(self._flaws) > _FLAWS_REMEMBERED:
            self._flaws.clear()
        for each in documents:
            self._flaws.pop(each.file.sha256, None)
            if flaw and not each.failure:
                self._flaws[each.file.sha256] = flaw

    def _answer(self, work: _Work, result: CachedResult | None, device: str) -> None:
        """Give the waiters the result. Those that it does not serve get a leader."""
        waiters, work.waiters = work.waiters, {}
        answers: list[tuple[Subtask, Finish | None]] = []
        unserved = defaultdict[str, list[Subtask]](list)
        for subtask in chain.from_iterable(waiters.values()):
            self._release(work, subtask)
            if own := result and _result_for(subtask, result):
                answers.append((subtask, Finish(0, None if own.failure else own.documents, own.failure, device=device)))
            else:
                # A result that shows its input's name serves no other name, so the other names need not wait in turn.
                unserved[subtask.task.documents[0].name if result and subtask.task.documents else ""].append(subtask)
        if not unserved:
            self._close(work)
        for number, subtasks in enumerate(unserved.values()):
            answers.append((self._choose_leader(_Work(work.key, work.timeouts) if number else work, subtasks), None))
        for subtask, finish in answers:
            self._node.from_interceptor(subtask, finish, time.time())

    def _choose_leader(self, work: _Work, subtasks: list[Subtask]) -> Subtask:
        """The one of highest rank leads, and the others wait for it."""
        leader = max(subtasks, key=lambda subtask: subtask.task.rank)
        leader.task = replace(leader.task, checkpoints=leader.task.checkpoints + work.checkpoints)
        self._lead(work, leader)
        for subtask in subtasks:
            if subtask is not leader:
                self._wait(work, subtask)
        return leader

    def _take_back(self, work: _Work, leader: Subtask, gently: bool) -> None:
        """Gently, for a waiter to take the lead; or at once, since nobody waits. Either may no longer be so."""
        if work.leader is leader and bool(work.waiters) == gently:
            self._node.take_back(leader, gently, time.time())

    def _dismiss_leader(self, work: _Work) -> Subtask:
        leader, work.leader = work.leader, None
        assert leader
        leader.listener = None
        self._release(work, leader)
        return leader

    def _release(self, work: _Work, subtask: Subtask) -> None:
        held = subtask.owner
        if held in self._works_by_job and held not in work.waiters:
            self._works_by_job[held].discard(work)
            if not self._works_by_job[held]:
                del self._works_by_job[held]

    def _close(self, work: _Work) -> None:
        if self._works.get((work.key, work.timeouts)) is work:
            del self._works[work.key, work.timeouts]

    def _defer(self, action: Callable[[], None]) -> None:
        """The node is in the middle of something whenever it calls an interceptor."""
        if not self._deferred:
            asyncio.get_running_loop().call_soon(self._run_deferred)
        self._deferred.append(action)

    def _run_deferred(self) -> None:
        actions, self._deferred = self._deferred, []
        for action in actions:
            with ItemGuard("stage cache"):
                action()
        self._device.act()


def _result_for(subtask: Subtask, result: CachedResult) -> CachedResult | None:
    with ItemGuard("stage cache", job=public_id(subtask.task.job)) as guard:
        return renamed(result, subtask.task)
    return CachedResult(failure=guard.failure)


def _is_repeatable(failure: Failure | None) -> bool:
    """Whether the same input would surely fare the same again."""
    return not failure or (failure.blame == "input" and failure.code not in _PASSWORD_CODES)
