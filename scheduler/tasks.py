"""The tasks that a node holds, the subtasks that it makes of them, and the interceptors that may answer those."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ..model.messages import Finish, Report, Task
from .run import Run
from .stage_run import Shard


@dataclass(slots=True, eq=False)
class ActiveTask:
    """A task from above that is not answered yet."""

    task: Task
    run: Run | None = None
    """None if the task only passes through."""
    outstanding: dict[int, "Subtask"] = field(default_factory=dict[int, "Subtask"])
    withdrawn: bool = False
    next_attempt: float = 0
    """When the subtask that last began to back off is tried again."""
    committing: "tuple[Subtask | None, ...]" = ()
    """Who waits for each `Commit` that has no answer yet: a child that runs a sub-flow, or None for its own run."""


@dataclass(slots=True, eq=False)
class Subtask:
    """A task for a child: one shard of a run, or the whole of a task that passes through."""

    owner: ActiveTask
    shard: Shard | None
    task: Task
    since: float
    link: str = ""
    """The child that has it, once it is sent."""
    listener: Callable[[Report | Finish], None] | None = None
    """Hears what becomes of it among the children, even after its job has gone. It must not call the node."""


class Interceptor(Protocol):
    """Something beside the controller's node that can answer a task in place of a child: the cache, or a person."""

    def takes(self, subtask: Subtask) -> bool:
        """If it does, it must call `from_interceptor` for it: later, and not from within this call."""
        ...

    def forget(self, active: ActiveTask) -> None:
        """The job's task was withdrawn, and its subtasks need no answer."""
        ...
