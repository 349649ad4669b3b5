"""What went wrong, sorted by whose fault it is, because that decides what happens next."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, Self

from msgspec import Struct

Blame = Literal[
    "input",  # The same input would fail again: never retried, and the caller's to mend.
    "passing",  # A crash, a source that is down, a full disk: retried with back-off.
    "system",  # Will not pass by itself, and is the operator's to mend.
]


class Failure(Struct, frozen=True):
    code: str
    message: str
    remedy: str = ""
    blame: Blame = "input"


class Fault(Exception):
    """Raised to report a `Failure`."""

    def __init__(self, code: str, message: str, remedy: str = "", blame: Blame = "input") -> None:
        super().__init__(f"{message} {remedy}".strip())
        self.failure = Failure(code, message, remedy, blame)

    @classmethod
    def of(cls, failure: Failure) -> Self:
        return cls(failure.code, failure.message, failure.remedy, failure.blame)


STOPPING = Failure("stopping", "The controller is stopping.", "Try again shortly.", "passing")
INTERNAL_ERROR = Failure("internal-error", "Oakgall met an unexpected error.", "Its log has the details.", "system")


def disk_failure(error: OSError) -> Failure:
    code = "disk-full" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "disk-error"
    return Failure(code, f"The disk refused: {error.strerror}.", "Free some space or mend it, then retry.", "passing")


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
