"""One of the files in a container, such as a member of an archive or an attachment of a mail."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...model.failure import Fault


@dataclass(frozen=True)
class ContainerPart:
    name: str
    content: bytes | Iterator[bytes]
    """An iterator raises `Fault` if only this part cannot be read."""
    size: int = 0
    """The size that the container declares, by which a part that is too large is refused before it is read."""
    own_type: str = ""
    """The media type, if this part is the container's own pages, such as the message of a mail."""
    assets: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    charset: str = ""
    """The encoding that a mail states for an attached text."""
    fault: Fault | None = None
    """The reason why the part cannot be converted, if its container already shows that."""
