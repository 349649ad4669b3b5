"""The interface that every function implements, whether it is built in or a plug-in.

A *function* is one kind of work that a device can do, such as OCR. It has one or more *operations*, and each stage of a
flow runs one of them. An operation is a Python function that takes a document and returns one or more documents:

    from oakgall.model.document import Document
    from oakgall.model.function import Function, Operation, Params, Work

    def shout(document: Document, params: Params, work: Work) -> Document:
        text = work.path(document.file).read_bytes().upper()
        return document.derive(document.name, work.keep(text), media_type="text/plain")

    FUNCTION = Function("loud", (Operation("shout", f"{__name__}:shout"),))

To fail a document, raise `Fault` (see `failure.py`). Scheduling, retries, timeouts and caching are done for you.

Operations run in *engines*, which are separate processes that can be killed safely. The `Function` itself is imported
by every Oakgall process. So import heavy libraries inside the operation, or put the operation in another module.

To add a built-in function, save the code above as `devices/functions/loud.py`, and name it in the topology:

    devices: {loud: {function: loud}}
    flows: {shout: [{run: shout}]}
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
"""The type of a parameter that is kept out of logs, keys and the stored command, and is erased when its job ends."""
TemplateName = Annotated[str, Meta(extra={"resource": "template"})]
"""The type of a parameter that names a managed template. The job is given that template in `Work.templates`. If the
name is empty, it is given all the templates of its project."""

ObjectUse = Literal["identifies", "stores", "deletes"]
"""What an operation does with an object in a source: ask for its version, store its renditions, or delete them."""


class Params(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    """The base class for an operation's parameters.

    Declare it as `class MyParams(Params, frozen=True)`.

    Each field has a default and the type str, int, float, bool or Literal. Use `Annotated[int, Meta(ge=1,
    description="…")]` to add limits and help. Callers write the field `drop_blank` as `drop-blank`.
    """


class Work(Protocol):
    """What the engine provides to an operation: the file store, the job's assets and the device's settings."""

    @property
    def limits(self) -> Limits: ...

    @property
    def settings(self) -> Mapping[str, Any]:
        """The device's `settings` from the topology. A `trusted` function also gets `sources` and `targets`."""
        ...

    @property
    def assets(self) -> Mapping[str, Blob]:
        """The files that were sent with the job for its documents to refer to, by name."""
        ...

    @property
    def templates(self) -> Mapping[str, Blob]:
        """The zip files of the managed templates that the job uses, by name."""
        ...

    @property
    def scratch(self) -> Path:
        """An empty folder that is removed after each call. Files in `tempfile`'s folder last as long as the engine."""
        ...

    def path(self, file: Blob) -> Path:
        """Returns the path of a stored file, after checking the file against its hash. Never write to that path."""
        ...

    def keep(self, content: bytes | Path) -> Blob:
        """Puts a result in the store. If `content` is a path, the file is moved there."""
        ...


@dataclass(frozen=True)
class Operation:
    """One thing that a function can do. Only `name` and `code` are required."""

    name: str
    """The name that a stage gives under `run`."""
    code: str
    """The Python function that does the work, as `module:name`. Only engines import it."""
    params: type[Params] = Params
    accepts: tuple[str, ...] = ()
    """The media types that it takes, as patterns such as `image/*`. If this is empty, it takes any file. A document has
    a type only once a stage such as `inspect` or `convert` has run."""
    gives: Mapping[str, Value] = field(default_factory=dict[str, Value])
    """The facts that it reports. Each has a default, which a rule sees for a document that lacks the fact."""
    merges: Mapping[str, Merge] = field(default_factory=dict[str, Merge], kw_only=True)
    """How a fact's values are combined when page ranges are joined into a document again. Without an entry here, values
    that differ from the default win, and among those the smallest number or the first text."""
    keeps: tuple[str, ...] = field(default=(), kw_only=True)
    """The facts of other operations that still hold for the files it makes. Custom steps' facts are always kept."""
    whole: bool = False
    """If true, `code` is called once with the list of all the task's documents, for example to merge them. A failed
    task is then retried as a whole."""
    pure: bool = True
    """Whether the same input always gives the same result, so that the result may be cached."""
    effects: Effects | None = None
    """What it changes outside Oakgall. The default is `none` for a pure operation and `some` for any other."""
    object_use: ObjectUse | None = field(default=None, kw_only=True)
    """Set if it works on an object in a source and not on a file. The controller then adds no `fetch` to its flow."""
    needs_input: bool = field(default=True, kw_only=True)
    """If false, a flow that runs this operation accepts a command without any files."""
    language_parameter: str = field(default="language", kw_only=True)
    """The parameter that names the languages a task needs, as in `deu+eng`. The task goes to a device whose `Survey`
    lists them all. This has no effect if the operation has no such parameter."""


@dataclass(frozen=True)
class Survey:
    """What a function found installed on this host."""

    version: str
    """The version of its code and libraries. Results that another version cached are not used. If this is empty, a
    checksum of the operations' modules is used."""
    languages: frozenset[str] | None = None
    """The installed languages. With None, the device takes tasks in any language."""
    missing: str = ""
    """If the function cannot work on this host, a sentence that says what to install."""
    optional: bool = False
    """If true, the default flows work without this function, so `oakgall doctor` does not fail if it is missing."""


@dataclass(frozen=True)
class Function:
    """The declaration of a function. Only `name` and `operations` are required."""

    name: str
    """The name that a device gives under `function`."""
    operations: tuple[Operation, ...]
    survey: Callable[[Mapping[str, Any]], Survey] = lambda settings: Survey("")
    """Is called with the device's settings each time the host starts. It runs outside the engines, so it must be quick
    and should only look at the disk."""
    warm: str = ""
    """Code (`module:name`) that a new engine calls with the settings before its first task, to load libraries."""
    environment: Callable[[], Mapping[str, str]] = dict[str, str]
    """Returns environment variables for its engines, which inherit only a few, such as `PATH`."""
    memory: int = 4 << 30
    """An engine is killed when it and its children use this many bytes. An idle one is replaced at half of this."""
    tasks_per_engine: int = 100_000
    """An engine is replaced after this many tasks."""
    bulk: bool = False
    """If true, its engines run at a low OS priority, so that short jobs stay quick."""
    trusted: bool = False
    """If true, its engines get the credentials of sources and targets. It must then never parse a document."""
    runs_user_code: bool = False
    """If true, a device that is given `slots` has no spare slots by default. The same holds for every plug-in."""
    language_packages: LanguagePackages | None = None
    """How to install a language that `Survey.languages` lacks."""
    templates: Callable[[], Iterable[TemplateView]] = tuple
    """Returns the templates that come with the function, which every project can use."""
