"""A node's active tasks, the subtasks that it makes from them, and the interceptors that may answer a subtask."""

from dataclasses import dataclass, field
from typing import Protocol

from ..model.failure import Failure
from ..model.messages import Task
from .flow_run import FlowRun
from .stage_run import Shard


@dataclass(slots=True, eq=False)
class ActiveTask:
    """A task from the parent that the node has not answered yet."""

    task: Task
    run: FlowRun | None = None
    """None if the task only passes through to a child."""
    outstanding: dict[int, "Subtask"] = field(default_factory=dict[int, "Subtask"])
    """The subtasks that are at children, by their attempt numbers."""
    withdrawn: bool = False
    next_attempt: float = 0
    """The time at which the subtask that most recently began to back off is tried again."""
    committing: "tuple[Subtask | None, ...]" = ()
    """For each unanswered `Commit`, in order, the subtask whose sub-flow sent it, or None if `run` sent it."""
    transient_failure: Failure | None = None
    """The latest `Subtask.transient_failure` that one of the run's results hides."""


@dataclass(slots=True, eq=False)
class Subtask:
    """A task for a child: one shard of a run, or the whole of a task that passes through."""

    owner: ActiveTask
    shard: Shard | None
    task: Task
    since: float
    link: str = ""
    """The link to the child that has the subtask. It is empty until the subtask is sent."""
    transient_failure: Failure | None = None
    """A failure inside the subtask's sub-flow that was not the input's fault, such as a timeout.

    The sub-flow may still succeed, for example with a notice page in place of a mail's attachment. Another attempt
    could do better, so such a result is neither cached nor saved as a checkpoint.
    """


class Interceptor(Protocol):
    """A part of the controller that may answer a subtask in place of a child, as a person's review does."""

    def takes(self, subtask: Subtask) -> bool:
        """Returns True to take the subtask. It must be answered through `Node.from_interceptor` after this call."""
        ...

    def forget(self, owner: ActiveTask, /) -> None:
        """Is called when a task is withdrawn. Its subtasks no longer need an answer."""
        ...
