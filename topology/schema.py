"""The keys of a topology file and their types. docs/topology.md describes them for users."""

# ruff: noqa: RUF012 - A struct copies its empty defaults.

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from ..model.document import Value
from ..model.flow import Merge, Per, Timeout
from ..model.limits import Limits
from ..model.sources import Seconds, Source, Target
from .http import HttpSection
from .intake import IntakeSection
from .quantities import Bytes
from .reader import YamlNode
from .sections import Section

Count = Annotated[int, Meta(ge=1)]


class StageSection(Section, frozen=True):
    run: str = ""
    call: str = ""
    """An administrator's Python function to call in place of `run`. Like `before` and `after`, it is `module:name`."""
    before: str = ""
    after: str = ""
    gives: dict[str, Value] = {}
    """The facts that those functions report, with their defaults."""
    merge: dict[str, Merge] = {}
    """How the values that those facts have on page ranges are combined."""
    name: str = ""
    when: str = ""
    per: Per | None = None
    with_: dict[str, YamlNode] = field(default_factory=dict[str, YamlNode], name="with")
    timeout: tuple[Timeout, ...] = ()
    attempts: Count = 3
    fallback: str = ""
    fallback_on: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    on_failure: Literal["fail", "keep"] = "fail"

    def __post_init__(self) -> None:
        if bool(self.run) == bool(self.call):
            raise ValueError("there must be either 'run' or 'call'")
        if self.call and self.after:
            raise ValueError("'call' cannot have 'after', so give that function a stage of its own")
        if self.fallback_on and not self.fallback:
            raise ValueError("'fallback-on' needs a 'fallback'")

    @property
    def operation(self) -> str:
        return self.run or "call"


class ParamSection(Section, frozen=True):
    default: YamlNode | None = None
    choices: tuple[Value, ...] = ()
    help: str = ""


class FlowSection(Section, frozen=True):
    stages: list[YamlNode]
    params: dict[str, YamlNode] = {}
    help: str = ""
    refresh: bool = False
    """Every job of this flow runs as if it had been sent with `cache=refresh`."""
    internal: bool = False
    """The flow is not offered, and exists only for other flows to include."""


class DeviceSection(Section, frozen=True):
    function: str = ""
    slots: Count | None = None
    spare_slots: Annotated[int, Meta(ge=0)] | None = None
    memory: Count | None = None
    """An engine is killed when it uses this many MiB."""
    settings: dict[str, Any] = {}
    host: str = ""
    labels: tuple[str, ...] = ()
    devices: dict[str, YamlNode] = {}
    flows: dict[str, YamlNode] = {}


class HostSection(Section, frozen=True):
    address: str = ""
    """The HOST:PORT at which children on other hosts reach this host."""
    listen: str = ""
    """The HOST:PORT to bind, if it differs from the address."""


class CallbackSection(Section, frozen=True):
    url: str
    secret: str
    format: Literal["json", "xml"] = "json"
    projects: tuple[str, ...] = ("default",)
    proxy: str = ""
    """Without a proxy here the connection is direct, whatever the environment variables say."""


class RenditionsSection(Section, frozen=True):
    cache: bool = True
    """Whether stage results are cached and identical running work is merged. Renditions are always cached."""
    size: Bytes = Bytes(10 << 30)
    """The space that stage results and renditions may use together. Recognised text does not count."""
    text_sources: dict[str, tuple[str, ...]] = {}
    """For each source, the sources that are asked in order for an object's text before OCR is run."""


class TopologySection(Section, frozen=True):
    devices: dict[str, YamlNode] = {}
    flows: dict[str, YamlNode] = {}
    hosts: dict[str, HostSection] = {}
    certificates: str = "certificates"
    sources: dict[str, Source] = {}
    targets: dict[str, Target] = {}
    callbacks: dict[str, CallbackSection] = {}
    http: HttpSection = HttpSection()
    intake: list[IntakeSection] = []
    renditions: RenditionsSection = RenditionsSection()
    limits: Limits = Limits()
    retention: Seconds = Seconds(7 * 86_400)
    """How long a job is kept after it has ended."""
    drain: Seconds = Seconds(30)
    """How long running tasks may continue after SIGTERM."""
    silence: Seconds = Seconds(10)
    """How long another host may be silent before its tasks are sent elsewhere."""
