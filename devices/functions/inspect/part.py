"""What the reader of a container hands to `unpack`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ....model.document import Document, Finding
from ....model.function import Work
from . import InspectParams


@dataclass(frozen=True)
class Part:
    name: str
    content: bytes | Iterator[bytes]
    """A stream raises `Fault` if this part alone cannot be read."""
    size: int = 0
    """What the container says that a stream will come to, so that too much is refused unread."""
    own_type: str = ""
    """Set for the container's own pages, such as a mail's message, which add no step to the origin."""
    assets: Mapping[str, bytes] = field(default_factory=dict[str, bytes])


Reader = Callable[[Document, InspectParams, Work], Iterable[Part | Finding]]
