"""The section `intake`: the jobs folders and queue tables that the controller takes commands from."""

# ruff: noqa: RUF012 - A struct copies its empty defaults.

from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta

from ..model.sources import DatabaseUrl, Seconds
from .typed import Section

Action = Literal["rendition", "reset", "delete"]
Rendition = Literal["pdf", "pagecount", "thumbnail", "text"]


class _Intake(Section, frozen=True, kw_only=True, tag_field="type"):
    name: str = ""
    project: str = "default"
    params: dict[str, str] = {}
    poll: Seconds = Seconds(1)

    def __post_init__(self) -> None:
        if self.poll <= 0:
            raise ValueError("'poll' must be more than nothing")


class FolderSection(_Intake, frozen=True, kw_only=True, tag="folder"):
    path: Path
    flow: str = ""
    """For plain documents. Without one, the folder takes only commands."""
    marker: str = "ready"
    settle: Seconds = Seconds(2)
    """How long a file must have been left alone."""
    results: Path | None = None
    errors: Path | None = None
    originals: Path | None = None
    """Where the inputs of jobs that succeeded are kept. Without it they are removed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.params and not self.flow:
            raise ValueError("'params' are those of a 'flow'")
        if not self.marker or "/" in self.marker:
            raise ValueError("'marker' must be the name of a file")
        if any(each and each.is_relative_to(self.path) for each in (self.results, self.errors, self.originals)):
            raise ValueError("what it writes would be taken again, from inside its own 'path'")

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
    """What tells newer from older, if the id does not."""
    value: str = ""
    """Takes the page count in follow-up rows."""


class Actions(Section, frozen=True):
    """How the table spells each."""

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
    """By default, the name of the rendition."""
    values: dict[str, str] = {}
    """For further columns."""


class StatusColumns(Section, frozen=True):
    key: str = "key"
    state: str = "state"
    reason: str = ""
    pages: str = ""


class States(Section, frozen=True):
    """How the status table spells each."""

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
    """The name that claims rows. By default, one that the cluster makes up once."""
    unclaimed: str | None = None
    """What the owner of a free row is, if not NULL."""
    rows_per_slot: Annotated[int, Meta(ge=1, le=100)] = 3
    columns: Columns = Columns()
    actions: Actions = Actions()
    follow_ups: tuple[FollowUp, ...] = ()
    status: StatusSection | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.queues:
            raise ValueError("'queues' must name at least one, as in {main: {priority: 0}}")
        for each in self.follow_ups:
            if each.queue in self.queues and (each.action or each.of).lower() in self.actions.by_spelling():
                raise ValueError(f"the follow-up of '{each.of}' would be taken again, without end")

    @property
    def requester(self) -> str:
        return f"queue:{self.name or self.table}"

    @property
    def flows(self) -> tuple[str, ...]:
        return get_args(Action)


IntakeSection = FolderSection | QueueSection
