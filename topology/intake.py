"""The section `intake`: the jobs folders and queue tables that the controller takes commands from."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from msgspec import Meta, Struct

from ..model.command import JOB_PARAMETERS
from ..model.failure import Fault, suggest
from ..model.sources import DatabaseUrl, Seconds, Source
from .reader import Located

if TYPE_CHECKING:
    from .flows import Signature

Action = Literal["rendition", "reset", "delete"]
Rendition = Literal["pdf", "pagecount", "thumbnail", "text"]

_SECOND = Seconds(1)
_TWO_SECONDS = Seconds(2)


class _Mapped(Struct, frozen=True, kw_only=True, rename="kebab"):
    pass


class _Intake(_Mapped, frozen=True, kw_only=True, tag_field="type"):
    name: str = ""
    project: str = "default"
    params: dict[str, str] = {}
    poll: Seconds = _SECOND

    def __post_init__(self) -> None:
        if self.poll <= 0:
            raise ValueError("'poll' must be more than nothing")


class FolderSection(_Intake, frozen=True, kw_only=True, tag="folder"):
    path: Path
    flow: str = ""
    """For plain documents. Without one, the folder takes only commands."""
    marker: str = "ready"
    settle: Seconds = _TWO_SECONDS
    """How long a file must have been left alone."""
    results: Path | None = None
    errors: Path | None = None
    originals: Path | None = None
    """Where the inputs of jobs that succeeded are kept. Without it they are removed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.params and not self.flow:
            raise ValueError("'params' are those of a 'flow'")
        if any(each and each.is_relative_to(self.path) for each in (self.results, self.errors, self.originals)):
            raise ValueError("what it writes would be taken again, from inside its own 'path'")

    @property
    def requester(self) -> str:
        return f"folder:{self.name or self.path.name}"

    @property
    def flows(self) -> tuple[str, ...]:
        return (self.flow,) if self.flow else ()


class Columns(_Mapped, frozen=True):
    id: str = "id"
    key: str = "key"
    action: str = "action"
    queue: str = "queue"
    owner: str = "owner"
    order: str = ""
    """What tells newer from older, if the id does not."""
    value: str = ""
    """Takes the page count in follow-up rows."""


class Actions(_Mapped, frozen=True):
    """How the table spells each."""

    rendition: tuple[str, ...] = ("rendition",)
    reset: tuple[str, ...] = ("reset",)
    delete: tuple[str, ...] = ("delete",)

    def by_spelling(self) -> dict[str, Action]:
        return {spelling.lower(): action for action in get_args(Action) for spelling in getattr(self, action)}


class Queue(_Mapped, frozen=True):
    priority: Annotated[int, Meta(ge=-1000, le=1000)] = 0
    order: Literal["newest", "oldest"] = "newest"


class FollowUp(_Mapped, frozen=True):
    of: Rendition
    queue: str
    action: str = ""
    """By default, the name of the rendition."""
    values: dict[str, str] = {}
    """For further columns."""


class StatusColumns(_Mapped, frozen=True):
    key: str = "key"
    state: str = "state"
    reason: str = ""
    pages: str = ""


class States(_Mapped, frozen=True):
    """How the status table spells each."""

    pending: str = "pending"
    in_ocr: str = "in-ocr"
    done: str = "done"
    failed: str = "failed"
    none: str = "none"

    def spelling_of(self, state: str) -> str:
        return getattr(self, state.replace("-", "_"))


class StatusSection(_Mapped, frozen=True):
    table: str
    columns: StatusColumns = StatusColumns()
    states: States = States()


class QueueSection(_Intake, frozen=True, kw_only=True, tag="queue"):
    url: DatabaseUrl
    table: str
    source: str
    queues: dict[str, Queue]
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


def check_intake(
    sections: Sequence[IntakeSection], sources: Mapping[str, Source], flows: Mapping[str, "Signature"], where: Located
) -> None:
    """What a section cannot check by itself."""
    for number, section in enumerate(sections):
        node = where.at(number)
        if any(section.requester == earlier.requester for earlier in sections[:number]):
            node.refuse(f"Two intakes would both be '{section.requester}'.", "Give one of them a 'name'.")
        if isinstance(section, QueueSection):
            granted = [name for name, source in sources.items() if section.project in source.projects]
            if section.source not in granted:
                problem = f"The project '{section.project}' has no source '{section.source}'."
                node.at("source").refuse(problem, suggest(section.source, granted))
        for flow in section.flows:
            if flow not in flows:
                node.at("flow").refuse(f"There is no flow '{flow}'.", suggest(flow, flows))
        _check_params(section, flows, node)


def _check_params(section: IntakeSection, flows: Mapping[str, "Signature"], node: Located) -> None:
    """Or every input would be refused, one by one."""
    known = {name for flow in section.flows for name in flows[flow].parameters}
    known |= JOB_PARAMETERS if isinstance(section, FolderSection) else set()
    for name in section.params.keys() - known:
        node.at("params", name).refuse(f"Its jobs have no parameter '{name}'.", suggest(name, known))
    for flow, (name, text) in product(section.flows, section.params.items()):
        try:
            if parameter := flows[flow].parameters.get(name):
                parameter.read(name, text)
        except Fault as fault:
            node.at("params", name).refuse(fault.failure.message, fault.failure.remedy)
