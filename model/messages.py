"""The messages between a parent and a child in the tree of devices.

An attempt is a number that the parent chooses. It is valid only on the link that carried it, and a link ends with the
process at either end. A result from before a restart or a lost link therefore cannot be mistaken for a current one.
The child answers each `Task` with exactly one `Finish`, after any number of `Report`s and `Commit`s.
"""

from typing import Literal

from msgspec import Struct

from .document import Blob, Document, Value
from .failure import Failure
from .flow import LanguagePackages, Timeout


class Checkpoint(Struct, array_like=True):
    """The result of a finished task, under a key that is a hash of its operation, documents and parameters."""

    trail: tuple[str, ...]
    """The keys of the enclosing sub-flow tasks, outermost first, followed by the task's own key."""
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
    """A task of higher rank goes before the other tasks of its own project."""
    operation: str
    documents: list[Document]
    params: dict[str, Value]
    secrets: dict[str, str] = {}
    """The value of each secret parameter, by the HMAC that stands for it in `params`."""
    timeouts: tuple[Timeout, ...] = ()
    labels: frozenset[str] = frozenset()
    checkpoints: list[Checkpoint] = []
    """The work that earlier attempts at this task finished."""
    assets: Blob | None = None
    """The manifest of the job's assets, if it has any. The files that it lists belong to the task too."""
    cache: Literal["use", "refresh", "off"] = "use"
    """With `refresh`, the task's stages run even if the cache has their results. With `off`, the new results are not
    stored either. Only the controller has a cache, so this is not passed down."""
    languages: frozenset[str] = frozenset()
    """The languages that a device must have to take this task."""


class Withdraw(Message):
    """Asks the child to return a task. If `graceful`, running engines finish first. Otherwise they are killed."""

    attempt: int
    graceful: bool


class Drain(Message):
    """Tells a device to stop or start taking tasks. `device` is its path from the receiver."""

    device: str
    draining: bool


class Priorities(Message):
    """Each project's priority, which an administrator sets. A higher one goes first, and the default is 0."""

    projects: dict[str, int]


class Offer(Struct, frozen=True, omit_defaults=True):
    """A child's offer to run some operations, which share its slots."""

    operations: tuple[str, ...]
    slots: int
    credit: int
    """How many tasks the parent may have outstanding. Each `Finish` frees one."""
    labels: frozenset[str] = frozenset()
    languages: frozenset[str] | None = None
    language_packages: LanguagePackages | None = None
    version: str = ""
    missing: str = ""
    """What to install before this offer can take a task."""
    queues: bool = False
    """The child keeps queues, so only tasks of a task's own project and of at least its rank count against its credit.
    While the child has tasks of several projects, the credit counts double."""
    spare_slots: int = 0
    """How many tasks beyond its slots a leaf runs, each for a project that has no other task running there."""


class Offers(Message):
    """Everything that the child can do now. It replaces all earlier offers."""

    offers: list[Offer]
    complete: bool
    """Every device below has made its offers, so there is no point in waiting for an operation that is missing."""


class Report(Message):
    """Reports that a task within a sub-flow has ended."""

    attempt: int
    step: Step
    checkpoints: list[Checkpoint]


class Commit(Message):
    """Asks for the input of a stage with side effects to be written to the task database. The stage waits for that."""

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
        """Whether the task has neither a result nor a failure. That does not count as an attempt."""
        return self.documents is None and not self.failure


class Queue(Struct, frozen=True):
    """The tasks of one operation that wait at a device."""

    operation: str
    depth: int
    since: float
    stuck: str = ""
    """Why no connected device can take them. It is empty if one can."""
    jobs: frozenset[int] = frozenset()
    """The jobs whose tasks are stuck."""


class Status(Message):
    """A device's current state. It is passed up to the controller, which shows it to operators."""

    device: str
    state: Literal["ready", "draining", "unusable", "gone"]
    operations: tuple[str, ...] = ()
    slots: int = 0
    busy: int = 0
    engines: tuple[int, ...] = ()
    """The process ids of its engines."""
    queues: tuple[Queue, ...] = ()
    note: str = ""


Down = Task | Committed | Withdraw | Drain | Priorities
Up = Offers | Report | Commit | Finish | Status


def device_path(child: str, path: str) -> str:
    """Turns a path that starts at `child` into one that starts at the child's parent."""
    return f"{child}/{path}" if path else child
