"""All that a parent and a child say to each other. These types are the contract of the tree.

An attempt is a number that the parent chooses. It means something only on the link that carried it, and a link lasts
no longer than the process at either end, so a result from before a restart or a lost link matches nothing.
The child answers each `Task` with exactly one `Finish`, after any number of `Report`s and `Commit`s.
"""

from typing import Literal

from msgspec import Struct

from .document import Blob, Document, Value
from .failure import Failure
from .flow import Timeout


class Checkpoint(Struct, array_like=True):
    """The result of a finished task, by its key: a hash of operation, documents and parameters."""

    trail: tuple[str, ...]
    """The task's key, after the keys of the sub-flow tasks that it ran within."""
    documents: list[Document]


class Step(Struct, omit_defaults=True):
    """A line of a job's history: one attempt at one task."""

    stage: str
    """`read/recognize` is the stage `recognize` of the sub-flow that the stage `read` ran."""
    operation: str
    state: Literal["succeeded", "failed"]
    device: str
    engine: str
    attempt: int
    ended: float
    waited: float
    ran: float
    done: int
    """How many of the stage's `total` tasks were finished by then."""
    total: int
    failed: int = 0
    """How many of the finished ones failed for good."""
    media_types: tuple[str, ...] = ()
    error: Failure | None = None


class Message(Struct, array_like=True, tag=True):
    pass


class Task(Message):
    attempt: int
    job: int
    project: str
    requester: str
    rank: int
    """Among the tasks of its own project, higher goes first."""
    operation: str
    documents: list[Document]
    params: dict[str, Value]
    secrets: dict[str, str] = {}
    """The value of each secret parameter, by the HMAC that stands for it in `params`."""
    timeouts: tuple[Timeout, ...] = ()
    labels: frozenset[str] = frozenset()
    checkpoints: list[Checkpoint] = []
    """What earlier attempts at this task finished."""
    assets: Blob | None = None
    """The manifest of the job's assets, if it has any. The files that it lists belong to the task too."""
    cache: Literal["use", "refresh", "off"] = "use"
    """With `refresh`, the task's stages are run even if the cache has their results. With `off`, they are not stored
    either. Only the controller has a cache, so this is not passed down."""


class Withdraw(Message):
    """Give a task back. Gently, running leaves finish first; otherwise they are killed."""

    attempt: int
    graceful: bool


class Drain(Message):
    """Have a device, named by its path from the receiver, stop or start taking tasks."""

    device: str
    draining: bool


class Priorities(Message):
    """Each project's priority, which an administrator sets. A higher one goes first, and the default is 0."""

    projects: dict[str, int]


class Offer(Struct, frozen=True, omit_defaults=True):
    """Operations that share some slots."""

    operations: tuple[str, ...]
    slots: int
    credit: int
    """How many tasks the parent may have outstanding. Each `Finish` gives one back."""
    labels: frozenset[str] = frozenset()
    languages: frozenset[str] | None = None
    version: str = ""
    missing: str = ""
    """What to install before this offer can take a task."""
    queues: bool = False
    """The child keeps queues, so only tasks of a task's own project and of at least its rank count against its credit.
    While the child has tasks of several projects, the credit counts double."""
    spare_slots: int = 0
    """How many tasks beyond its slots a leaf runs, each for a project that has no other task running there."""


class Offers(Message):
    """All that the child can do now, in place of what it said before."""

    offers: list[Offer]
    complete: bool
    """Every device below has been heard: what is not offered now is not worth waiting for."""


class Report(Message):
    """A task within a sub-flow has ended."""

    attempt: int
    step: Step
    checkpoints: list[Checkpoint]


class Commit(Message):
    """A stage with side effects is about to start, and waits until its input is in the task database."""

    attempt: int
    checkpoints: list[Checkpoint]


class Committed(Message):
    """Answers the oldest `Commit` of a task that had no answer yet. A task that is withdrawn may get none."""

    attempt: int


class Finish(Message):
    attempt: int
    documents: list[Document] | None = None
    failure: Failure | None = None
    device: str = ""
    engine: str = ""
    ran: float = 0

    @property
    def returned_unfinished(self) -> bool:
        """The task has no outcome, and no attempt is charged."""
        return self.documents is None and not self.failure


class Queue(Struct, frozen=True):
    """The tasks of one operation that wait at a device."""

    operation: str
    depth: int
    since: float
    stuck: str = ""
    """What they wait for, if no connected device could take them."""
    jobs: frozenset[int] = frozenset()
    """Whose tasks are stuck."""


class Status(Message):
    """How a device is doing, for people to see. It is passed up to the controller."""

    device: str
    state: Literal["ready", "draining", "unusable", "gone"]
    operations: tuple[str, ...] = ()
    slots: int = 0
    busy: int = 0
    engines: tuple[int, ...] = ()
    """Process ids."""
    queues: tuple[Queue, ...] = ()
    note: str = ""


Down = Task | Committed | Withdraw | Drain | Priorities
Up = Offers | Report | Commit | Finish | Status


def device_path(child: str, path: str) -> str:
    """A path that `child` gave, as its parent says it."""
    return f"{child}/{path}" if path else child
