"""An inner node of the tree: the controller, or a logical device.

A task from above names one of the node's flows, and then gets a `Run`, or something that a child offers, and then is
passed through. Either way it is `Held` until the node answers it with one `Finish`. Its work goes down as `Subtask`s,
each of which is in exactly one place: with an `Interceptor`, backing off, in the dispatcher's queues, or outstanding at
a child.

An unexpected exception in the work for one task fails that task alone.

Tell a node what happened, in any order and number, then ask for its `actions`.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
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
    below,
)
from .dispatcher import Dispatcher
from .offers import offers_upward
from .pools import Child, Pool
from .run import Run
from .stage_run import BACK_OFF, Shard
from .tasks import ActiveTask, Interceptor, Subtask

Arguments = TypeVarTuple("Arguments")


@dataclass(slots=True)
class Actions:
    up: list[Up] = field(default_factory=list[Up])
    down: defaultdict[str, list[Down]] = field(default_factory=lambda: defaultdict[str, list[Down]](list))
    wake: float | None = None
    """When to ask again, even if nothing happens."""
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
        self.draining = False
        self._labels = labels
        self._outstanding: dict[str, dict[int, tuple[Subtask, Pool]]] = {}
        self._backing_off: list[tuple[float, int, Subtask]] = []
        self._busy: dict[ActiveTask, None] = {}  # Those whose runs have more to do, in the order of their turns.
        self._numbers = count(1)
        self._offered: Offers | None = None
        self._offers_stale = True
        self._actions = Actions()
        self.complete = not self.declared

    def from_parent(self, message: Down, now: float) -> None:
        match message:
            case Task():
                self._admit(message, now)
            case Committed():
                if (active := self.active.get(message.attempt)) and not active.withdrawn:
                    self._contained(active, self._committed, active, now)
            case Withdraw():
                if active := self.active.get(message.attempt):
                    self._withdraw(active, message.gently)
            case Drain(device=""):
                self.draining, self._offers_stale = message.draining, True
                for active in list(self.active.values()) if self.draining else ():
                    self._withdraw(active, gently=True)
            case Drain():
                link, _, rest = message.device.partition("/")
                if link in self._outstanding:
                    self._actions.down[link].append(Drain(rest, message.draining))
            case Priorities():
                self.dispatcher.priorities = message.projects
                for link in self._outstanding:
                    self._actions.down[link].append(message)

    def parent_lost(self) -> None:
        """The parent has given this node's tasks to others by now, and must never hear of them again."""
        for active in list(self.active.values()):
            self._withdraw(active, gently=False)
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
                    pool.child.remember(message.documents or [])
                    message.device = below(link, message.device)
                    self._finish(subtask, message, now)
            case Report():
                if entry := self._outstanding[link].get(message.attempt):
                    message.step.device = below(link, message.step.device)
                    self._contained(entry[0].owner, self._report, entry[0], message)
            case Commit():
                if entry := self._outstanding[link].get(message.attempt):
                    self._contained(entry[0].owner, self._relay_commit, entry[0], message)
            case Offers():
                self.dispatcher.update_child(link, message)
                self._children_changed()
            case Status():
                self._actions.up.append(replace(message, device=below(link, message.device)))

    def from_interceptor(self, subtask: Subtask, message: Report | Finish | None, now: float) -> None:
        """With None, the interceptor leaves the subtask to the children after all."""
        if subtask.owner.withdrawn:
            return
        match message:
            case Report():
                self._report(subtask, message)
            case Finish():
                self._finish(subtask, replace(message, attempt=0), now)
            case None:
                self.dispatcher.push(subtask)

    def take_back(self, subtask: Subtask, gently: bool, now: float) -> None:
        """Have a subtask that an interceptor left to the children, and that has not finished, given back."""
        if subtask.link:
            self._actions.down[subtask.link].append(Withdraw(subtask.task.attempt, gently))
        else:
            self.dispatcher.remove(subtask)
            self._finish(subtask, Finish(0), now)

    def fail(self, attempt: int, failure: Failure) -> None:
        """Ends a task at once with a failure, and stops its subtasks."""
        if active := self.active.get(attempt):
            self._answer(active, Finish(attempt, failure=failure))
            self._withdraw(active, gently=False)

    def child_lost(self, link: str, now: float) -> None:
        self.dispatcher.remove_child(link)
        self._actions.down.pop(link, None)
        self._actions.up.append(Status(link, "gone"))
        self._children_changed()
        for attempt, (subtask, pool) in self._outstanding.pop(link).items():
            pool.release(subtask.task, 0)
            self._finish(subtask, Finish(attempt), now)

    def actions(self, now: float) -> Actions:
        # A wait of more than any back-off shows that the clock has been set back.
        while self._backing_off and not now < self._backing_off[0][0] <= now + BACK_OFF[-1]:
            subtask = heapq.heappop(self._backing_off)[2]
            if not subtask.owner.withdrawn:
                self._contained(subtask.owner, self._route, subtask)
        if active := next(iter(self._busy), None):
            self._contained(active, self._advance, active, now)
        self._clear_stuck(now)
        for subtask, pool in self.dispatcher.matches(now):
            self._send(subtask, pool)
        if self._offers_stale:
            self._offer()
        actions, self._actions = self._actions, Actions()
        actions.wake = now if self._busy else self.dispatcher.next_spare(now)
        if self._backing_off:
            actions.wake = min(self._backing_off[0][0], inf if actions.wake is None else actions.wake)
        return actions

    def jobs_at_children(self) -> set[int]:
        """Among them are withdrawn jobs whose subtasks run on for others."""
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
        return StageProgress(
            current.stage.name, current.done, current.total, subtask.link if subtask else "", waiting_for
        )

    def operations_in_use(self) -> set[str]:
        """Returns the operations of all stages of the flows that are running."""
        names = {active.task.operation for active in self.active.values() if active.run}
        return {stage.run for name in names for stage in self.flows[name].stages}

    def batches_with_failures(self) -> list[list[Document]]:
        """Returns the documents of each run in which a shard has failed. Their checkpoints do not list them all."""
        return [each.run.documents() for each in self.active.values() if each.run and each.run.has_failed]

    def _admit(self, task: Task, now: float) -> None:
        if self.draining:
            self._actions.up.append(Finish(task.attempt))
            return
        active = self.active[task.attempt] = ActiveTask(task)
        try:
            if flow := self.flows.get(task.operation):
                active.run = Run(task, flow, now)
                self._advance(active, now)
            else:
                self.dispatcher.push(Subtask(active, None, replace(task), now))
        except Exception as error:
            self._fail_unexpectedly(active, error)

    def _contained(self, active: ActiveTask, work: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
        """`_admit` and `_finish` do the same without this call, which would add a few percent to every task."""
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

    def _queue(self, active: ActiveTask, run: Run, shards: list[Shard], now: float) -> None:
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
        self.dispatcher.push(subtask)

    def _send(self, subtask: Subtask, pool: Pool) -> None:
        attempt = subtask.task.attempt = next(self._numbers)
        subtask.link = pool.child.link
        subtask.owner.outstanding[attempt] = subtask
        self._outstanding[subtask.link][attempt] = subtask, pool
        pool.child.remember(subtask.task.documents)
        self._actions.down[subtask.link].append(subtask.task)

    def _report(self, subtask: Subtask, report: Report) -> None:
        if subtask.listener:
            subtask.listener(report)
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
        if subtask.listener:
            subtask.listener(finish)
        active, run, shard = subtask.owner, subtask.owner.run, subtask.shard
        if self.active.get(active.task.attempt) is not active:
            return
        if not (run and shard):
            finish.attempt = active.task.attempt
            self._answer(active, finish)
            return
        if not finish.given_back:
            self._actions.up.append(run.current.settle(shard, finish, now))
        elif not active.withdrawn:
            self._queue(active, run, [shard], now)
        if not active.withdrawn:
            self._advance(active, now)
        elif not active.outstanding:
            # If that was the last of its work, the task may as well end.
            work = run.advance(now)
            self._answer(active, work if isinstance(work, Finish) else Finish(active.task.attempt))

    def _answer(self, active: ActiveTask, finish: Finish) -> None:
        del self.active[active.task.attempt]
        self._actions.up.append(finish)

    def _withdraw(self, active: ActiveTask, gently: bool) -> None:
        active.withdrawn = True
        self._busy.pop(active, None)
        for interceptor in self.interceptors:
            interceptor.forget(active)
        for subtask in self.dispatcher.of_job(active.task):
            if subtask.owner is active:
                self.dispatcher.remove(subtask)
        for attempt, subtask in active.outstanding.items():
            self._actions.down[subtask.link].append(Withdraw(attempt, gently))
        if not active.outstanding and self.active.get(active.task.attempt) is active:
            self._answer(active, Finish(active.task.attempt))

    def _clear_stuck(self, now: float) -> None:
        """Of the tasks that no child can do, fail the hopeless, and give back those that only pass through."""
        while stuck := self.dispatcher.take_stuck(lambda subtask: self.complete or not subtask.shard):
            for subtask, refusal in stuck:
                self._finish(subtask, Finish(0, failure=refusal if subtask.shard else None), now)

    def _children_changed(self) -> None:
        children = self.dispatcher.children.values()
        heard = {child.device for child in children}
        self.complete = heard >= self.declared and all(child.complete for child in children)
        self._offers_stale = True

    def _offer(self) -> None:
        offers = Offers(offers_upward(self.flows, self._labels, self.dispatcher.offers()), self.complete)
        if self.draining:
            offers = Offers([], complete=False)
        if offers != self._offered:
            # First, so that the parent does not send a task that is given back straight here again.
            self._actions.up.insert(0, offers)
        self._offered, self._offers_stale = offers, False
