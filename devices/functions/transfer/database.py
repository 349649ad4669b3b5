"""Another system's database: reaching it, and telling an outage from a mistake."""

import re
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError, StatementError

from .places import Down, Refused

_TIMEOUTS: dict[str, dict[str, Any]] = {
    "psycopg": {"connect_timeout": 10, "tcp_user_timeout": 30_000, "keepalives_idle": 10},
    "pysqlite": {"timeout": 10},
}
# libpq gives no SQLSTATE for a connection that fails.
_REFUSED_LOGIN = re.compile(r'authentication failed|no password supplied|no pg_hba|(database|role) ".*" does not exist')


class ForeignDatabase:
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
            if url.drivername in ("postgres", "postgresql"):
                url = url.set(drivername="postgresql+psycopg")
            defaults = _TIMEOUTS.get(url.get_driver_name(), {})
            timeouts = {name: value for name, value in defaults.items() if name not in url.query}
            self.engine = create_engine(url, connect_args=timeouts, pool_pre_ping=True, hide_parameters=True)
        except ImportError as error:
            raise Refused(f"its driver '{error.name}' is not installed") from None
        except (ArgumentError, ValueError):  # The message might quote the password.
            raise Refused("its 'url' is not an SQLAlchemy URL of a known kind of database") from None
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" and "uri" not in url.query else None

    @contextmanager
    def connected(self) -> Generator[Connection]:
        """What the block does not commit is rolled back."""
        if self._file and not self._file.is_file():  # Connecting would make an empty one.
            raise Down("its file is not there")
        try:
            with self.engine.connect() as connection:
                if connection.dialect.name == "postgresql":  # Which would wait for a lock without end.
                    connection.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
                yield connection
        except StatementError as error:
            raise (Down if _passes(error) else Refused)(error.orig) from None


def _passes(error: StatementError) -> bool:
    if isinstance(error.orig, sqlite3.OperationalError):  # Which is also what SQLite calls a mistake in a query.
        return getattr(error.orig, "sqlite_errorname", "SQLITE_ERROR") != "SQLITE_ERROR"
    if _REFUSED_LOGIN.search(str(error.orig)):
        return False
    lost = isinstance(error, DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, OperationalError | InterfaceError)
