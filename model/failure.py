"""What went wrong, sorted by whose fault it is, because that decides what happens next."""

import errno
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Literal, Self, TypeGuard

from msgspec import Struct

Blame = Literal[
    "input",  # The same input would fail again: never retried, and the caller's to mend.
    "passing",  # A crash, a source that is down, a full disk: retried with back-off.
    "system",  # Will not pass by itself, and is the operator's to mend.
]

_LONGEST_MESSAGE = 4000
_LONGEST_TYPO = 100
_MOST_COMPARED = 1000
_MOST_LISTED = 100
_FOLDERS = re.compile(r"(?:file://|(?<![\w/:.<-]))/(?:[^\s/'\"]+/)+")
_STORED_FILE = re.compile(r"(?<![\w/])(?:/[^/'\":\n]{0,254}[^\s/'\":]){1,30}/[0-9a-f]{64}\b")


class Failure(Struct, frozen=True):
    code: str
    message: str
    remedy: str = ""
    blame: Blame = "input"


class Fault(Exception):
    """Raised to report a `Failure`."""

    def __init__(self, code: str, message: str, remedy: str = "", blame: Blame = "input") -> None:
        # A message may quote what a caller sent, which can have any length.
        message, remedy = abridged(message, _LONGEST_MESSAGE), abridged(remedy, _LONGEST_MESSAGE)
        super().__init__(f"{message} {remedy}".strip())
        self.failure = Failure(code, message, remedy, blame)

    @classmethod
    def from_failure(cls, failure: Failure) -> Self:
        return cls(failure.code, failure.message, failure.remedy, failure.blame)


STOPPING = Failure("stopping", "The controller is stopping.", "Try again shortly.", "passing")
INTERNAL_ERROR = Failure("internal-error", "Oakgall met an unexpected error.", "Its log has the details.", "system")
OUT_OF_RESOURCES = Failure(
    "out-of-resources",
    "The host has run out of file descriptors, memory or processes.",
    "Raise its limits or lower its load, then retry.",
    "passing",
)

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN)  # A refused fork gives EAGAIN.
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_shortage(error: BaseException) -> bool:
    """Returns whether the error means that this process is short of file descriptors, memory or processes."""
    if isinstance(error, OSError):
        return error.errno in _SHORTAGES
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and "start new thread" in str(error))


def is_host_error(error: object) -> TypeGuard[OSError]:
    """Returns whether the machine is at fault, and not the file that was being read or written."""
    return isinstance(error, OSError) and error.errno in (*_SHORTAGES, *_DISK_FULL, errno.EIO, errno.ESTALE)


def host_failure(error: OSError) -> Failure:
    if error.errno in _SHORTAGES:
        return OUT_OF_RESOURCES
    code = "disk-full" if error.errno in _DISK_FULL else "disk-error"
    return Failure(code, f"The disk refused: {error.strerror}.", "Free some space or mend it, then retry.", "passing")


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    names = sorted(known)
    # A comparison takes more than linear time, and a caller chooses the name, and sometimes the known ones too.
    if len(name) <= _LONGEST_TYPO and (nearest := get_close_matches(name.lower(), names[:_MOST_COMPARED], n=1)):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {listed(names, _MOST_LISTED)}." if names else "There are none to choose from."


def listed(names: Sequence[object], most: int = 10, separator: str = ", ") -> str:
    """Names or numbers for a message, which must stay short however many there are."""
    return separator.join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def abridged(text: str, longest: int) -> str:
    """Keeps the start and the end of a text that is too long."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def without_paths(error: object) -> str:
    """A library's error text, fit to show to a caller, who must not learn where the server keeps its files."""
    return _FOLDERS.sub("", _STORED_FILE.sub("the file", str(error)))
