"""Connects to another system's database, and distinguishes outages from mistakes in the topology."""

import re
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError, StatementError

from ..postgresql import create_postgresql_engine
from .connector import Refused, Unavailable

MYSQL = ("mysql", "mariadb")
"""SQLAlchemy's names for the two dialects."""

_ENGINE_OPTIONS: dict[str, Any] = {"pool_pre_ping": True, "hide_parameters": True}
_DRIVER_DEFAULTS: dict[str, dict[str, Any]] = {
    # The empty password keeps PGPASSWORD, which may be that of the task database, from being sent.
    "psycopg": {"connect_timeout": 10, "tcp_user_timeout": 30_000, "keepalives_idle": 10, "password": ""},
    "pymysql": {"read_timeout": 600, "write_timeout": 600},
    "pysqlite": {"timeout": 10},
}
# By default PostgreSQL waits for a lock forever, and a database may be set to print dates and floats differently.
_POSTGRESQL_SETTINGS = "SET LOCAL lock_timeout = '10s'; SET LOCAL datestyle = ISO; SET LOCAL extra_float_digits = 1"
_MYSQL_SETTINGS = "SET SESSION lock_wait_timeout = 10, innodb_lock_wait_timeout = 10, max_error_count = 65535"

_LOCK_TIMEOUTS = ("55P03", "1205")
_POSTGRESQL_OUTAGES = ("08", "40", "53", "57", "58", "25006")
"""SQLSTATE classes: the connection, a deadlock, resources, a shutdown, I/O; and a server that has become a replica."""
_MYSQL_OUTAGES = {
    *(2002, 2003, 2005, 2006, 2013, 2055, 1129, *range(1152, 1162)),  # The connection.
    *(1020, 1180, 1213),  # A conflict with another transaction.
    *(1021, 1030, 1037, 1038, 1040, 1041, 1114, 1135, 1203, 1226),  # No disk space, memory or connection is left.
    *(1047, 1053, 1290, 1836),  # The server is starting, stopping or read-only.
    *(1317, 1927, 1969, 3024),  # The query was killed or took too long.
}
"""Error numbers. The drivers raise `OperationalError` for most mistakes too."""
# libpq gives no SQLSTATE for a connection that fails.
_REFUSED_LOGIN = re.compile(
    r'authentication failed|no password supplied|no pg_hba|permission denied for|(database|role) ".*" does not exist'
)


class Locked(Unavailable):
    """Another transaction has held a row or a table for too long."""


class ForeignDatabase:
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
            self.engine = _create_engine(url)
        except ImportError as error:
            raise Refused(f"its driver '{error.name}' is not installed") from None
        except (ArgumentError, ValueError):  # The message might quote the password.
            raise Refused("its 'url' is not an SQLAlchemy URL of a known kind of database") from None
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" and "uri" not in url.query else None
        event.listen(self.engine, "connect", self._configure)

    @contextmanager
    def connected(self) -> Generator[Connection]:
        """Yields a connection. Whatever the block does not commit is rolled back."""
        if self._file and not self._file.is_file():  # Connecting would create an empty database.
            raise Unavailable("its file is not there")
        try:
            with self.engine.connect() as connection:
                if connection.dialect.name == "postgresql":
                    connection.exec_driver_sql(_POSTGRESQL_SETTINGS)
                yield connection
        except StatementError as error:
            if error_code(error) in _LOCK_TIMEOUTS:
                raise Locked(error_text(error)) from None
            raise (Unavailable if _is_outage(error, self.engine.dialect.name) else Refused)(error_text(error)) from None

    def _configure(self, connection: Any, _record: object) -> None:
        if self.engine.dialect.name == "sqlite":
            # SQLite stores any bytes as text. One such value must not fail the query that finds it among others.
            connection.text_factory = partial(bytes.decode, errors="surrogateescape")
        elif self.engine.dialect.name in MYSQL:
            connection.cursor().execute(_MYSQL_SETTINGS)


def error_code(error: StatementError) -> str:
    """Returns the error number of MariaDB and MySQL, or else the SQLSTATE if the driver has one."""
    match error.orig:
        case Exception(args=(int(number), *_)):
            return str(number)
        case other:
            return getattr(other, "sqlstate", None) or ""


def error_text(error: StatementError) -> str:
    match error.orig:
        case Exception(args=(int(), str(text))):
            return text
        case other:
            return str(other)


def _create_engine(url: URL) -> Engine:
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return create_postgresql_engine(url, _DRIVER_DEFAULTS["psycopg"], **_ENGINE_OPTIONS)
    defaults = _DRIVER_DEFAULTS.get(url.get_driver_name(), {})
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    return create_engine(url, connect_args=arguments, **_ENGINE_OPTIONS)


def _is_outage(error: StatementError, dialect: str) -> bool:
    code = error_code(error)
    if isinstance(error, DBAPIError) and error.connection_invalidated:
        return True
    if dialect == "postgresql" and code:
        return code.startswith(_POSTGRESQL_OUTAGES)
    if dialect in MYSQL and code.isdecimal():
        return int(code) in _MYSQL_OUTAGES
    if isinstance(error.orig, sqlite3.OperationalError):  # SQLite raises this for mistakes in a query too.
        return getattr(error.orig, "sqlite_errorname", "SQLITE_ERROR") != "SQLITE_ERROR"
    return isinstance(error, OperationalError | InterfaceError) and not _REFUSED_LOGIN.search(str(error.orig))
