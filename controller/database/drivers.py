"""Opens SQLite or PostgreSQL with the settings that the controller relies on."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from ...model.failure import Fault
from ...storage.postgresql import create_postgresql_engine

_OLDEST_SQLITE = (3, 35)
"""The first version with RETURNING."""
_SQLITE_PRAGMAS = (
    "busy_timeout=100",  # Short, so that a backup never stalls the writer. `with_retries` tries again.
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
    "cache_size=-16000",
    "journal_size_limit=64000000",  # Shrinks the log again after a long read has let it grow.
)

_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "target_session_attrs": "read-write",  # A server that has become a replica counts as unavailable.
}
_COMMIT_DURABLY = """
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_MARK_SESSION = "SELECT pg_advisory_lock_shared(hashtext('oakgall session'), hashtext(%s))"
"""The lease finds a controller's sessions by this lock, because a pooler may rewrite `application_name`."""
_LONGEST_JSON = 1 << 28
"""PostgreSQL's own limit. It is checked here, because beyond 1 GB the server hangs up, which looks like an outage."""


def open_engine(address: str, session_name: str) -> Engine:
    """Returns an engine for the address, without connecting yet."""
    remedy = "Use sqlite:///FILE or postgresql://USER@HOST:PORT/NAME."
    refusal = Fault("bad-option", "That is not the address of a database.", remedy)  # It may contain a password.
    try:
        url = make_url(address)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return _postgresql(url, session_name)
        if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
            return _sqlite(url, Path(url.database))
    except (ArgumentError, ValueError):
        raise refusal from None
    raise refusal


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
        file.touch(mode=0o600)  # It will hold secret parameters. SQLite gives its log the same mode.
    except OSError as error:
        raise Fault("bad-option", f"Cannot write {file}: {error.strerror}.", "Choose another --database.") from None

    def configure(connection: Any, _: object) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "connect", configure)
    return engine
