"""A job as the API shows it, in JSON or as `<Result>`."""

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
    """The number of the input that it came from, then one step for each container."""
    document: str = ""
    """The document's own name, before `filename` is applied and before equal names are numbered."""


class StageSummary(Struct):
    """A summary of all attempts at one stage so far. The job's history lists each attempt."""

    name: str
    state: Literal["queued", "running", "succeeded", "failed"]
    device: str = ""
    """The device that ran the latest task."""
    attempts: int = 0
    """The highest number of attempts that any one task needed."""
    devices: list[str] = []
    done: int = 0
    tasks: int = 0
    waited: float = 0
    ran: float = 0
    """This and `waited` are seconds, summed over the tasks."""


class JobFinding(Struct):
    code: str
    message: str
    document: str
    page: int | None = None
    """The page of the document that the finding is about."""
    part: str | None = None
    """The archive member or mail attachment that the finding is about."""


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
    """The full counts. In a list of jobs, `files` and `findings` hold only the first hundred entries."""
