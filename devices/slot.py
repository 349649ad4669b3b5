"""A place for one task at a time, with the engine that does it and the watch kept on that engine."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

from ..model.document import Value
from ..model.failure import Failure, disk_failure
from ..model.flow import time_allowed
from ..model.function import Function
from ..model.job import public_id
from ..model.messages import Finish, Task
from .engine.process import Engine
from .engine.protocol import Answer, Order, Setup

log = structlog.get_logger()

_TICK = 0.1
"""Seconds between looks at a busy engine. Tasks sent ahead that have not begun by the first look are given back."""
_WARM_UP = 120
"""Seconds that a new engine has to load its libraries."""


class Slot:
    def __init__(
        self, function: Function, setup: Setup, scratch: Path, version: str, done: Callable[[list[Finish]], None]
    ) -> None:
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
        self._served = 0
        self._label = ""
        self._watch: asyncio.TimerHandle | None = None

    def warm_up(self) -> Engine:
        if not self.engine:
            self.engine = Engine(self._function, self._setup, self._scratch, self._answered, self._died)
            self._label = f"{self._version} #{self.engine.pid}"
            self._warm, self._served = False, 0
            self._looked = time.monotonic()
        return self.engine

    def begin(self, tasks: list[Task]) -> None:
        self.tasks += tasks
        self._since = time.monotonic()
        try:
            engine = self.warm_up()
        except OSError as error:
            self._abort(disk_failure(error))
            return
        engine.order(Order([(task.operation, task.documents, _revealed(task)) for task in tasks], self._since + _TICK))
        if self._watch:
            self._watch.cancel()
        self._watch = asyncio.get_running_loop().call_later(_TICK, self._look)

    def withdraw(self, attempt: int) -> None:
        """Kill the engine if it has this task. The others that it has are given back too."""
        if attempt not in self._given_back and any(task.attempt == attempt for task in self.tasks):
            self._abort(None)

    def stop(self) -> asyncio.Future[int] | None:
        """Kill the engine and forget its tasks."""
        engine, self.engine = self.engine, None
        self.tasks.clear()
        self._given_back.clear()
        return engine.kill() if engine else None

    def _answered(self, answers: list[Answer]) -> None:
        if not self._warm:
            self._warm, answers = True, answers[1:]
        self._since = time.monotonic()
        self._served += len(answers)
        finishes = [
            Finish(self.tasks.popleft().attempt, answer.documents, answer.failure, engine=self._label, ran=answer.ran)
            for answer in answers
        ]
        if self._given_back:
            finishes = [finish for finish in finishes if finish.attempt not in self._given_back]
        if not self.tasks:
            self._given_back.clear()
            if self._served >= self._function.tasks_per_engine or self._memory(1) > self._function.memory / 2:
                self.stop()
                self._replace()
        self._done(finishes)

    def _memory(self, at_most_every: float) -> int:
        """Zero if it was measured more recently than that. Children are looked for once a second."""
        since = time.monotonic() - self._looked
        if not self.engine or since < at_most_every:
            return 0
        if since >= 1:
            self._looked += since
        return self.engine.memory(find_children=since >= 1)

    def _look(self) -> None:
        if self.engine and self.tasks:
            self.engine.check_alive()
        if not self.tasks:
            return
        task, spent = self.tasks[0], time.monotonic() - self._since
        allowed = time_allowed(task.timeouts, task.documents) if self._warm else _WARM_UP
        if task.attempt in self._given_back:  # It began just before it was given back, and is now another's.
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
            self._watch = asyncio.get_running_loop().call_later(_TICK, self._look)
            behind = {each.attempt for each in self.tasks} - self._given_back - {task.attempt}
            self._given_back |= behind
            if behind:
                self._done([Finish(attempt) for attempt in sorted(behind)])

    def _died(self, how: str) -> None:
        log.warning(
            "engine died", engine=self._label, how=how, job=public_id(self.tasks[0].job) if self.tasks else None
        )
        was_warm = self._warm
        self._abort(Failure("engine-crashed", f"The engine {how}.", "The device's log may say why.", "passing"))
        if was_warm:  # One that cannot start is tried again only for a task, so that it does not spin.
            self._replace()

    def _replace(self) -> None:
        with suppress(OSError):  # The next task tries again, and is told why it cannot.
            self.warm_up()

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
