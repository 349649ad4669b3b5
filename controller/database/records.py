"""A job as the task database stores it. The JSON of these types is a stored format, so a new field needs a default."""

from typing import NamedTuple

from msgspec import Struct

from ...model.document import Blob, Document, Value, referenced_files
from ...model.failure import Failure
from ...model.job import JobError, JobFinding, ResultFile, StageSummary, State


class StoredCommand(Struct, omit_defaults=True):
    """A command that has been checked. In `params`, the value of each secret is replaced by its HMAC."""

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
    """Whether the job may run outside its project's execution windows."""
    fingerprint: str = ""
    """A hash of the command, which a later command with the same `CmdId` must match."""
    assets: Blob | None = None
    """The manifest of the job's assets."""
    asset_files: list[Blob] = []
    """The files that the manifest lists."""

    @property
    def files(self) -> set[Blob]:
        return referenced_files(self.documents) | ({self.assets, *self.asset_files} if self.assets else set[Blob]())


class OutcomeSummary(Struct):
    """What callers see of an outcome. Its lists may be truncated, and its links do not have the base URL yet."""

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
    """Jobs that wait in one queue. Each lane is loaded separately, so that a long one cannot hold up another."""

    flow: str
    project: str
    requester: str
    rank: int


class JobRecord(Struct):
    id: int
    """The time at which the job was admitted, in microseconds."""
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
    """When a paused job will resume by itself."""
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
