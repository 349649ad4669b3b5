"""Failures, and the wording of their messages. Whose fault a failure is decides whether the task is retried."""

import errno
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Literal, Self, TypeGuard

from msgspec import Struct

Blame = Literal[
    "input",  # The same input would fail again, so the task is not retried. The caller must fix it.
    "passing",  # The cause is temporary, such as a crash or a full disk. The task is retried with back-off.
    "system",  # The cause will not go away by itself. The operator must fix it.
]

_MAX_MESSAGE_LENGTH = 4000
_MAX_TYPO_LENGTH = 100
_MAX_COMPARED = 1000
_MAX_LISTED = 100
_FOLDERS = re.compile(r"(?:file://|(?<![\w/:.<-]))/(?:[^\s/'\"]+/)+")
_STORED_FILE = re.compile(r"(?<![\w/])(?:/[^/'\":\n]{0,254}[^\s/'\":]){1,30}/[0-9a-f]{64}\b")


class Failure(Struct, frozen=True):
    code: str
    message: str
    remedy: str = ""
    blame: Blame = "input"


class Fault(Exception):
    """The exception that reports a `Failure`. The message names the cause, and the remedy says what to do."""

    def __init__(self, code: str, message: str, remedy: str = "", blame: Blame = "input") -> None:
        # A message may quote what a caller sent, which can have any length.
        message, remedy = abridged(message, _MAX_MESSAGE_LENGTH), abridged(remedy, _MAX_MESSAGE_LENGTH)
        super().__init__(f"{message} {remedy}".strip())
        self.failure = Failure(code, message, remedy, blame)

    @classmethod
    def from_failure(cls, failure: Failure) -> Self:
        return cls(failure.code, failure.message, failure.remedy, failure.blame)


STOPPING = Failure("stopping", "The controller is stopping.", "Try again shortly.", "passing")
INTERNAL_ERROR = Failure(
    "internal-error", "Oakgall ran into an unexpected error.", "Its log has the details.", "system"
)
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
    """Returns the failure for an error of the disk, or for a shortage."""
    if error.errno in _SHORTAGES:
        return OUT_OF_RESOURCES
    code = "disk-full" if error.errno in _DISK_FULL else "disk-error"
    return Failure(code, f"The disk failed: {error.strerror}.", "Free some space or repair it, then retry.", "passing")


def suggest(name: str, known: Iterable[str]) -> str:
    """Returns the remedy for an unknown name: the most similar known name, or else a list of them."""
    names = sorted(known)
    # Comparing takes more than linear time, and the caller controls the name and sometimes the known names.
    if len(name) <= _MAX_TYPO_LENGTH and (nearest := get_close_matches(name.lower(), names[:_MAX_COMPARED], n=1)):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {listed(names, _MAX_LISTED)}." if names else "There are none to choose from."


def listed(names: Sequence[object], most: int = 10, separator: str = ", ") -> str:
    """Formats names or numbers for a message, which must stay short however many there are."""
    return separator.join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def abridged(text: str, longest: int) -> str:
    """Returns the text, without its middle if it is too long."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def without_paths(error: object) -> str:
    """Returns a library's error text without the server's paths, which a caller must not see."""
    return _FOLDERS.sub("", _STORED_FILE.sub("the file", str(error)))
