"""The interface that every function implements, built in or plugged in.

A function is a declaration that is light to import. It names its operations' code as `module:name`, and only its
engines import that. An operation is a plain function of one of two shapes, and raises `Fault` to fail:

    def each(document: Document, params: MyParams, work: Work) -> Document | Iterable[Document]
    def whole(documents: Sequence[Document], params: MyParams, work: Work) -> Document | Iterable[Document]
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from msgspec import Meta, Struct

from .document import Blob, Value
from .flow import Effects, LanguagePackages, Merge
from .limits import Limits
from .template import TemplateView

Secret = Annotated[str, Meta(extra={"secret": True})]
"""A parameter that is kept out of logs, keys and the stored command, and erased when its job ends."""
TemplateName = Annotated[str, Meta(extra={"resource": "template"})]
"""A parameter that names a managed template. The job gets that template or, with no name, all of its project's."""

ObjectUse = Literal["identifies", "stores", "deletes"]
"""What an operation does with an object in a source: ask for its version, store its renditions, or delete them."""


class Params(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    """An operation's parameters. Subclass it with fields of str, int, float, bool or Literal, each with a default.

    A parameter named `language` is a capability: its task goes to a device that has each of `deu+eng`.
    """


class Work(Protocol):
    """What an engine lends to the operation that it runs."""

    @property
    def limits(self) -> Limits: ...

    @property
    def settings(self) -> Mapping[str, Any]:
        """The device's `settings` in the topology; for a trusted function also `sources` and `targets`."""
        ...

    @property
    def assets(self) -> Mapping[str, Blob]:
        """The files that the job was sent beside its documents, by name."""
        ...

    @property
    def templates(self) -> Mapping[str, Blob]:
        """The zips of the managed templates that the job is pinned to, by name."""
        ...

    @property
    def scratch(self) -> Path:
        """An empty folder that is removed after the task. The temporary folder lasts as long as the engine."""
        ...

    def path(self, file: Blob) -> Path:
        """Where to read a stored file, verified against its hash. Never write there."""
        ...

    def keep(self, content: bytes | Path) -> Blob:
        """Store a result. A file is moved into the store."""
        ...


@dataclass(frozen=True)
class Operation:
    name: str
    code: str
    """Where the engine finds it: `module:name`."""
    params: type[Params] = Params
    accepts: tuple[str, ...] = ()
    """Media types, as patterns such as `image/*`. Empty takes anything, inspected or not."""
    gives: Mapping[str, Value] = field(default_factory=dict[str, Value])
    """The facts that it reports, each with the value that a rule sees on a document that lacks it."""
    merges: Mapping[str, Merge] = field(default_factory=dict[str, Merge], kw_only=True)
    """How each fact's values on page ranges become the document's. Without a rule here, values that differ from the
    fact's default win, and of those the smallest number or the first text."""
    keeps: tuple[str, ...] = field(default=(), kw_only=True)
    """Other operations' facts that are still true of a file that it makes. Those of custom steps are always kept."""
    whole: bool = False
    """Takes its task's documents together, as merging does, so that a failed task is not retried in parts."""
    pure: bool = True
    """The same input gives the same result, so that the result may be cached."""
    effects: Effects | None = None
    """Its side effects. By default a pure operation has none, and any other has some."""
    object_use: ObjectUse | None = field(default=None, kw_only=True)
    """Set if it works on an object in a source and not on a file. The controller then adds no `fetch` to its flow."""
    needs_input: bool = field(default=True, kw_only=True)
    language_parameter: str = field(default="language", kw_only=True)


@dataclass(frozen=True)
class Survey:
    """What a function finds installed on this host."""

    version: str
    languages: frozenset[str] | None = None
    missing: str = ""
    """What to install, if the function cannot work here."""
    optional: bool = False
    """The default flows can do without the function, so that it is no error if it is missing."""


@dataclass(frozen=True)
class Function:
    name: str
    operations: tuple[Operation, ...]
    survey: Callable[[Mapping[str, Any]], Survey] = lambda settings: Survey("1")
    """Given the device's settings. Runs at every start, outside the engines: keep it to a look at the disk."""
    warm: str = ""
    """Code (`module:name`) that a new engine calls with the settings before its first task."""
    environment: Callable[[], Mapping[str, str]] = dict[str, str]
    """Variables for its engines, which inherit next to none."""
    memory: int = 4 << 30
    """Bytes at which an engine is killed, its children included. An idle one is replaced at half of this."""
    tasks_per_engine: int = 100_000
    bulk: bool = False
    """Its engines run at low OS priority, so that short jobs stay quick."""
    trusted: bool = False
    """Holds the credentials of sources and targets, and therefore must parse no document."""
    runs_user_code: bool = False
    language_packages: LanguagePackages | None = None
    templates: Callable[[], Iterable[TemplateView]] = tuple
