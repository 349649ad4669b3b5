"""An inner node of the tree: the controller, or a logical device.

The node does no I/O and reads no clock. Its caller passes in any number of events (`from_parent`, `from_child`,
`child_lost` and so on), then calls `actions` and carries out what that returns. `devices/logical.py` is that caller in
production, and `tests/scheduler/simulation.py` is the caller in a simulated tree.

A task from the parent is an `ActiveTask` until the node answers it, which it does with exactly one `Finish`. If the
task names one of the node's flows, a `FlowRun` takes it through the stages and splits each stage into shards. Otherwise
it passes through to a child unchanged. Either way, the unit of work is a `Subtask`. It is always in exactly one of
these places, which it visits in this order, skipping those that do not apply:

1. backing off after a failure;
2. with an interceptor, which answers it;
3. waiting in the merger, for the cache or for an identical subtask (`merging.py`);
4. queued in the dispatcher, which decides what goes next and to which child (`dispatcher.py`);
5. outstanding at a child.

Wherever its `Finish` comes from, it reaches `_finish`. That hands the result to the run, reports the step to the
parent, and lets the run go on. A `Finish` without a result returns the subtask unfinished, which costs it no
attempt. A lost child, a withdrawal and a drain all work that way.

Only the controller's node has interceptors and a merger. An unexpected exception in the work for one task fails that
task and no other.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf
from typing import NamedTuple, TypeVarTuple

from msgspec.structs import replace

from ..model.document import Document
from ..model.failure import INTERNAL_ERROR, Failure
from ..model.flow import Flow
from ..model.messages import (
    Checkpoint,
    Commit,
    Committed,
    Down,
    Drain,
    Finish,
    Offers,
    Priorities,
    Report,
    Status,
    Task,
    Up,
    Withdraw,
    device_path,
)
from .dispatcher import Dispatcher
from .flow_run import FlowRun
from .merging import Dispatch, Lookup, Merger, Recall, Reuse, StoreResult, WorkResult
from .needs import need_of
from .offers import offers_to_parent
from .pools import Child, Pool
from .stage_run import BACK_OFF, Shard
from .tasks import ActiveTask, Interceptor, Subtask

Arguments = TypeVarTuple("Arguments")


@dataclass(slots=True)
class Actions:
    up: list[Up] = field(default_factory=list[Up])
    down: defaultdict[str, list[Down]] = field(default_factory=lambda: defaultdict[str, list[Down]](list))
    cache: Sequence[Lookup | StoreResult] = ()
    """Requests to the cache, which must be started in this order."""
    wake: float | None = None
    """When to call `actions` again, even if nothing happens."""
    errors: list[tuple[int, Exception]] = field(default_factory=list[tuple[int, Exception]])
    """The unexpected exceptions to log, each with the job that it failed."""


class StageProgress(NamedTuple):
    """How far a task has got in its current stage."""

    stage: str
    done: int
    total: int
    child: str
    """The link to a child that has one of its subtasks. It is empty if no child has one."""
    waiting_for: str | None
    """Why no child has one of its subtasks."""


class Node:
    def __init__(
        self, flows: Mapping[str, Flow], declared: Iterable[str], labels: frozenset[str] = frozenset()
    ) -> None:
        self.flows = flows
        self.declared = frozenset(declared)
        self.active: dict[int, ActiveTask] = {}
        self.dispatcher = Dispatcher[Subtask]()
        self.interceptors: list[Interceptor] = []
        self.merger: Merger | None = None
        self.draining = False
        self._labels = labels
        self._outstanding: dict[str, dict[int, tuple[Subtask, Pool]]] = {}  # By link and attempt.
        self._backing_off: list[tuple[float, int, Subtask]] = []
        self._busy: dict[ActiveTask, None] = {}  # The tasks whose runs have more steps to take, in turn order.
        self._numbers = count(1)
        self._offered: Offers | None = None
        self._offers_stale = True
        self._actions = Actions()
        self.complete = not self.declared
        """Whether every declared device below this node has made its offers."""

    def from_parent(self, message: Down, now: float) -> None:
        match message:
            case Task():
                self._admit(message, now)
            case Committed():
                if (active := self.active.get(message.attempt)) and not active.withdrawn:
                    self._guarded(active, self._committed, active, now)
            case Withdraw():
                if active := self.active.get(message.attempt):
                    self._withdraw(active, message.graceful)
            case Drain(device=""):
                self.draining, self._offers_stale = message.draining, True
                for active in list(self.active.values()) if self.draining else ():
                    self._withdraw(active, graceful=True)
            case Drain():
                link, _, rest = message.device.partition("/")
                if link in self._outstanding:
                    self._actions.down[link].append(Drain(rest, message.draining))
            case Priorities():
                self.dispatcher.priorities = message.projects
                for link in self._outstanding:
                    self._actions.down[link].append(message)

    def parent_lost(self) -> None:
        """Drops all tasks without answering them, because the parent has given them to other children by now."""
        for active in list(self.active.values()):
            self._withdraw(active, graceful=False)
        self.active.clear()
        self._actions.up.clear()
        self._offered, self._offers_stale = None, True

    def child_joined(self, link: str, device: str, remote: bool) -> None:
        self.dispatcher.children[link] = Child(link, device, remote)
        self._outstanding[link] = {}
        self._actions.down[link].append(Priorities(self.dispatcher.priorities))

    def from_child(self, link: str, message: Up, now: float) -> None:
        match message:
            case Finish():
                if entry := self._outstanding[link].pop(message.attempt, None):
                    subtask, pool = entry
                    pool.release(subtask.task, message.ran)
                    pool.child.note_files(message.documents or [])
                    message.device = device_path(link, message.device)
                    self._finish(subtask, message, now)
            case Report():
                if entry := self._outstanding[link].get(message.attempt):
                    message.step.device = device_path(link, message.step.device)
                    self._guarded(entry[0].owner, self._report, entry[0], message)
            case Commit():
                if entry := self._outstanding[link].get(message.attempt):
                    self._guarded(entry[0].owner, self._relay_commit, entry[0], message)
            case Offers():
                self.dispatcher.update_child(link, message)
                self._children_changed()
            case Status():
                self._actions.up.append(replace(message, device=device_path(link, message.device)))

    def from_interceptor(self, subtask: Subtask, finish: Finish, now: float) -> None:
        if not subtask.owner.withdrawn:
            self._finish(subtask, replace(finish, attempt=0), now)

    def from_cache(self, lookup: Lookup, result: WorkResult | None) -> None:
        """Answers a `Lookup`. Each one needs exactly one answer, even if the cache cannot be read."""
        assert self.merger
        self.merger.looked_up(lookup, result)

    def fail(self, attempt: int, failure: Failure) -> None:
        """Ends a task at once with a failure, and stops its subtasks."""
        if active := self.active.get(attempt):
            self._answer(active, Finish(attempt, failure=failure))
            self._withdraw(active, graceful=False)

    def child_lost(self, link: str, now: float) -> None:
        self.dispatcher.remove_child(link)
        self._actions.down.pop(link, None)
        self._actions.up.append(Status(link, "gone"))
        self._children_changed()
        for attempt, (subtask, pool) in self._outstanding.pop(link).items():
            pool.release(subtask.task, 0)
            self._finish(subtask, Finish(attempt), now)

    def actions(self, now: float) -> Actions:
        # A wait that is longer than any back-off means that the clock has been set back.
        while self._backing_off and not now < self._backing_off[0][0] <= now + BACK_OFF[-1]:
            subtask = heapq.heappop(self._backing_off)[2]
            if not subtask.owner.withdrawn:
                self._guarded(subtask.owner, self._route, subtask)
        if active := next(iter(self._busy), None):
            self._guarded(active, self._advance, active, now)
        self._clear_stuck(now)
        while self.merger and self.merger.changed:
            self._merge(self.merger, now)
            self._clear_stuck(now)
        for subtask, pool in self.dispatcher.matches(now):
            self._send(subtask, pool)
        if self._offers_stale:
            self._update_offers()
        actions, self._actions = self._actions, Actions()
        if self.merger:
            actions.cache = self.merger.take_requests()
        actions.wake = now if self._busy else self.dispatcher.next_spare_slot(now)
        if self._backing_off:
            actions.wake = min(self._backing_off[0][0], inf if actions.wake is None else actions.wake)
        return actions

    def jobs_at_children(self) -> set[int]:
        """Returns the jobs with a subtask at a child, including withdrawn jobs whose subtasks run on for others."""
        return {subtask.task.job for sent in self._outstanding.values() for subtask, _ in sent.values()}

    def is_running(self, attempt: int) -> bool:
        """Whether any of a task's subtasks is at a child."""
        return attempt in self.active and bool(self.active[attempt].outstanding)

    def progress(self, attempt: int, now: float) -> StageProgress | None:
        """Returns how far a task has got, or None if this node is not running a flow for it."""
        active = self.active.get(attempt)
        if not (active and active.run):
            return None
        current, subtask = active.run.current, next(iter(active.outstanding.values()), None)
        operation = current.stage.run
        if subtask:
            waiting_for = None
        elif active.next_attempt > now:
            waiting_for = f"another attempt, in {active.next_attempt - now:.1f} s"
        elif any(operation in offer.operations for offer in self.dispatcher.offers()):
            waiting_for = f"a free slot for '{operation}'"
        else:
            waiting_for = f"a device that offers '{operation}'"
        child = subtask.link if subtask else ""
        return StageProgress(current.stage.name, current.done, current.total, child, waiting_for)

    def operations_in_use(self) -> set[str]:
        """Returns the operations of all stages of the flows that are running."""
        names = {active.task.operation for active in self.active.values() if active.run}
        return {stage.run for name in names for stage in self.flows[name].stages}

    def batches_with_failures(self) -> list[list[Document]]:
        """Returns the documents of each run with a failure. Its checkpoints do not list all of their files."""
        tasks = self.active.values()
        return [each.run.documents() for each in tasks if each.run and (each.run.has_failed or each.transient_failure)]

    def _admit(self, task: Task, now: float) -> None:
        if self.draining:
            self._actions.up.append(Finish(task.attempt))
            return
        active = self.active[task.attempt] = ActiveTask(task)
        try:
            if flow := self.flows.get(task.operation):
                active.run = FlowRun(task, flow, now)
                self._advance(active, now)
            else:
                self.dispatcher.push(Subtask(active, None, replace(task), now))
        except Exception as error:
            self._fail_unexpectedly(active, error)

    def _guarded(self, active: ActiveTask, work: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
        """Calls `work`, and fails the task if it raises.

        `_admit` and `_finish` catch exceptions themselves, because this call would add a few percent to every task.
        """
        try:
            work(*arguments)
        except Exception as error:
            self._fail_unexpectedly(active, error)

    def _fail_unexpectedly(self, active: ActiveTask, error: Exception) -> None:
        self._actions.errors.append((active.task.job, error))
        if self.active.get(active.task.attempt) is active:
            self.fail(active.task.attempt, INTERNAL_ERROR)

    def _advance(self, active: ActiveTask, now: float) -> None:
        run = active.run
        assert run
        self._busy.pop(active, None)
        work = run.advance(now)
        if isinstance(work, Finish):
            self._answer(active, work)
        elif isinstance(work, Checkpoint):
            active.committing += (None,)
            self._actions.up.append(Commit(active.task.attempt, [work]))
        else:
            if run.busy:
                self._busy[active] = None
            self._queue(active, run, work, now)

    def _relay_commit(self, subtask: Subtask, commit: Commit) -> None:
        active, checkpoints = subtask.owner, commit.checkpoints
        if active.withdrawn:
            return
        if active.run and subtask.shard:
            checkpoints = active.run.current.nest(subtask.shard, checkpoints)
        active.committing += (subtask,)
        self._actions.up.append(Commit(active.task.attempt, checkpoints))

    def _committed(self, active: ActiveTask, now: float) -> None:
        waiter, active.committing = active.committing[0], active.committing[1:]
        if waiter is None:
            self._advance(active, now)
        elif waiter.task.attempt in active.outstanding:
            self._actions.down[waiter.link].append(Committed(waiter.task.attempt))

    def _queue(self, active: ActiveTask, run: FlowRun, shards: list[Shard], now: float) -> None:
        for shard in shards:
            subtask = Subtask(active, shard, run.current.task_for(shard), shard.ready)
            if shard.ready > now:
                active.next_attempt = shard.ready
                heapq.heappush(self._backing_off, (shard.ready, next(self._numbers), subtask))
            else:
                self._route(subtask)

    def _route(self, subtask: Subtask) -> None:
        for interceptor in self.interceptors:
            if interceptor.takes(subtask):
                return
        if self.merger and self.merger.accepts(subtask):
            # The engines' versions are part of the key, so a task has no key while no device could do it.
            versions = {pool.offer.version for pool in self.dispatcher.pools_for(need_of(subtask.task))}
            if versions and self.merger.add(subtask, versions):
                return
        self.dispatcher.push(subtask)

    def _merge(self, merger: Merger, now: float) -> None:
        for step in merger.steps():
            match step:
                case Dispatch(leader):
                    self.dispatcher.push(leader)
                case Recall(leader, graceful) if leader.link:
                    self._actions.down[leader.link].append(Withdraw(leader.task.attempt, graceful))
                case Recall(leader):
                    self.dispatcher.remove(leader)
                    self._finish(leader, Finish(0), now)
                case Reuse(waiter, result):
                    self._guarded(waiter.owner, self._reuse, merger, waiter, result, now)

    def _reuse(self, merger: Merger, waiter: Subtask, result: WorkResult, now: float) -> None:
        waiter.transient_failure = result.transient_failure
        documents = None if result.failure else merger.identity.adapt(result, waiter.task)
        self._finish(waiter, Finish(0, documents, result.failure, result.device), now)

    def _send(self, subtask: Subtask, pool: Pool) -> None:
        attempt = subtask.task.attempt = next(self._numbers)
        subtask.link = pool.child.link
        subtask.owner.outstanding[attempt] = subtask
        self._outstanding[subtask.link][attempt] = subtask, pool
        pool.child.note_files(subtask.task.documents)
        self._actions.down[subtask.link].append(subtask.task)

    def _report(self, subtask: Subtask, report: Report) -> None:
        if (error := report.step.error) and report.step.failed and error.blame != "input":
            subtask.transient_failure = error
        if self.merger:
            self.merger.reported(subtask, report)
        active = subtask.owner
        if self.active.get(active.task.attempt) is not active:
            return
        if active.run and subtask.shard:
            report = active.run.current.relay(subtask.shard, report)
        report.attempt = active.task.attempt
        self._actions.up.append(report)

    def _finish(self, subtask: Subtask, finish: Finish, now: float) -> None:
        subtask.owner.outstanding.pop(finish.attempt, None)
        try:
            self._settle(subtask, finish, now)
        except Exception as error:
            self._fail_unexpectedly(subtask.owner, error)

    def _settle(self, subtask: Subtask, finish: Finish, now: float) -> None:
        if self.merger:
            self.merger.finished(subtask, finish)
        active, run, shard = subtask.owner, subtask.owner.run, subtask.shard
        if self.active.get(active.task.attempt) is not active:
            return
        if not (run and shard):  # The task only passes through.
            finish.attempt = active.task.attempt
            self._answer(active, finish)
            return
        if not finish.returned_unfinished:
            report = run.current.settle(shard, finish, now)
            if subtask.transient_failure and not report.step.error:
                active.transient_failure, report.checkpoints = subtask.transient_failure, []
            self._actions.up.append(report)
        elif not active.withdrawn:
            self._queue(active, run, [shard], now)
        if not active.withdrawn:
            self._advance(active, now)
        elif not active.outstanding:
            # If this was the last result that the run needed, the task ends normally in spite of the withdrawal.
            work = run.advance(now)
            self._answer(active, work if isinstance(work, Finish) else Finish(active.task.attempt))

    def _answer(self, active: ActiveTask, finish: Finish) -> None:
        del self.active[active.task.attempt]
        self._actions.up.append(finish)

    def _withdraw(self, active: ActiveTask, graceful: bool) -> None:
        active.withdrawn = True
        self._busy.pop(active, None)
        for interceptor in self.interceptors:
            interceptor.forget(active)
        merger = self.merger
        if merger:
            merger.remove_waiters(active)
        for subtask in self.dispatcher.queued_for_job(active.task):
            if subtask.owner is active:
                self.dispatcher.remove(subtask)
                if merger:
                    merger.finished(subtask, Finish(0))
        for attempt, subtask in list(active.outstanding.items()):
            # A drain withdraws the waiters too, and the leader's own job should get the result.
            if merger and not self.draining and merger.adopt(subtask):
                del active.outstanding[attempt]
            else:
                self._actions.down[subtask.link].append(Withdraw(attempt, graceful))
        if not active.outstanding and self.active.get(active.task.attempt) is active:
            self._answer(active, Finish(active.task.attempt))

    def _clear_stuck(self, now: float) -> None:
        """Removes the subtasks that no child can do.

        One that passes through is returned. A shard waits until all devices have made their offers, and then fails.
        """
        while stuck := self.dispatcher.take_stuck(lambda subtask: self.complete or not subtask.shard):
            for subtask, failure in stuck:
                self._finish(subtask, Finish(0, failure=failure if subtask.shard else None), now)

    def _children_changed(self) -> None:
        children = self.dispatcher.children.values()
        connected = {child.device for child in children}
        was_complete = self.complete
        self.complete = connected >= self.declared and all(child.complete for child in children)
        self._offers_stale = True
        if self.merger and self.complete and not was_complete:
            # The subtasks that were queued during a start or a drain had no keys, and can now be merged and cached.
            for subtask in filter(self.merger.accepts, self.dispatcher.queued()):
                if not subtask.owner.withdrawn:  # Routing an earlier subtask may have ended the same task.
                    self.dispatcher.remove(subtask)
                    self._guarded(subtask.owner, self._route, subtask)

    def _update_offers(self) -> None:
        offers = Offers(offers_to_parent(self.flows, self._labels, self.dispatcher.offers()), self.complete)
        if self.draining:
            offers = Offers([], complete=False)
        if offers != self._offered:
            # The offers go first. Otherwise the parent could send a returned task straight back here.
            self._actions.up.insert(0, offers)
        self._offered, self._offers_stale = offers, False
