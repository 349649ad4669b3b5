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
from typing import TypeVarTuple

from msgspec.structs import replace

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
                if (held := self.active.get(message.attempt)) and not held.withdrawn:
                    self._contained(held, self._committed, held, now)
            case Withdraw():
                if held := self.active.get(message.attempt):
                    self._withdraw(held, message.gently)
            case Drain(device=""):
                self.draining, self._offers_stale = message.draining, True
                for held in list(self.active.values()) if self.draining else ():
                    self._withdraw(held, gently=True)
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
        for held in list(self.active.values()):
            self._withdraw(held, gently=False)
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
                    self._contained(entry[0].held, self._report, entry[0], message)
            case Commit():
                if entry := self._outstanding[link].get(message.attempt):
                    self._contained(entry[0].held, self._relay_commit, entry[0], message)
            case Offers():
                self.dispatcher.update_child(link, message)
                self._children_changed()
            case Status():
                self._actions.up.append(replace(message, device=below(link, message.device)))

    def from_interceptor(self, subtask: Subtask, message: Report | Finish | None, now: float) -> None:
        """With None, the interceptor leaves the subtask to the children after all."""
        if subtask.held.withdrawn:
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

    def fail(self, held: ActiveTask, failure: Failure) -> None:
        """End a task now, and stop whatever work it has under way."""
        if self.active.get(held.task.attempt) is held:
            self._answer(held, Finish(held.task.attempt, failure=failure))
            self._withdraw(held, gently=False)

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
            if not subtask.held.withdrawn:
                self._contained(subtask.held, self._route, subtask)
        if held := next(iter(self._busy), None):
            self._contained(held, self._advance, held, now)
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

    def waiting_for(self, held: ActiveTask, now: float) -> str:
        """Why a task has nothing outstanding."""
        if held.next_attempt > now:
            return f"another attempt, in {held.next_attempt - now:.1f} s"
        operation = held.run.current.stage.run if held.run else held.task.operation
        if any(operation in offer.operations for offer in self.dispatcher.offers()):
            return f"a free slot for '{operation}'"
        return f"a device that offers '{operation}'"

    def _admit(self, task: Task, now: float) -> None:
        if self.draining:
            self._actions.up.append(Finish(task.attempt))
            return
        held = self.active[task.attempt] = ActiveTask(task)
        try:
            if flow := self.flows.get(task.operation):
                held.run = Run(task, flow, now)
                self._advance(held, now)
            else:
                self.dispatcher.push(Subtask(held, None, replace(task), now))
        except Exception as error:
            self._fail_unexpectedly(held, error)

    def _contained(self, held: ActiveTask, work: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
        """`_admit` and `_finish` do the same without this call, which would add a few percent to every task."""
        try:
            work(*arguments)
        except Exception as error:
            self._fail_unexpectedly(held, error)

    def _fail_unexpectedly(self, held: ActiveTask, error: Exception) -> None:
        self._actions.errors.append((held.task.job, error))
        self.fail(held, INTERNAL_ERROR)

    def _advance(self, held: ActiveTask, now: float) -> None:
        run = held.run
        assert run
        self._busy.pop(held, None)
        work = run.advance(now)
        if isinstance(work, Finish):
            self._answer(held, work)
        elif isinstance(work, Checkpoint):
            held.committing += (None,)
            self._actions.up.append(Commit(held.task.attempt, [work]))
        else:
            if run.busy:
                self._busy[held] = None
            self._queue(held, run, work, now)

    def _relay_commit(self, subtask: Subtask, commit: Commit) -> None:
        held, checkpoints = subtask.held, commit.checkpoints
        if held.withdrawn:
            return
        if held.run and subtask.share:
            checkpoints = held.run.current.nest(subtask.share, checkpoints)
        held.committing += (subtask,)
        self._actions.up.append(Commit(held.task.attempt, checkpoints))

    def _committed(self, held: ActiveTask, now: float) -> None:
        waiter, held.committing = held.committing[0], held.committing[1:]
        if waiter is None:
            self._advance(held, now)
        elif waiter.task.attempt in held.outstanding:
            self._actions.down[waiter.link].append(Committed(waiter.task.attempt))

    def _queue(self, held: ActiveTask, run: Run, shares: list[Shard], now: float) -> None:
        for share in shares:
            subtask = Subtask(held, share, run.current.task_for(share), share.ready)
            if share.ready > now:
                held.next_attempt = share.ready
                heapq.heappush(self._backing_off, (share.ready, next(self._numbers), subtask))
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
        subtask.held.outstanding[attempt] = subtask
        self._outstanding[subtask.link][attempt] = subtask, pool
        pool.child.remember(subtask.task.documents)
        self._actions.down[subtask.link].append(subtask.task)

    def _report(self, subtask: Subtask, report: Report) -> None:
        if subtask.listener:
            subtask.listener(report)
        held = subtask.held
        if self.active.get(held.task.attempt) is not held:
            return
        if held.run and subtask.share:
            report = held.run.current.relay(subtask.share, report)
        report.attempt = held.task.attempt
        self._actions.up.append(report)

    def _finish(self, subtask: Subtask, finish: Finish, now: float) -> None:
        subtask.held.outstanding.pop(finish.attempt, None)
        try:
            self._settle(subtask, finish, now)
        except Exception as error:
            self._fail_unexpectedly(subtask.held, error)

    def _settle(self, subtask: Subtask, finish: Finish, now: float) -> None:
        if subtask.listener:
            subtask.listener(finish)
        held, run, share = subtask.held, subtask.held.run, subtask.share
        if self.active.get(held.task.attempt) is not held:
            return
        if not (run and share):
            finish.attempt = held.task.attempt
            self._answer(held, finish)
            return
        if not finish.given_back:
            self._actions.up.append(run.current.settle(share, finish, now))
        elif not held.withdrawn:
            self._queue(held, run, [share], now)
        if not held.withdrawn:
            self._advance(held, now)
        elif not held.outstanding:
            # If that was the last of its work, the task may as well end.
            work = run.advance(now)
            self._answer(held, work if isinstance(work, Finish) else Finish(held.task.attempt))

    def _answer(self, held: ActiveTask, finish: Finish) -> None:
        del self.active[held.task.attempt]
        self._actions.up.append(finish)

    def _withdraw(self, held: ActiveTask, gently: bool) -> None:
        held.withdrawn = True
        self._busy.pop(held, None)
        for interceptor in self.interceptors:
            interceptor.forget(held)
        for subtask in self.dispatcher.of_job(held.task):
            if subtask.held is held:
                self.dispatcher.remove(subtask)
        for attempt, subtask in held.outstanding.items():
            self._actions.down[subtask.link].append(Withdraw(attempt, gently))
        if not held.outstanding and self.active.get(held.task.attempt) is held:
            self._answer(held, Finish(held.task.attempt))

    def _clear_stuck(self, now: float) -> None:
        """Of the tasks that no child can do, fail the hopeless, and give back those that only pass through."""
        while stuck := self.dispatcher.take_stuck(lambda subtask: self.complete or not subtask.share):
            for subtask, refusal in stuck:
                self._finish(subtask, Finish(0, failure=refusal if subtask.share else None), now)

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
