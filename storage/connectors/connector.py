"""What every kind of source and target does, and the ways in which one fails."""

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
"""What an object is looked up by: its `key`, `version` and `sha256`."""


@dataclass(frozen=True)
class SourceObject:
    """An object, as its source tells it."""

    version: str = ""
    """Changes whenever the bytes do. Empty where only the bytes can tell."""
    name: str = ""
    wanted: str = ""
    """The renditions that the source asks for, as it spells them."""
    has_file: bool = True
    size: int = 0
    """As far as it is known before reading."""
    content: Iterable[bytes] = ()


class SourceConnector(Protocol):
    def describe(self, lookup: Lookup) -> SourceObject | None:
        """The object without its content. None if the source cannot tell it so."""

    def open(self, lookup: Lookup) -> AbstractContextManager[SourceObject]: ...


class TargetConnector(Protocol):
    """Is used by many threads at once."""

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        """Make a file appear whole, or not at all. False if the name is taken."""
        ...

    def holds(self, name: str, file: Blob) -> bool: ...

    def sync(self, names: Iterable[str]) -> None:
        """Make the names of files that were put, now or by an earlier attempt, survive a loss of power."""


class ObjectMissing(Exception):
    """The source answers, and has no such object. A message, if there is one, is a sentence for the caller."""


class Unavailable(Exception):
    """The place cannot answer now, and may later."""


class Refused(Exception):
    """The place answers that our credentials or our question are wrong."""


def fault_of(error: Unavailable | Refused, kind: str, name: str) -> Fault:
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    if isinstance(error, Unavailable):
        return Fault(f"{kind}-down", f"The {kind} '{name}' is down: {reason}.", "Retry once it is back.", "passing")
    remedy = "Correct its declaration in the topology, or its rights."
    return Fault(f"{kind}-refused", f"The {kind} '{name}' refuses: {reason}.", remedy, "system")


@contextmanager
def errors_as_faults(kind: str, name: str) -> Generator[None]:
    """Raise what goes wrong in the block as the fault of a named source or target."""
    try:
        yield
    except (Unavailable, Refused) as error:
        raise fault_of(error, kind, name) from None


def bad_key(key: str, why: str) -> Fault:
    return Fault("bad-key", f"The key {key!r} {why}.", "Name an object inside the source.")


def check_key(key: str) -> None:
    if not 1 <= len(key) <= 1024 or CONTROL_CHARACTERS.search(key):
        raise bad_key(key[:100], "is not 1 to 1,024 characters on one line")
    if not is_utf8(key):
        raise bad_key(key[:100].encode(errors="surrogateescape").decode(errors="replace"), "is not UTF-8")


def is_utf8(text: str) -> bool:
    """False for text from a database in which stray bytes have become surrogates."""
    return not re.search("[\udc80-\udcff]", text)


def as_path(key: str) -> str:
    """A key that is safe as part of a path, whichever slash the other side honours."""
    if key.startswith(("/", "\\")) or {".", ".."} & set(key.replace("\\", "/").split("/")):
        raise bad_key(key, "would leave its source")
    return key


def path_for(pattern: str, lookup: Lookup) -> str:
    return as_path(PLACEHOLDER.sub(lambda match: as_path(lookup[match[1]]), pattern.lstrip("/")))
