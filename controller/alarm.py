"""The loop of a service that works when something has changed or a time has come."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from ..model.failure import Fault

log = structlog.get_logger()

_LONGEST = 60
"""Timers count elapsed time, so they are checked against the clock this often."""


class Alarm:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def repeat(self, work: Callable[[], Awaitable[float | None]]) -> None:
        """`work` returns the time at which it is next due, if any."""
        while True:
            self._rung.clear()
            try:
                due = await work()
            except (Fault, OSError) as fault:
                log.error("a service must wait, and will try again", service=work.__qualname__, reason=str(fault))
                due = time.time() + 1
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due is None else min(due - time.time(), _LONGEST)):
                    await self._rung.wait()
