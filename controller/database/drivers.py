"""How SQLite and PostgreSQL are opened, and what their errors mean."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import structlog
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from ...model.failure import Failure, Fault
from ...storage.postgresql import create_postgresql_engine

T = TypeVar("T")

log = structlog.get_logger()

_RETRY_SECONDS = 5
"""How long a database that is away is tried again before the callers are told."""

_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
_SQLITE_PRAGMAS = (
    "busy_timeout=100",  # Short, so that a backup's reading never stalls the writer. `with_retries` tries again.
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
    "cache_size=-16000",
    "journal_size_limit=64000000",  # Or the log would stay as large as a long read once let it grow.
)
_SQLITE_AWAY = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}

_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "target_session_attrs": "read-write",  # A server that has become a replica counts as away.
}
_COMMIT_DURABLY = """
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_MARK_SESSION = "SELECT pg_advisory_lock_shared(hashtext('oakgall session'), hashtext(%s))"
"""The lease finds a controller's sessions by this lock. A pooler may rewrite `application_name`."""
_DISK_FULL, _PAST_A_LIMIT = "53100", "54000"
_LONGEST_JSON = 1 << 28
"""PostgreSQL refuses more itself, but past a gigabyte by hanging up, which would pass for an outage."""
_SESSIONS_MIXED = ("42P05", "26000")
"""A prepared statement exists already, or no longer."""


def open_engine(address: str, session_name: str) -> Engine:
    """Nothing is connected yet."""
    remedy = "Use sqlite:///FILE or postgresql://USER@HOST:PORT/NAME."
    refusal = Fault("bad-option", "That is not the address of a database.", remedy)  # It may hold a password.
    try:
        url = make_url(address)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return _postgresql(url, session_name)
        if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
            return _sqlite(url, Path(url.database))
    except (ArgumentError, ValueError):
        raise refusal from None
    raise refusal


def with_retries(attempt: Callable[[], T]) -> T:
    """Try again while the database is away. An error that is not a mistake in the query becomes a `Fault`."""
    give_up = time.monotonic() + _RETRY_SECONDS
    while True:
        try:
            return attempt()
        except DBAPIError as error:
            if not (failure := _explain(error)):
                raise
            if failure.code != "database-away" or time.monotonic() > give_up:
                log.error("the database refuses", reason=failure.message, remedy=failure.remedy)
                raise Fault.from_failure(failure) from None
            time.sleep(0.2)


def _explain(error: DBAPIError) -> Failure | None:
    """Both drivers have one class of errors for a lost connection and for a query that can never succeed."""
    reason = str(error.orig).partition("\n")[0].rstrip(".")
    message = f"The task database refuses: {reason}."
    if isinstance(error.orig, sqlite3.Error):
        code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF  # The low byte is the primary code.
        away = code in _SQLITE_AWAY
    else:
        code = getattr(error.orig, "sqlstate", None)
        away = isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated
    if code in (sqlite3.SQLITE_FULL, _DISK_FULL):
        return Failure("disk-full", message, "Free some space, then try again.", "passing")
    if code in (sqlite3.SQLITE_TOOBIG, _PAST_A_LIMIT):
        return Failure("too-large", message, "Use a shorter name or key, or send less at once.")
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
        return Failure("database-damaged", message, "Check --database, or restore a backup.", "system")
    if code in _SESSIONS_MIXED:
        return Failure("bad-option", message, "Connect directly, or through a pooler in session mode.", "system")
    return Failure("database-away", message, "Try again shortly.", "passing") if away else None


def _postgresql(url: URL, session_name: str) -> Engine:
    from psycopg.errors import ProgramLimitExceeded

    engine = create_postgresql_engine(
        url,
        {**_POSTGRESQL_DEFAULTS, "application_name": session_name},
        connect_args={"client_encoding": "utf8"},
        isolation_level="READ COMMITTED",  # The lease relies on it, whatever the server's default.
        hide_parameters=True,
    )

    def configure(connection: Any, _: object) -> None:
        connection.execute(_COMMIT_DURABLY)
        connection.execute(_MARK_SESSION, [session_name])
        connection.commit()

    def check_size(_cursor: object, _statement: str, parameters: Any, _context: object) -> None:
        if "rows" in parameters and len(parameters["rows"]) > _LONGEST_JSON:
            raise ProgramLimitExceeded("too much to write at once")

    event.listen(engine, "connect", configure)
    event.listen(engine, "do_execute", check_size)
    return engine


def _sqlite(url: URL, file: Path) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        message = f"This Python has SQLite {sqlite3.sqlite_version}, and the task database needs 3.35 or later."
        raise Fault("bad-option", message, "Use a Python with a newer SQLite, or --database postgresql://….")
    # The driver's own transaction handling would leave a write's first reads outside the transaction.
    engine = create_engine(url, connect_args={"isolation_level": None}, hide_parameters=True)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)  # It holds secret parameters. SQLite gives its log the same mode.
    except OSError as error:
        raise Fault("bad-option", f"Cannot write {file}: {error.strerror}.", "Choose another --database.") from None

    def configure(connection: Any, _: object) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "connect", configure)
    return engine
