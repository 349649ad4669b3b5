"""The topology's `intake` section: the jobs folders and queue tables that the controller takes commands from."""

# ruff: noqa: RUF012 - A struct copies its empty defaults.

from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta

from ..model.sources import DatabaseUrl, Seconds
from .sections import Section

Action = Literal["rendition", "reset", "delete"]
Rendition = Literal["pdf", "pagecount", "thumbnail", "text"]


class _Intake(Section, frozen=True, kw_only=True, tag_field="type"):
    name: str = ""
    project: str = "default"
    params: dict[str, str] = {}
    poll: Seconds = Seconds(1)

    def __post_init__(self) -> None:
        if self.poll <= 0:
            raise ValueError("'poll' must be more than zero")


class FolderSection(_Intake, frozen=True, kw_only=True, tag="folder"):
    path: Path
    flow: str = ""
    """The flow that plain documents are sent to. Without one, the folder takes only commands."""
    marker: str = "ready"
    settle: Seconds = Seconds(2)
    """How long a file must be unchanged before it is taken."""
    results: Path | None = None
    errors: Path | None = None
    originals: Path | None = None
    """The folder that keeps the inputs of successful jobs. Without one, they are removed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.params and not self.flow:
            raise ValueError("'params' needs a 'flow' to pass them to")
        if not self.marker or "/" in self.marker:
            raise ValueError("'marker' must be the name of a file")
        if any(each and each.is_relative_to(self.path) for each in (self.results, self.errors, self.originals)):
            raise ValueError("'results', 'errors' and 'originals' must be outside 'path', or they would become inputs")

    @property
    def requester(self) -> str:
        return f"folder:{self.name or self.path.name}"

    @property
    def flows(self) -> tuple[str, ...]:
        return (self.flow,) if self.flow else ()


class Columns(Section, frozen=True):
    id: str = "id"
    key: str = "key"
    action: str = "action"
    queue: str = "queue"
    owner: str = "owner"
    order: str = ""
    """The column that orders the rows by age, if the id does not."""
    value: str = ""
    """The column that receives the page count in follow-up rows."""


class Actions(Section, frozen=True):
    """The values that stand for each action in the table."""

    rendition: tuple[str, ...] = ("rendition",)
    reset: tuple[str, ...] = ("reset",)
    delete: tuple[str, ...] = ("delete",)

    def by_spelling(self) -> dict[str, Action]:
        return {spelling.strip().lower(): action for action in get_args(Action) for spelling in getattr(self, action)}


class QueueSettings(Section, frozen=True):
    priority: Annotated[int, Meta(ge=-1000, le=1000)] = 0
    order: Literal["newest", "oldest"] = "newest"


class FollowUp(Section, frozen=True):
    of: Rendition
    queue: str
    action: str = ""
    """The default is the name of the rendition."""
    values: dict[str, str] = {}
    """Values for other columns of the new row."""


class StatusColumns(Section, frozen=True):
    key: str = "key"
    state: str = "state"
    reason: str = ""
    pages: str = ""


class States(Section, frozen=True):
    """The values that stand for each state in the status table."""

    pending: str = "pending"
    in_ocr: str = "in-ocr"
    done: str = "done"
    failed: str = "failed"
    none: str = "none"

    def spelling_of(self, state: str) -> str:
        return getattr(self, state.replace("-", "_"))


class StatusSection(Section, frozen=True):
    table: str
    columns: StatusColumns = StatusColumns()
    states: States = States()


class QueueSection(_Intake, frozen=True, kw_only=True, tag="queue"):
    url: DatabaseUrl
    table: str
    source: str
    queues: dict[str, QueueSettings]
    service: str = ""
    """The name under which rows are claimed. By default the cluster generates one and keeps it."""
    unclaimed: str | None = None
    """The owner of a row that is not claimed, if that is not NULL."""
    rows_per_slot: Annotated[int, Meta(ge=1, le=100)] = 3
    columns: Columns = Columns()
    actions: Actions = Actions()
    follow_ups: tuple[FollowUp, ...] = ()
    status: StatusSection | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.queues:
            raise ValueError("'queues' must name at least one queue, as in {main: {priority: 0}}")
        for each in self.follow_ups:
            if each.queue in self.queues and (each.action or each.of).lower() in self.actions.by_spelling():
                raise ValueError(f"the follow-up of '{each.of}' would be taken as a request, so give it another queue")

    @property
    def requester(self) -> str:
        return f"queue:{self.name or self.table}"

    @property
    def flows(self) -> tuple[str, ...]:
        return get_args(Action)


IntakeSection = FolderSection | QueueSection
