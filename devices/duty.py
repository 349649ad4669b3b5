"""The loop that runs every background duty, and the guard that limits a failure to the item that caused it.

There are two kinds of exception. An outage, such as an unreachable database or a full disk, is no item's fault, so the
round of work is repeated until the outage is over. Anything else is unexpected. It is logged and counted, and it fails
only the job, row or file that was being worked on. Neither kind ends the process.
"""

import asyncio
import errno
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import structlog

from ..model.failure import INTERNAL_ERROR, Failure, Fault, is_host_error

log = structlog.get_logger()

unexpected_errors = Counter[str]()
"""The number of unexpected errors in this process, by duty."""

_FIRST_PAUSE = 0.25
"""Seconds to wait after a failed round. The pause doubles while rounds keep failing."""
_LONGEST_SLEEP = 60
"""Timers measure elapsed time and miss changes to the clock, so a due time is checked again after this many seconds."""


class Duty:
    """Runs `work` at the start, whenever it is woken, and at the time that `work` last returned, if it returned one.

    Duties of one kind share a name. `instance` distinguishes them in the log, as in `callback="erp"`.
    """

    def __init__(
        self, name: str, work: Callable[[], Awaitable[float | None]], *, longest_pause: float = 5, **instance: str
    ) -> None:
        self.name = name
        self._work = work
        self._longest_pause = longest_pause
        self._instance = instance
        self._woken = asyncio.Event()
        unexpected_errors[name] += 0  # This makes the metric exist before the first error.

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        """Runs until it is cancelled."""
        pause = _FIRST_PAUSE
        while True:
            self._woken.clear()
            try:
                due = await self._work()
            except (Exception, asyncio.CancelledError) as error:
                # Stop only if this task is being cancelled, and not if the work awaited something that was cancelled.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                if isinstance(error, Fault | OSError):
                    log.error("a duty will try again", duty=self.name, reason=str(error), **self._instance)
                else:
                    report_unexpected(error, self.name, **self._instance)
                await asyncio.sleep(pause)
                pause = min(2 * pause, self._longest_pause)
            else:
                pause = _FIRST_PAUSE
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if due is None else min(due - time.time(), _LONGEST_SLEEP)):
                        await self._woken.wait()


@asynccontextmanager
async def run_duties(duties: Iterable[Duty]) -> AsyncGenerator[None]:
    """Runs the duties until the block ends."""
    tasks = [asyncio.create_task(duty.run(), name=duty.name) for duty in duties]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class ItemGuard:
    """A context manager for the work on one item of a duty. Afterwards, `failure` says why the item failed, if it did.

    An outage is not caught, so that the duty repeats its round. `item` identifies the item in the log, as in `job=…`.
    """

    def __init__(self, duty: str, **item: object) -> None:
        self._duty = duty
        self._item = item
        self.failure: Failure | None = None

    def __enter__(self) -> "ItemGuard":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, Exception) or is_outage(error):
            return False
        if isinstance(error, Fault):
            log.warning("an item failed", duty=self._duty, reason=str(error), **self._item)
            self.failure = error.failure
        else:
            report_unexpected(error, self._duty, **self._item)
            self.failure = INTERNAL_ERROR
        return True


def is_outage(error: BaseException) -> bool:
    """Returns whether the error is temporary and not the fault of any one item."""
    if isinstance(error, Fault):
        return error.failure.blame == "passing"
    return is_host_error(error) and error.errno != errno.EFBIG  # A file that is too large affects only its own item.


def report_unexpected(error: BaseException, duty: str, **item: object) -> None:
    """Logs and counts an unexpected exception."""
    unexpected_errors[duty] += 1
    log.error("unexpected error", duty=duty, exc_info=error, **item)
