"""Decides which HTTP connections may stay open when there is not room for all.

A connection is anonymous until it has shown a valid token. It is then reserved for the token's holder while a request
is being answered, and idle between requests. A reserved connection is never closed to make room. Instead, each holder
may reserve only a share of the table, so that there is always room for another caller and for a health check.
"""

import time
from collections import Counter, OrderedDict
from typing import Generic, TypeVar

from ....model.failure import Fault

C = TypeVar("C")

_MOST_ANONYMOUS = 2048
"""This bounds the memory that clients without a token can take up, however many files the process may open."""
_GRACE_SECONDS = 0.25
"""How long a new connection is safe, so that it can show its token."""


class ConnectionTable(Generic[C]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._anonymous = OrderedDict[C, float]()
        self._idle = OrderedDict[C, float]()
        """Both have the time since when, and are ordered by it."""
        self._reserved: dict[C, str] = {}
        self._reserved_by = Counter[str]()

    def connections(self) -> list[C]:
        return [*self._anonymous, *self._idle, *self._reserved]

    @property
    def full(self) -> bool:
        size = len(self._anonymous) + len(self._idle) + len(self._reserved)
        return size >= self._capacity or len(self._anonymous) >= _MOST_ANONYMOUS

    def expendable(self) -> C | None:
        """The connection to close for a new one: the oldest anonymous one, unless idle ones take up more room."""
        mostly_idle = len(self._anonymous) < min(len(self._idle), _MOST_ANONYMOUS)
        connection, since = next(iter((self._idle if mostly_idle else self._anonymous).items()))
        return connection if time.monotonic() - since >= _GRACE_SECONDS else None

    def add(self, connection: C) -> None:
        self._anonymous[connection] = time.monotonic()

    def reserve(self, connection: C, holder: str) -> None:
        """A holder may have three times as many as are left for others. A tenth of the table is never reserved."""
        if self._reserved_by[holder] >= 3 * (self._capacity * 9 // 10 - len(self._reserved)):
            message = f"The controller has no room for more than your {self._reserved_by[holder]:,} open requests."
            remedy = "Try again later or use mode=async, or have the controller's limit on open files raised."
            raise Fault("too-many-requests", message, remedy, "passing")
        if self._anonymous.pop(connection, None) or self._idle.pop(connection, None):  # Otherwise it has closed.
            self._reserved[connection] = holder
            self._reserved_by[holder] += 1

    def release(self, connection: C) -> None:
        """Its request has been answered."""
        if (holder := self._reserved.pop(connection, None)) is not None:
            self._reserved_by[holder] -= 1
            self._idle[connection] = time.monotonic()

    def remove(self, connection: C) -> None:
        self.release(connection)
        self._anonymous.pop(connection, None)
        self._idle.pop(connection, None)
