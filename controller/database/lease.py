"""The lease, which makes sure that only one controller at a time uses a database.

On SQLite it is a file lock, and a second controller is refused. On PostgreSQL it is a row that the holder keeps
renewing. A standby takes it once it has expired or the holder's sessions have ended, which increments its epoch. Every
write transaction first locks the row by its epoch, so it either commits before a takeover or finds no row.

The statements are written in SQL because they are specific to PostgreSQL, and mostly concern its locks and sessions.
"""

import asyncio
import fcntl
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import Connection, text
from sqlalchemy.exc import ProgrammingError

from ...model.failure import Fault
from .connection import Database
from .errors import with_retries

log = structlog.get_logger()

StandBy = Callable[[], Awaitable[None]]

_LIFETIME = 5
"""How many seconds the lease stays valid after a renewal."""
_INTERVAL = 0.5
"""Seconds between the holder's renewals, and between a standby's tries."""
_GIVE_UP = 20
"""After this many seconds without a renewal, the holder drops its connections, in case another has taken over."""

# This table is not created by a migration, because only the holder of the lease may run those.
_CREATE = """
    SELECT pg_advisory_xact_lock(hashtext('oakgall lease'));
    CREATE TABLE IF NOT EXISTS lease (epoch bigint PRIMARY KEY, holder text NOT NULL, renewed timestamptz NOT NULL);
    INSERT INTO lease SELECT 0, 'nobody', now() WHERE NOT EXISTS (SELECT FROM lease)
"""
# Each session takes this lock as it connects; see drivers.py.
_SESSIONS = """
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND datname = current_database()
    AND classid = CAST(hashtext('oakgall session') AS oid) AND objid = CAST(hashtext(lease.holder) AS oid)
"""
# A restart of PostgreSQL ends all sessions. After one, the holder gets a full lifetime to reconnect.
_FREE = f"""(
    greatest(renewed, pg_postmaster_start_time()) < now() - interval '{_LIFETIME} s'
    OR renewed > pg_postmaster_start_time() AND NOT EXISTS (SELECT {_SESSIONS})
)"""
_LAST_RENEWAL = "SELECT renewed FROM lease"
# A holder that froze within a transaction still has the row locked.
_EVICT = f"SELECT (SELECT count(pg_terminate_backend(pid)) {_SESSIONS} AND usename = user) FROM lease WHERE {_FREE}"
_TAKE = f"""
    UPDATE lease SET epoch = epoch + 1, holder = :name, renewed = now()
    WHERE epoch = (SELECT epoch FROM lease WHERE {_FREE} OR holder = :name FOR UPDATE SKIP LOCKED) RETURNING epoch
"""
_RENEW = "UPDATE lease SET renewed = now() WHERE epoch = :epoch AND holder = :name RETURNING epoch"
_FENCE = text("SELECT 1 FROM lease WHERE epoch = :epoch AND holder = :name FOR KEY SHARE")


class Lease:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._params = {"name": database.name, "epoch": 0}
        self._renewed = float("inf")
        self._thread = ThreadPoolExecutor(1, "lease")  # Its own thread, so that no other work delays a renewal.
        self.lost = asyncio.Event()

    @property
    def certain(self) -> bool:
        """Whether the last renewal is so recent that no other controller can have found the lease expired."""
        return not self.lost.is_set() and time.monotonic() - self._renewed < _LIFETIME

    async def prepare(self) -> None:
        """Creates the lease's table. Unlike later calls, it gives up if the database is unavailable."""
        if self._database.engine.dialect.name == "postgresql":
            try:
                await self._execute(_CREATE)
            except ProgrammingError as error:
                message = f"The task database refuses: {str(error.orig).splitlines()[0]}."
                raise Fault("bad-option", message, "Make its user the database's owner.") from None

    @asynccontextmanager
    async def held(self, stand_by: StandBy, stop: asyncio.Event) -> AsyncGenerator[bool]:
        """Waits for the lease and holds it. Yields False if `stop` is set first.

        `stand_by` is called once another controller is seen to renew the lease.
        """
        url = self._database.engine.url
        if url.get_backend_name() == "sqlite":
            with _locked(Path(url.database or "").resolve()):
                yield True
        elif await self._take(stand_by, stop):
            self._database.fence = self._fence
            renewing = asyncio.create_task(self._keep_renewing())
            try:
                yield True
            finally:
                renewing.cancel()
        else:
            yield False

    async def _take(self, stand_by: StandBy, stop: asyncio.Event) -> bool:
        first_seen, standing_by = None, False
        while not stop.is_set():
            try:
                if await self._try_to_take():
                    return True
                last_seen = await self._execute(_LAST_RENEWAL)
            except Fault:  # The database is unavailable, which has been logged.
                last_seen = first_seen
            first_seen = first_seen or last_seen
            if last_seen != first_seen and not standing_by:
                standing_by = True
                await stand_by()
            await asyncio.sleep(_INTERVAL)
        return False

    async def _try_to_take(self) -> bool:
        await self._execute(_EVICT)
        asked = time.monotonic()
        if epoch := await self._execute(_TAKE):
            self._params["epoch"], self._renewed = epoch, asked
            log.info("took the lease", epoch=epoch)
        return bool(epoch)

    async def _keep_renewing(self) -> None:
        try:
            # This needs a timeout, because a frozen server keeps its connections open and never answers.
            with suppress(TimeoutError):
                async with asyncio.timeout(_GIVE_UP) as deadline:
                    while await self._renew():
                        deadline.reschedule(self._renewed + _GIVE_UP)  # The loop's clock is the monotonic one.
                        await asyncio.sleep(_INTERVAL)
            log.warning("lost the lease")
        finally:
            self.lost.set()

    async def _renew(self) -> bool:
        """Returns False if another controller has taken over. An unavailable database does not count as that."""
        asked = time.monotonic()
        with suppress(Fault):
            if not await self._execute(_RENEW):
                return False
            self._renewed = asked
        return True

    def _fence(self, connection: Connection) -> None:
        if not connection.scalar(_FENCE, self._params):
            raise Fault("standby", "Another controller has taken over.", "Ask the one that is ready.", "passing")

    async def _execute(self, statement: str) -> Any:
        """Returns the statement's first value. It autocommits, so that a process that freezes holds no lock."""

        def attempt() -> Any:
            with self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                return connection.scalar(text(statement), self._params)

        return await asyncio.get_running_loop().run_in_executor(self._thread, with_retries, attempt)


@contextmanager
def _locked(file: Path) -> Generator[None]:
    with file.with_name(f"{file.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            remedy = "Stop it, or choose other --data. Standby controllers need PostgreSQL."
            raise Fault("database-in-use", f"Another controller uses {file}.", remedy) from None
        yield
