"""The interfaces that every source and target implements, and the errors that they raise."""

import re
from collections.abc import Generator, Iterable, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ...model.document import Blob
from ...model.failure import Fault
from ...model.sources import PLACEHOLDER

CHUNK = 1 << 20
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")

Lookup = Mapping[str, str]
"""The values by which an object is looked up: its `key`, `version` and `sha256`."""


@dataclass(frozen=True)
class SourceObject:
    """What a source reports about an object."""

    version: str = ""
    """Changes whenever the content does. It is empty if the source has no versions."""
    name: str = ""
    wanted: str = ""
    """The names of the renditions that the source asks for, separated by commas."""
    has_file: bool = True
    size: int = 0
    """The size in bytes, if it is known before reading."""
    content: Iterable[bytes] = ()


class SourceConnector(Protocol):
    """Both methods raise `ObjectMissing` for an unknown key. devices/functions/transfer/fetch.py calls them."""

    def describe(self, lookup: Lookup) -> SourceObject | None:
        """Returns the object without its content, or None if this source can only be asked with `open`."""

    def open(self, lookup: Lookup) -> AbstractContextManager[SourceObject]:
        """Yields the object with its `content`, which can be read until the block ends."""
        ...


class TargetConnector(Protocol):
    """Many threads use one connector at once."""

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        """Writes a file atomically. Returns False if the name is taken."""
        ...

    def has_identical(self, name: str, file: Blob) -> bool: ...

    def sync(self, names: Iterable[str]) -> None:
        """Makes the names of files durable, including those that an earlier attempt wrote."""


class ObjectMissing(Exception):
    """The source has no such object. The message, if there is one, is a sentence for the caller."""


class Unavailable(Exception):
    """The other system cannot answer now, but may later."""


class Refused(Exception):
    """The other system rejects our credentials or our request."""


@contextmanager
def errors_as_faults(kind: str, name: str) -> Generator[None]:
    """Turns a connector's errors into faults that name the source or target."""
    try:
        yield
    except (Unavailable, Refused) as error:
        what, reason = f"The {kind} '{name}'", str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(error, Unavailable):
            raise Fault(f"{kind}-down", f"{what} is down: {reason}.", "Retry once it is back.", "passing") from None
        remedy = "Correct its declaration in the topology, or its permissions."
        raise Fault(f"{kind}-refused", f"{what} refuses: {reason}.", remedy, "system") from None


def bad_key(key: str, why: str) -> Fault:
    return Fault("bad-key", f"The key {key!r} {why}.", "Name an object inside the source.")


def check_key(key: str) -> None:
    if not 1 <= len(key) <= 1024 or CONTROL_CHARACTERS.search(key):
        raise bad_key(key[:100], "is not 1 to 1,024 characters on one line")
    if not is_utf8(key):
        raise bad_key(key[:100].encode(errors="surrogateescape").decode(errors="replace"), "is not UTF-8")


def is_utf8(text: str) -> bool:
    """Returns False for text from a database in which invalid bytes have become surrogates."""
    return not re.search("[\udc80-\udcff]", text)


def as_path(key: str) -> str:
    """Returns the key, or raises if it could lead out of a folder. Both kinds of slash count as separators."""
    if key.startswith(("/", "\\")) or {".", ".."} & set(key.replace("\\", "/").split("/")):
        raise bad_key(key, "would leave its source")
    return key


def path_for(pattern: str, lookup: Lookup) -> str:
    return as_path(PLACEHOLDER.sub(lambda match: as_path(lookup[match[1]]), pattern.lstrip("/")))
