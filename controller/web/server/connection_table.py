"""Decides which HTTP connections may stay open when there is not room for all.

A connection is anonymous until it has sent a valid token. After that, it is reserved for the token's holder while a
request is in progress, and idle between requests. A reserved connection is never closed to make room. Instead, each
holder has a quota, so that there is always room for another caller and for a health check.
"""

import time
from collections import Counter, OrderedDict
from typing import Generic, TypeVar

from ....model.failure import Fault

C = TypeVar("C")

_MAX_ANONYMOUS = 2048
"""This bounds the memory that clients without a token can use, however many files the process may open."""
_GRACE_SECONDS = 0.25
"""A new connection is not evicted for this long, so that it has time to send its token."""


class ConnectionTable(Generic[C]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._anonymous = OrderedDict[C, float]()
        self._idle = OrderedDict[C, float]()
        """These two map each connection to the time at which it entered that state, oldest first."""
        self._reserved: dict[C, str] = {}
        self._reserved_by = Counter[str]()

    def connections(self) -> list[C]:
        return [*self._anonymous, *self._idle, *self._reserved]

    @property
    def full(self) -> bool:
        size = len(self._anonymous) + len(self._idle) + len(self._reserved)
        return size >= self._capacity or len(self._anonymous) >= _MAX_ANONYMOUS

    def next_to_evict(self) -> C | None:
        """Returns the oldest anonymous connection, or the oldest idle one if there are more of those."""
        mostly_idle = len(self._anonymous) < min(len(self._idle), _MAX_ANONYMOUS)
        connection, since = next(iter((self._idle if mostly_idle else self._anonymous).items()))
        return connection if time.monotonic() - since >= _GRACE_SECONDS else None

    def add(self, connection: C) -> None:
        self._anonymous[connection] = time.monotonic()

    def reserve(self, connection: C, holder: str) -> None:
        """A holder's quota is three times the number that others can still reserve. A tenth is never reserved."""
        if self._reserved_by[holder] >= 3 * (self._capacity * 9 // 10 - len(self._reserved)):
            message = f"The controller has no room for more than your {self._reserved_by[holder]:,} open requests."
            remedy = "Try again later, use mode=async, or raise the controller's limit on open files."
            raise Fault("too-many-requests", message, remedy, "passing")
        if self._anonymous.pop(connection, None) or self._idle.pop(connection, None):  # Otherwise it has closed.
            self._reserved[connection] = holder
            self._reserved_by[holder] += 1

    def release(self, connection: C) -> None:
        """Marks a reserved connection as idle, once its response is complete."""
        if (holder := self._reserved.pop(connection, None)) is not None:
            self._reserved_by[holder] -= 1
            self._idle[connection] = time.monotonic()

    def remove(self, connection: C) -> None:
        self.release(connection)
        self._anonymous.pop(connection, None)
        self._idle.pop(connection, None)
