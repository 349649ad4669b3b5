"""Gives a cluster the data that a release stored, before the cluster starts."""

import shutil
import sqlite3
from contextlib import closing

from sqlalchemy import MetaData, create_engine

from tests.stored.first_schema import create_first_schema


def restore(cluster, stored, without_windows=False):
    """Copies the file store, the source folder if there is one, and the task database, to SQLite or PostgreSQL.

    `without_windows` removes the execution windows, so that a result does not depend on the time of day.
    """
    shutil.copytree(stored / "files", cluster.data / "files")
    if (stored / "documents").exists():
        shutil.copytree(stored / "documents", cluster.folder / "documents")
    sqlite = (cluster.folder if cluster.options else cluster.data) / "oakgall.db"
    with closing(sqlite3.connect(sqlite)) as database:
        database.executescript((stored / "oakgall.sql").read_text())
        if without_windows:
            database.executescript("UPDATE jobs SET windows = NULL, resumes = NULL; DELETE FROM windows")
        if cluster.options:
            copy_to_postgresql(database, cluster.options[-1])


def copy_to_postgresql(sqlite, url):
    sqlite.row_factory, tables = sqlite3.Row, MetaData()
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        create_first_schema(connection)
        tables.reflect(connection, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if rows := sqlite.execute(f"SELECT * FROM {table.name}").fetchall():
                connection.execute(table.insert(), list(map(dict, rows)))
    engine.dispose()
