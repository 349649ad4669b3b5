"""A job as callers see it, in JSON or as `<Result>`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from .document import Value

State = Literal["queued", "running", "paused", "review", "succeeded", "failed", "cancelled"]
FINAL_STATES = ("succeeded", "failed", "cancelled")


def public_id(job: int) -> str:
    return f"{job:014x}"


class ResultFile(Struct):
    name: str
    media_type: str
    size: int
    sha256: str
    href: str
    facts: dict[str, Value] = {}
    origin: tuple[str, ...] = ()
    """The number of the input that it came from, then a step for each container."""
    document: str = ""
    """The document's own name, before `filename` and before the number that keeps equal names apart."""


class StageSummary(Struct):
    """All attempts at one stage so far. The job's history has each of them."""

    name: str
    state: Literal["queued", "running", "succeeded", "failed"]
    device: str = ""
    """The one that did the latest task."""
    attempts: int = 0
    """The most that any one task needed."""
    devices: list[str] = []
    done: int = 0
    tasks: int = 0
    waited: float = 0
    ran: float = 0
    """Seconds, summed over the tasks."""


class JobFinding(Struct):
    code: str
    message: str
    document: str
    page: int | None = None
    """The page of that document that it is about."""
    part: str | None = None
    """The member of an archive, or the attachment of a mail, that it is about."""


class FailedDocument(Struct):
    name: str
    origin: tuple[str, ...]
    code: str
    message: str


class JobError(Struct):
    code: str
    message: str
    remedy: str
    blame: Literal["input", "system"]
    documents: list[FailedDocument] = []


class Job(Struct):
    id: str
    cmd_id: str | None
    flow: str
    state: State
    waiting_for: str | None
    files: list[ResultFile]
    stages: list[StageSummary]
    findings: list[JobFinding]
    error: JobError | None
    project: str
    requester: str
    priority: int
    created: datetime
    ended: datetime | None
    expires: datetime | None
    file_count: int = 0
    finding_count: int = 0
    """In a list of jobs, `files` and `findings` hold only the first hundred of these."""
