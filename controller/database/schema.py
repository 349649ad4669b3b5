"""Creates the tables of a new database, or migrates an older one."""

from collections.abc import Generator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import structlog
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from ...model.failure import Fault
from ...storage.store import Store
from .tables import metadata

log = structlog.get_logger()

MIGRATIONS = Path(__file__).with_name("migrations")


def prepare(connection: Connection, store: Store | None = None) -> None:
    """Brings the database to the schema of this release. Migrating stored jobs may add files to their `store`."""
    context, scripts = MigrationContext.configure(connection), ScriptDirectory(MIGRATIONS)
    found, head = context.get_current_revision(), scripts.get_current_head() or ""
    if not found:
        _check_encoding(connection)
        metadata.create_all(connection, checkfirst=False)
        context.stamp(scripts, head)
    elif found > head:
        message = f"The database has the schema {found}, and this release knows only up to {head}."
        raise Fault("database-too-new", message, "Run the release that wrote it, or a later one.", "system")
    elif found < head:
        log.info("migrating the database", schema=found, to=head)
        _migrate(connection, store)


def _migrate(connection: Connection, store: Store | None) -> None:
    """Runs the migrations in one transaction, so that a failure or a crash leaves the database as it was."""
    config = Config(attributes={"connection": connection, "store": store})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _foreign_keys_off(connection) if connection.dialect.name == "sqlite" else nullcontext():
        command.upgrade(config, "head")


@contextmanager
def _foreign_keys_off(connection: Connection) -> Generator[None]:
    """SQLite alters a table by copying it and dropping the original, and that drop must not cascade.

    It ignores this setting inside a transaction. So the block gets a transaction of its own, and afterwards another
    one begins in place of the caller's.
    """
    driver, execute = connection.connection, connection.exec_driver_sql
    driver.commit()
    execute("PRAGMA foreign_keys=OFF")
    try:
        execute("BEGIN IMMEDIATE")
        yield
        if orphan := execute("PRAGMA foreign_key_check").first():
            raise RuntimeError(f"A migration has left a row in '{orphan.table}' without its row in '{orphan.parent}'.")
        driver.commit()
    finally:
        driver.rollback()
        execute("PRAGMA foreign_keys=ON")
    execute("BEGIN IMMEDIATE")


def _check_encoding(connection: Connection) -> None:
    if connection.dialect.name != "postgresql":
        return
    encoding = connection.scalar(select(func.current_setting("server_encoding")))
    if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII converts nothing, so it returns UTF-8 as it was stored.
        message = f"The task database has the encoding {encoding}, which cannot hold every name and text."
        raise Fault("bad-option", message, "Use a database that was created with ENCODING 'UTF8'.")
