"""Turns the errors of SQLite and PostgreSQL into failures, and retries while the database is unavailable."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

import structlog
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from ...model.failure import Failure, Fault

T = TypeVar("T")

log = structlog.get_logger()

_RETRY_SECONDS = 5
"""How long an unavailable database is retried before the caller gets an error."""

_SQLITE_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
# These are PostgreSQL's SQLSTATE codes.
_DISK_FULL, _LIMIT_EXCEEDED, _FOREIGN_KEY_VIOLATION = "53100", "54000", "23503"
_PREPARED_STATEMENT_ERRORS = ("42P05", "26000")
"""A prepared statement already exists, or does not. This happens when a pooler shares sessions between clients."""


def with_retries(attempt: Callable[[], T]) -> T:
    """Retries while the database is unavailable. Any error but a mistake in the query becomes a `Fault`."""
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
    """It goes by the error code, since the drivers raise one class for a lost connection and for a bad query."""
    reason = str(error.orig).partition("\n")[0].rstrip(".")
    message = f"The task database refuses: {reason}."
    if isinstance(error.orig, sqlite3.Error):
        extended_code = getattr(error.orig, "sqlite_errorcode", 0)
        code = extended_code & 0xFF  # The low byte is the primary code.
        unavailable = code in _SQLITE_UNAVAILABLE
    else:
        code = extended_code = getattr(error.orig, "sqlstate", None)
        unavailable = isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated
    if extended_code in (sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY, _FOREIGN_KEY_VIOLATION):
        message = "The project, job or token that this belongs to has just been removed."
        return Failure("not-found", message, "Check that it exists, then try again.")
    if code in (sqlite3.SQLITE_FULL, _DISK_FULL):
        return Failure("disk-full", message, "Free some space, then try again.", "passing")
    if code in (sqlite3.SQLITE_TOOBIG, _LIMIT_EXCEEDED):
        return Failure("too-large", message, "Use a shorter name or key, or send less at once.")
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
        return Failure("database-damaged", message, "Check --database, or restore a backup.", "system")
    if code in _PREPARED_STATEMENT_ERRORS:
        return Failure("bad-option", message, "Connect directly, or through a pooler in session mode.", "system")
    return Failure("database-away", message, "Try again shortly.", "passing") if unavailable else None
