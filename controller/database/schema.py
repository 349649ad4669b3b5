"""Brings a database to the current schema."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from ...model.failure import Fault
from .tables import metadata

MIGRATIONS = Path(__file__).with_name("migrations")
HEAD = max(path.stem.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def prepare(connection: Connection) -> None:
    """Alembic is slow to import, so only a database that is behind pays for it."""
    if not inspect(connection).has_table(_version.name):
        _check_encoding(connection)
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=HEAD))
    elif (found := connection.scalar(select(_version.c.version_num)) or "") > HEAD:
        message = f"The database has the schema {found}, and this release knows only up to {HEAD}."
        raise Fault("database-too-new", message, "Run the release that wrote it, or a later one.", "system")
    elif found < HEAD:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _check_encoding(connection: Connection) -> None:
    if connection.dialect.name != "postgresql":
        return
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):  # The latter converts nothing, and so gives UTF-8 back as it came.
        message = f"The task database has the encoding {encoding}, which cannot hold every name and text."
        raise Fault("bad-option", message, "Use one that was made with ENCODING 'UTF8'.")
