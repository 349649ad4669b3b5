"""All writing goes through one connection on one thread, and whatever queued up meanwhile shares the next commit."""

import asyncio
import queue
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from ...model.failure import STOPPING, Fault

P = ParamSpec("P")
T = TypeVar("T")
_Write = tuple[Callable[[Connection], Any], asyncio.Future[Any]]

log = structlog.get_logger()

_PATIENCE = 5
"""Seconds for which a database that is away is tried again before the callers are told."""


class Database:
    def __init__(self, url: str) -> None:
        self.name = f"oakgall-{uuid.uuid4().hex}"
        """What PostgreSQL knows this controller's sessions by."""
        self.engine = _engine(url, self.name)
        self.fence: Callable[[Connection], object] = lambda connection: None
        """Runs first in every transaction, and raises a `Fault` if this controller may write no more."""
        self._closed = False
        self._writes = queue.SimpleQueue[_Write | None]()
        self._writer = threading.Thread(target=self._write_all, name="database", daemon=True)
        self._readers = ThreadPoolExecutor(4, "database-reader")
        self._connection: Connection | None = None
        self._loop = asyncio.get_running_loop()
        self._writer.start()

    def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Done once it is committed. Writes are made, and their callers woken, in the order of the calls.

        A query may run again after a lost connection, even if it was committed. It may raise `Fault` to refuse, but
        only before it has changed anything.
        """
        self._check_open()
        future = self._loop.create_future()
        self._writes.put((lambda connection: query(connection, *args, **kwargs), future))
        return future

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with self.engine.connect() as connection:
                return query(connection, *args, **kwargs)

        self._check_open()
        return await self._loop.run_in_executor(self._readers, patiently, attempt)

    async def close(self) -> None:
        self._closed = True
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        self._readers.shutdown(cancel_futures=True)
        self.engine.dispose()

    def _check_open(self) -> None:
        if self._closed:
            raise Fault.of(STOPPING)

    def _write_all(self) -> None:
        while True:
            queued = [self._writes.get()]
            queued += (self._writes.get() for _ in range(self._writes.qsize()))
            if writes := [write for write in queued if write]:
                self._loop.call_soon_threadsafe(_wake, writes, self._outcomes(writes))
            if None in queued:
                break
        if self._connection:
            self._connection.close()

    def _outcomes(self, writes: list[_Write]) -> list[Any]:
        try:
            return patiently(lambda: self._commit(writes))
        except Exception as error:
            if len(writes) == 1 or isinstance(error, Fault):
                return [error] * len(writes)
            return [self._outcomes([write])[0] for write in writes]  # So that one bad write fails alone.

    def _commit(self, writes: list[_Write]) -> list[Any]:
        connection = self._connection = self._connection or self.engine.connect()
        sqlite = connection.dialect.name == "sqlite"
        outcomes: list[Any] = []
        with connection.begin():
            if sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self.fence(connection)
            for query, _ in writes:
                try:
                    outcomes.append(query(connection))
                except Fault as fault:
                    outcomes.append(fault)
        if connection.info.pop("erased", False) and sqlite:
            with connection.begin():
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return outcomes


def leave_no_trace(connection: Connection) -> None:
    """Have what this transaction deletes gone from SQLite's log too."""
    connection.info["erased"] = True


def patiently(attempt: Callable[[], T]) -> T:
    give_up = time.monotonic() + _PATIENCE
    while True:
        try:
            return attempt()
        except DBAPIError as error:
            if not (isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated):
                raise
            if time.monotonic() > give_up:
                reason = str(error.orig).splitlines()[0]
                log.error("the database is away", reason=reason)
                code = "disk-full" if "full" in reason or "No space" in reason else "database-away"
                raise Fault(code, f"The task database refuses: {reason}.", "Try again shortly.", "passing") from None
            time.sleep(0.2)


def _wake(writes: list[_Write], outcomes: list[Any]) -> None:
    for (_, future), outcome in zip(writes, outcomes, strict=True):
        if future.cancelled():
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


def _engine(address: str, name: str) -> Engine:
    try:
        url = make_url(address)
    except ArgumentError:
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        timeouts = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
        arguments = {**timeouts, "application_name": name}
        return create_engine(url.set(drivername="postgresql+psycopg"), connect_args=arguments, hide_parameters=True)
    if not (url and url.get_backend_name() == "sqlite" and url.database):
        raise Fault("bad-option", "That is not the address of a database.", "Use sqlite:///FILE or postgresql://….")
    with suppress(OSError):  # SQLite will say that it cannot open the file.
        Path(url.database).parent.mkdir(parents=True, exist_ok=True)
    # The driver's own transaction handling would leave a write's first reads outside it.
    engine = create_engine(url, connect_args={"isolation_level": None}, hide_parameters=True)

    def configure(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "cache_size=-16000"):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "connect", configure)
    return engine
