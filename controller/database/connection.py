"""Runs queries on the task database for the event loop.

All writes go through one connection on one thread, and the writes that queue up during a commit share the next one.
Keep it that way: SQLite before 3.51.3 can damage a database when two connections write or checkpoint at the same time.
"""

import asyncio
import queue
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ...devices.duty import is_outage
from ...model.failure import STOPPING, Fault
from .drivers import open_engine
from .errors import with_retries

P = ParamSpec("P")
T = TypeVar("T")

_LOG_HAS_SECRETS = "log has secrets"
_ERASE_INTERVAL = 1
"""Seconds between tries to empty SQLite's log while a reader, such as a backup, still needs it."""


class _Write(NamedTuple):
    query: Callable[[Connection], Any]
    future: asyncio.Future[Any]


class Database:
    def __init__(self, url: str) -> None:
        self.name = f"oakgall-{uuid.uuid4().hex}"
        """Identifies this controller's sessions in PostgreSQL."""
        self.engine = open_engine(url, self.name)
        self.fence: Callable[[Connection], object] = lambda connection: None
        """Runs first in every write transaction, and raises a `Fault` if this controller has lost the lease."""
        self._closed = False
        self._writes = queue.SimpleQueue[_Write | None]()  # None stops the writer.
        self._writer = threading.Thread(target=self._write_all, name="database", daemon=True)
        self._readers = ThreadPoolExecutor(4, "database-reader")
        self._connection: Connection | None = None
        self._erase_again_at: float | None = None
        self._loop = asyncio.get_running_loop()
        self._writer.start()

    def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Queues a write, whose future completes once it is committed. Writes run and complete in the order of calls.

        A query must be safe to repeat, because it runs again after a lost connection even if it was committed. It may
        refuse by raising a `Fault`, but only before it has changed anything.
        """

        def bound(connection: Connection) -> T:
            return query(connection, *args, **kwargs)

        self._check_open()
        future = self._loop.create_future()
        self._writes.put(_Write(bound, future))
        return future

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with self.engine.connect() as connection:
                return query(connection, *args, **kwargs)

        self._check_open()
        return await self._loop.run_in_executor(self._readers, with_retries, attempt)

    async def close(self) -> None:
        self._closed = True
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        self._readers.shutdown(cancel_futures=True)
        self.engine.dispose()

    def _check_open(self) -> None:
        if self._closed:
            raise Fault.from_failure(STOPPING)

    def _write_all(self) -> None:
        queued: list[_Write | None] = []
        while None not in queued:
            queued = self._take_queued()
            writes = [write for write in queued if write]
            outcomes = self._run(writes) if writes else []
            self._erase_log()
            self._loop.call_soon_threadsafe(_complete, writes, outcomes)
        if self._connection:
            self._connection.close()

    def _take_queued(self) -> list[_Write | None]:
        try:
            first = self._writes.get(timeout=_ERASE_INTERVAL if self._erase_again_at else None)
        except queue.Empty:
            return []
        return [first, *(self._writes.get() for _ in range(self._writes.qsize()))]

    def _run(self, writes: list[_Write]) -> list[Any]:
        """Commits the writes, and returns what each one returned or raised."""
        try:
            return with_retries(lambda: self._commit(writes))
        except Exception as error:
            if is_outage(error) or len(writes) == 1:
                return [error] * len(writes)
            return [self._run([write])[0] for write in writes]  # One by one, so that only the bad write fails.

    def _commit(self, writes: list[_Write]) -> list[Any]:
        connection = self._connection = self._connection or self.engine.connect()
        outcomes: list[Any] = []
        with connection.begin():
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self.fence(connection)
            for write in writes:
                try:
                    outcomes.append(write.query(connection))
                except Fault as fault:
                    outcomes.append(fault)
        return outcomes

    def _erase_log(self) -> None:
        connection = self._connection
        if not connection or connection.invalidated or _LOG_HAS_SECRETS not in connection.info:
            return
        if self._erase_again_at and time.monotonic() < self._erase_again_at:
            return
        self._erase_again_at = time.monotonic() + _ERASE_INTERVAL
        with suppress(DBAPIError), connection.begin():
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            if not busy:
                del connection.info[_LOG_HAS_SECRETS]
                self._erase_again_at = None


def erase_from_log(connection: Connection) -> None:
    """Has SQLite's log emptied after this transaction, so that it keeps no copy of deleted secrets."""
    if connection.dialect.name == "sqlite":
        connection.info[_LOG_HAS_SECRETS] = True


def _complete(writes: list[_Write], outcomes: list[Any]) -> None:
    for write, outcome in zip(writes, outcomes, strict=True):
        if write.future.cancelled():
            continue
        if isinstance(outcome, Exception):
            write.future.set_exception(outcome)
        else:
            write.future.set_result(outcome)
