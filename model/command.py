"""A request for work, in the form in which every door hands it to the controller."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from .document import NO_FILE, Blob
from .function import Params


class JobParams(Params, frozen=True):
    """The parameters that every flow takes."""

    mode: Annotated[Literal["sync", "async"], Meta(description="`sync` answers when the job ends.")] = "sync"
    wait: Annotated[float, Meta(ge=0, le=1e9, description="Seconds after which a sync call answers 202.")] = 1e9
    if_busy: Annotated[Literal["queue", "reject"], Meta(description="`reject` gives 503 if no slot is free.")] = "queue"
    priority: Annotated[int, Meta(ge=-1000, le=1000, description="Higher goes first in its project.")] = 0
    project: Annotated[str, Meta(description="The project that the job belongs to.")] = "default"
    callback: Annotated[str, Meta(description="A declared callback to notify when the job ends.")] = ""
    cache: Annotated[Literal["use", "refresh"], Meta(description="`refresh` ignores cached results.")] = "use"
    source: Annotated[str, Meta(description="A declared source to take the input from, with `key`.")] = ""
    key: Annotated[str, Meta(description="The input's key in its source.")] = ""
    deliver: Annotated[str, Meta(description="A declared target to put the results in.")] = ""
    filename: Annotated[
        str, Meta(max_length=500, description="A pattern for the results' names, of {name} {ext} {n} {id} {cmd_id}.")
    ] = ""


JOB_PARAMETERS = frozenset(JobParams.__struct_encode_fields__)


@dataclass(slots=True)
class Input:
    """A file that was sent with the command, or the key of a file in a source."""

    name: str
    file: Blob = NO_FILE
    source: str = ""
    key: str = ""
    asset: bool = False
    """If true, this is not a document, but a file that the documents refer to by name."""


@dataclass(slots=True)
class Command:
    flow: str
    cmd_id: str | None = None
    params: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """The names and values as the caller typed them."""
    inputs: list[Input] = field(default_factory=list[Input])
    exempt: bool = False
    """If true, execution windows do not apply. Callers cannot set this. It is for previews that a person waits for."""
