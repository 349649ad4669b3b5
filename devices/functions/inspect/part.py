"""What the reader of a container hands to `unpack`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ....model.document import Document, Finding
from ....model.failure import Fault, listed
from ....model.function import Work
from ....model.naming import is_clutter
from . import InspectParams


@dataclass(frozen=True)
class ContainerPart:
    name: str
    content: bytes | Iterator[bytes]
    """A stream raises `Fault` if this part alone cannot be read."""
    size: int = 0
    """What the container says that a stream will come to, so that too much is refused unread."""
    own_type: str = ""
    """Set for the container's own pages, such as a mail's message, which add no step to the origin."""
    assets: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    charset: str = ""
    """The encoding that a mail states for an attached text."""
    fault: Fault | None = None
    """Why it cannot be converted, if its container already shows that."""


Reader = Callable[[Document, InspectParams, Work], Iterable[ContainerPart | Finding]]


def is_system_file(name: str) -> bool:
    *folders, file = name.split("/")
    return "__MACOSX" in folders or is_clutter(file)


def skipped(container: Document, names: list[str]) -> Iterator[Finding]:
    if names:
        yield Finding("part-skipped", f"Links and system files in '{container.name}' have no pages: {listed(names)}.")
