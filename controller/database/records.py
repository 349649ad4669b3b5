"""A job as the task database keeps it. The JSON of these types is a stored format: fields need defaults to be added."""

from typing import NamedTuple

from msgspec import Struct

from ...model.document import Blob, Document, Value, referenced_files
from ...model.failure import Failure
from ...model.job import JobError, JobFinding, ResultFile, StageSummary, State


class StoredCommand(Struct, omit_defaults=True):
    """A command after its checks. An HMAC stands for each secret."""

    definition: str
    """The id of the flow definition that the job is pinned to."""
    params: dict[str, Value] = {}
    masks: list[str] = []
    """The names of the parameters that are secret."""
    documents: list[Document] = []
    priority: int = 0
    callback: str = ""
    filename: str = ""
    refresh: bool = False
    exempt: bool = False
    fingerprint: str = ""
    """What a repeat of the `CmdId` must match."""
    assets: Blob | None = None
    """The manifest of the job's assets."""
    asset_files: list[Blob] = []
    """The files that the manifest lists."""

    @property
    def files(self) -> set[Blob]:
        return referenced_files(self.documents) | ({self.assets, *self.asset_files} if self.assets else set[Blob]())


class OutcomeSummary(Struct):
    """What callers are told of an outcome. Its lists may be cut short, and its links lack their base."""

    files: list[ResultFile]
    findings: list[JobFinding]
    error: JobError | None
    file_count: int
    finding_count: int


class JobOutcome(Struct, omit_defaults=True):
    documents: list[Document] = []
    failure: Failure | None = None
    summary: OutcomeSummary | None = None
    """Only a large outcome has one. Its documents are stored in pages, which a list of jobs does not read."""


class Lane(NamedTuple):
    """The backlog is paged in for each lane by itself, so that no lane can hide another."""

    flow: str
    project: str
    requester: str
    rank: int


class JobRecord(Struct):
    id: int
    """The microsecond of its acceptance."""
    project: str
    requester: str
    flow: str
    rank: int
    cmd_id: str | None
    state: State
    command: StoredCommand
    stages: list[StageSummary] = []
    outcome: JobOutcome | None = None
    waiting_for: str | None = None
    resumes: float | None = None
    """When a paused job goes on by itself."""
    windows: int | None = None
    """The version of its project's execution windows that it began under."""
    ended: float | None = None
    expires: float | None = None

    @property
    def lane(self) -> Lane:
        return Lane(self.flow, self.project, self.requester, self.rank)

    @property
    def runnable(self) -> bool:
        return self.state in ("queued", "running")
