"""A place for one task at a time, with the engine that does it and the watch kept on that engine.

Every task that a slot is given is finished exactly once, whatever goes wrong: each way into the slot is `_contained`.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Concatenate, ParamSpec

import structlog

from ..messenger.shortage import shortage
from ..model.document import Value
from ..model.failure import INTERNAL_ERROR, OUT_OF_RESOURCES, Failure, host_failure, is_shortage
from ..model.flow import time_allowed
from ..model.function import Function
from ..model.job import public_id
from ..model.messages import Finish, Task
from .duty import report_unexpected
from .engine.process import Engine
from .engine.protocol import EngineSetup, TaskBatch, TaskResult

log = structlog.get_logger()

_TICK = 0.1
"""Seconds between looks at a busy engine. Tasks sent ahead that have not begun by the first look are given back."""
_WARM_UP = 120
"""Seconds that a new engine has to load its libraries."""
_SHORTAGE_PAUSE = 0.5
"""Seconds for which a slot that cannot start an engine keeps its tasks, so that its parent does not spin."""
_LONGEST_SHORTAGE = 120
"""Seconds for which the host may be short of resources before that costs a task an attempt."""

_Arguments = ParamSpec("_Arguments")


def _contained(
    method: Callable[Concatenate["Slot", _Arguments], None],
) -> Callable[Concatenate["Slot", _Arguments], None]:
    @wraps(method)
    def contained(slot: "Slot", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        try:
            method(slot, *args, **kwargs)
        except Exception as error:
            slot.recover(error)

    return contained


class Slot:
    def __init__(
        self, function: Function, setup: EngineSetup, scratch: Path, version: str, done: Callable[[list[Finish]], None]
    ) -> None:
        """`done` must not raise."""
        self._function = function
        self._setup = setup
        self._scratch = scratch
        self._version = version
        self._done = done
        self.engine: Engine | None = None
        self.tasks: deque[Task] = deque()
        """As the engine will answer them: the first is executing."""
        self._given_back: set[int] = set()
        self._warm = False
        self._since = self._looked = 0.0
        self._allowed: tuple[int | None, float] = None, 0
        """An attempt and its deadline in seconds, which takes long to work out for thousands of documents."""
        self._served = 0
        self._label = ""
        self._watch: asyncio.TimerHandle | None = None

    @_contained
    def begin(self, tasks: list[Task]) -> None:
        self.tasks += tasks
        self._allowed = None, 0  # A new link numbers its attempts anew.
        self._since = time.monotonic()
        if engine := self.engine or self._start_engine():
            ordered = [(task.operation, task.documents, _revealed(task), task.assets) for task in tasks]
            engine.order(TaskBatch(ordered, self._since + _TICK, [task.job for task in tasks]))
            self._watch_in(_TICK, self._look)

    def withdraw(self, attempt: int) -> None:
        """Kill the engine if it has this task. The others that it has are given back too."""
        if attempt not in self._given_back and any(task.attempt == attempt for task in self.tasks):
            self._abort(None)

    def stop(self) -> None:
        """Kill the engine and forget its tasks."""
        self._kill_engine()
        self.tasks.clear()
        self._given_back.clear()
        if self._watch:
            self._watch.cancel()

    def recover(self, error: Exception) -> None:
        """Start afresh after an exception. Unless the host is short of resources, the executing task fails."""
        if not is_shortage(error):
            report_unexpected(error, "slot", engine=self._label, job=self._job)
            self._abort(INTERNAL_ERROR)
            return
        self._kill_engine()
        failure = OUT_OF_RESOURCES if shortage.note(error) > _LONGEST_SHORTAGE else None
        self._watch_in(_SHORTAGE_PAUSE, lambda: self._abort(failure))

    @property
    def _job(self) -> str | None:
        return public_id(self.tasks[0].job) if self.tasks else None

    def _watch_in(self, seconds: float, look: Callable[[], None]) -> None:
        if self._watch:
            self._watch.cancel()
        self._watch = asyncio.get_running_loop().call_later(seconds, look)

    def _kill_engine(self) -> None:
        engine, self.engine = self.engine, None
        try:
            if engine:
                engine.kill()
        except Exception as error:
            report_unexpected(error, "slot", engine=self._label)

    def _start_engine(self) -> Engine | None:
        """None if the system refuses, as it does on a full disk. The executing task has then failed."""
        try:
            self.engine = Engine(self._function, self._setup, self._scratch, self._answered, self._died)
        except OSError as error:
            if is_shortage(error):
                raise
            self._abort(host_failure(error))
            return None
        self._label = f"{self._version} #{self.engine.pid}"
        self._warm, self._served = False, 0
        self._looked = time.monotonic()
        return self.engine

    @_contained
    def _answered(self, answers: list[TaskResult]) -> None:
        if not self._warm:
            self._warm, answers = True, answers[1:]
        self._since = time.monotonic()
        self._served += len(answers)
        finishes = [
            Finish(task.attempt, answer.documents, answer.failure, engine=self._label, ran=answer.ran)
            for task, answer in zip(islice(self.tasks, len(answers)), answers, strict=True)
            if task.attempt not in self._given_back
        ]
        for _ in answers:
            self.tasks.popleft()
        if not self.tasks:
            self._given_back.clear()
            self._replace_if_worn()
        self._done(finishes)

    @_contained
    def _replace_if_worn(self) -> None:
        if self._served >= self._function.tasks_per_engine or self._memory(1) > self._function.memory / 2:
            self.stop()
            self._start_engine()

    def _memory(self, at_most_every: float) -> int:
        """Zero if it was measured more recently than that, or cannot be now. Children are looked for once a second."""
        since = time.monotonic() - self._looked
        if not self.engine or since < at_most_every:
            return 0
        if since >= 1:
            self._looked += since
        try:
            return self.engine.memory(find_children=since >= 1)
        except Exception as error:
            if not is_shortage(error):
                raise
            shortage.note(error)
            return 0

    @_contained
    def _look(self) -> None:
        if not (self.engine and self.tasks):
            return
        task, spent = self.tasks[0], time.monotonic() - self._since
        if self._allowed[0] != task.attempt:
            self._allowed = task.attempt, time_allowed(task.timeouts, task.documents)
        allowed = self._allowed[1] if self._warm else _WARM_UP
        if self.engine.ending():  # A child of the engine may hold its socket open, so that we hear nothing.
            self._died()
        elif task.attempt in self._given_back:  # It began just before it was given back, and is now another's.
            self._abort(None)
        elif spent > allowed:
            message = f"'{task.operation}' did not end within {allowed:g} s."
            self._abort(Failure("timeout", message, "Raise the stage's timeout, or check the document.", "system"))
        elif self._memory(0) > self._function.memory:
            message = f"'{task.operation}' needed more than {self._function.memory >> 20} MiB."
            self._abort(
                Failure("out-of-memory", message, "Raise the device's memory, or check the document.", "system")
            )
        else:
            self._watch_in(_TICK, self._look)
            behind = {each.attempt for each in self.tasks} - self._given_back - {task.attempt}
            self._given_back |= behind
            if behind:
                self._done([Finish(attempt) for attempt in sorted(behind)])

    @_contained
    def _died(self) -> None:
        how = (self.engine and self.engine.ending()) or "died"
        log.warning("engine died", engine=self._label, how=how, job=self._job)
        was_warm = self._warm
        self._abort(Failure("engine-crashed", f"The engine {how}.", "The device's log may say why.", "passing"))
        # One that cannot start is tried again only for a task, so that it does not spin.
        if was_warm and not (self.engine or self.tasks):
            self._start_engine()

    def _abort(self, failure: Failure | None) -> None:
        """The failure is charged to the task that was executing, and to no other."""
        finishes = [Finish(task.attempt) for task in self.tasks]
        if finishes and failure:
            ran = time.monotonic() - self._since
            finishes[0] = Finish(finishes[0].attempt, failure=failure, engine=self._label, ran=ran)
        finishes = [finish for finish in finishes if finish.attempt not in self._given_back]
        self.stop()
        self._done(finishes)


def _revealed(task: Task) -> dict[str, Value]:
    """The task's parameters, with each secret in the place of its HMAC."""
    if not task.secrets:
        return task.params
    return {name: task.secrets.get(str(value), value) for name, value in task.params.items()}
