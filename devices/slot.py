"""A slot runs one task at a time in its engine, and watches that engine's time and memory.

Every task that a slot is given is finished exactly once, whatever goes wrong. To that end, each method that the event
loop calls has the decorator `_recovers`.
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

_CHECK_INTERVAL = 0.1
"""Seconds between checks of a busy engine. Tasks sent ahead that have not begun by the first check are returned."""
_WARM_UP_TIMEOUT = 120
"""Seconds that a new engine has to load its libraries."""
_SHORTAGE_PAUSE = 0.5
"""Seconds for which a slot that cannot start an engine keeps its tasks, so that the parent does not resend at once."""
_LONGEST_SHORTAGE = 120
"""Seconds for which the host may be short of resources before a task is charged an attempt."""

_Arguments = ParamSpec("_Arguments")


def _recovers(
    method: Callable[Concatenate["Slot", _Arguments], None],
) -> Callable[Concatenate["Slot", _Arguments], None]:
    """Makes a method of `Slot` call `recover` in place of raising an exception."""

    @wraps(method)
    def recovering(slot: "Slot", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        try:
            method(slot, *args, **kwargs)
        except Exception as error:
            slot.recover(error)

    return recovering


class Slot:
    def __init__(
        self,
        function: Function,
        setup: EngineSetup,
        scratch: Path,
        version: str,
        on_finished: Callable[[list[Finish]], None],
    ) -> None:
        """`on_finished` is called with the results of tasks, and must not raise."""
        self._function = function
        self._setup = setup
        self._scratch = scratch
        self._version = version
        self._on_finished = on_finished
        self.engine: Engine | None = None
        self.tasks: deque[Task] = deque()
        """The tasks in the order in which the engine will answer them. The first one is running."""
        self._returned: set[int] = set()
        """The attempts that were returned to the parent, and that the engine has not answered yet."""
        self._warm = False
        self._task_began = self._children_found_at = 0.0
        self._allowed: tuple[int | None, float] = None, 0
        """An attempt and the seconds that it may run. This is cached, since it is slow for thousands of documents."""
        self._tasks_done = 0
        self._label = ""
        self._timer: asyncio.TimerHandle | None = None

    @_recovers
    def begin(self, tasks: list[Task]) -> None:
        self.tasks += tasks
        self._allowed = None, 0  # A new link numbers its attempts from the start.
        self._task_began = time.monotonic()
        if engine := self.engine or self._start_engine():
            batch = [(task.job, task.operation, task.documents, _with_secrets(task), task.assets) for task in tasks]
            engine.send(TaskBatch(batch, self._task_began + _CHECK_INTERVAL))
            self._set_timer(_CHECK_INTERVAL, self._check_engine)

    def withdraw(self, attempt: int) -> None:
        """Kills the engine if it has this task. The engine's other tasks are returned too."""
        if attempt not in self._returned and any(task.attempt == attempt for task in self.tasks):
            self._abort(None)

    def stop(self) -> None:
        """Kills the engine and forgets its tasks."""
        self._kill_engine()
        self.tasks.clear()
        self._returned.clear()
        if self._timer:
            self._timer.cancel()

    def recover(self, error: Exception) -> None:
        """Resets the slot after an exception. The running task fails, unless the host is short of resources."""
        if not is_shortage(error):
            report_unexpected(error, "slot", engine=self._label, job=self._job)
            self._abort(INTERNAL_ERROR)
            return
        self._kill_engine()
        failure = OUT_OF_RESOURCES if shortage.note(error) > _LONGEST_SHORTAGE else None
        self._set_timer(_SHORTAGE_PAUSE, lambda: self._abort(failure))

    @property
    def _job(self) -> str | None:
        return public_id(self.tasks[0].job) if self.tasks else None

    def _set_timer(self, seconds: float, check: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, check)

    def _kill_engine(self) -> None:
        engine, self.engine = self.engine, None
        try:
            if engine:
                engine.kill()
        except Exception as error:
            report_unexpected(error, "slot", engine=self._label)

    def _start_engine(self) -> Engine | None:
        """Starts an engine. If that is impossible, as on a full disk, it fails the first task and returns None."""
        try:
            self.engine = Engine(self._function, self._setup, self._scratch, self._on_results, self._on_engine_death)
        except OSError as error:
            if is_shortage(error):
                raise
            self._abort(host_failure(error))
            return None
        self._label = f"{self._version} #{self.engine.pid}"
        self._warm, self._tasks_done = False, 0
        self._children_found_at = time.monotonic()
        return self.engine

    @_recovers
    def _on_results(self, results: list[TaskResult]) -> None:
        if not self._warm:
            self._warm, results = True, results[1:]
        self._task_began = time.monotonic()
        self._tasks_done += len(results)
        finishes = [
            Finish(task.attempt, result.documents, result.failure, engine=self._label, ran=result.ran)
            for task, result in zip(islice(self.tasks, len(results)), results, strict=True)
            if task.attempt not in self._returned
        ]
        for _ in results:
            self.tasks.popleft()
        if not self.tasks:
            self._returned.clear()
            self._recycle_engine_if_due()
        self._on_finished(finishes)

    @_recovers
    def _recycle_engine_if_due(self) -> None:
        if self._tasks_done >= self._function.tasks_per_engine or self._measure_memory(1) > self._function.memory / 2:
            self.stop()
            self._start_engine()

    def _measure_memory(self, at_most_every: float) -> int:
        """Returns the engine's memory in bytes, or 0 if it cannot be measured or was measured within `at_most_every`.

        New child processes are searched for only once a second.
        """
        since = time.monotonic() - self._children_found_at
        if not self.engine or since < at_most_every:
            return 0
        if since >= 1:
            self._children_found_at += since
        try:
            return self.engine.memory(find_children=since >= 1)
        except Exception as error:
            if not is_shortage(error):
                raise
            shortage.note(error)
            return 0

    @_recovers
    def _check_engine(self) -> None:
        """Ends the running task if its engine has died or is over a limit. Otherwise returns the tasks behind it."""
        if not (self.engine and self.tasks):
            return
        task, spent = self.tasks[0], time.monotonic() - self._task_began
        if self._allowed[0] != task.attempt:
            self._allowed = task.attempt, time_allowed(task.timeouts, task.documents)
        allowed = self._allowed[1] if self._warm else _WARM_UP_TIMEOUT
        if self.engine.exit_reason():  # A child of the engine may hold its socket open, which hides its death.
            self._on_engine_death()
        elif task.attempt in self._returned:  # It began just before it was returned, and now runs elsewhere.
            self._abort(None)
        elif spent > allowed:
            message = f"'{task.operation}' did not end within {allowed:g} s."
            self._abort(Failure("timeout", message, "Raise the stage's timeout, or check the document.", "system"))
        elif self._measure_memory(0) > self._function.memory:
            message = f"'{task.operation}' needed more than {self._function.memory >> 20} MiB."
            self._abort(
                Failure("out-of-memory", message, "Raise the device's memory, or check the document.", "system")
            )
        else:
            self._set_timer(_CHECK_INTERVAL, self._check_engine)
            behind = {each.attempt for each in self.tasks} - self._returned - {task.attempt}
            self._returned |= behind
            if behind:
                self._on_finished([Finish(attempt) for attempt in sorted(behind)])

    @_recovers
    def _on_engine_death(self) -> None:
        how = (self.engine and self.engine.exit_reason()) or "died"
        log.warning("engine died", engine=self._label, how=how, job=self._job)
        was_warm = self._warm
        self._abort(Failure("engine-crashed", f"The engine {how}.", "The device's log may say why.", "passing"))
        # An engine that died while starting is restarted only for a new task, or it would restart in a loop.
        if was_warm and not (self.engine or self.tasks):
            self._start_engine()

    def _abort(self, failure: Failure | None) -> None:
        """Kills the engine, fails the running task if there is a `failure`, and returns all other tasks."""
        finishes = [Finish(task.attempt) for task in self.tasks]
        if finishes and failure:
            ran = time.monotonic() - self._task_began
            finishes[0] = Finish(finishes[0].attempt, failure=failure, engine=self._label, ran=ran)
        finishes = [finish for finish in finishes if finish.attempt not in self._returned]
        self.stop()
        self._on_finished(finishes)


def _with_secrets(task: Task) -> dict[str, Value]:
    """Returns the task's parameters, with each secret in place of its HMAC."""
    if not task.secrets:
        return task.params
    return {name: task.secrets.get(str(value), value) for name, value in task.params.items()}
