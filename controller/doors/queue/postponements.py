"""When a queue service tries an object again."""

import time
from collections.abc import Iterable
from typing import NamedTuple

_LONGEST_PAUSE = 600


class _Postponement(NamedTuple):
    retries: int
    until: float


class Postponements:
    """Objects that are left alone for a while, and for longer each time."""

    def __init__(self, poll: float) -> None:
        self._poll = poll
        self._by_key: dict[str, _Postponement] = {}

    def add(self, keys: Iterable[str]) -> None:
        for key in keys:
            retries = self._by_key[key].retries + 1 if key in self._by_key else 0
            self._by_key[key] = _Postponement(retries, time_of_retry(self._poll, retries))

    def current(self) -> set[str]:
        """The keys to leave alone now. Those whose time has long passed are forgotten."""
        now = time.monotonic()
        self._by_key = {key: each for key, each in self._by_key.items() if now < each.until + _LONGEST_PAUSE}
        return {key for key, each in self._by_key.items() if now < each.until}


def time_of_retry(poll: float, retries: int) -> float:
    """On the monotonic clock."""
    return time.monotonic() + min(10 * poll * 2 ** min(retries, 16), _LONGEST_PAUSE)
