"""Decides when a queue service tries an object again."""

import time
from collections.abc import Iterable
from typing import NamedTuple

_MAX_DELAY = 600


class _Delay(NamedTuple):
    retries: int
    until: float


class BackOff:
    """Tracks the keys of objects that are skipped for a while. The delay doubles with each failure."""

    def __init__(self, poll: float) -> None:
        self._poll = poll
        self._delays: dict[str, _Delay] = {}

    def add(self, keys: Iterable[str]) -> None:
        for key in keys:
            retries = self._delays[key].retries + 1 if key in self._delays else 0
            self._delays[key] = _Delay(retries, retry_time(self._poll, retries))

    def delayed_keys(self) -> set[str]:
        """Returns the keys to skip now, and forgets those whose delay ended long ago."""
        now = time.monotonic()
        self._delays = {key: delay for key, delay in self._delays.items() if now < delay.until + _MAX_DELAY}
        return {key for key, delay in self._delays.items() if now < delay.until}


def retry_time(poll: float, retries: int) -> float:
    """Returns the time of the next attempt, on the monotonic clock."""
    return time.monotonic() + min(10 * poll * 2 ** min(retries, 16), _MAX_DELAY)
