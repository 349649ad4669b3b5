import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import count

import pytest
from sqlalchemy import MetaData, func, inspect, select, text
from sqlalchemy.exc import IntegrityError

from oakgall.controller.database import schema, tables
from oakgall.controller.database.drivers import open_engine
from oakgall.model.failure import Fault
from oakgall.storage.store import Store
from tests.stored.first_schema import create_first_schema
from tests.test_stored import RELEASES

INDEXES = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL",
    "postgresql": "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
}
MIGRATIONS_KEEP = "jobs", "history", "secrets", "callbacks", "reviews", "templates", "timetables", "windows", "roles"


@pytest.fixture
def connect(database_options, tmp_path):
    """Connects to a new, empty database."""

    def connect():
        *_, url = database_options() or [f"sqlite:///{tmp_path}/{next(numbers)}.db"]
        engine = open_engine(url, "test")
        stack.callback(engine.dispose)
        return stack.enter_context(engine.connect())

    numbers = count()
    with ExitStack() as stack:
        yield connect


def describe(connection):
    """Alembic's own comparison would miss check constraints, and the conditions and sort orders of indexes."""
    inspector = inspect(connection)
    described = {
        name: {
            "columns": {each["name"]: (str(each["type"]), each["nullable"], each["default"]) for each in columns},
            "key": inspector.get_pk_constraint(name)["constrained_columns"],
            "foreign keys": {each["name"]: each for each in inspector.get_foreign_keys(name)},
            "checks": {each["name"]: each["sqltext"] for each in inspector.get_check_constraints(name)},
            "unique": inspector.get_unique_constraints(name),
        }
        for (_, name), columns in inspector.get_multi_columns().items()
    }
    indexes = connection.scalars(text(INDEXES[connection.dialect.name]))
    return described, sorted(indexes)


def restore(connection, release):
    """Loads what a release stored, and returns its tables."""
    create_first_schema(connection)
    released = MetaData()
    released.reflect(connection, only=lambda name, _: name != "alembic_version")
    with closing(sqlite3.connect(":memory:")) as dump:
        dump.executescript((RELEASES[release] / "oakgall.sql").read_text())
        dump.row_factory = sqlite3.Row
        for table in released.sorted_tables:
            if rows := dump.execute(f"SELECT * FROM {table.name}").fetchall():
                connection.execute(table.insert(), list(map(dict, rows)))
    return released.tables


def count_rows(connection):
    return {name: connection.scalar(select(func.count()).select_from(text(name))) for name in MIGRATIONS_KEEP}


def test_the_migrations_give_the_declared_schema(connect):
    migrated, created = connect(), connect()
    create_first_schema(migrated)
    schema.prepare(migrated)
    schema.prepare(created)
    assert describe(migrated) == describe(created)
    version = text("SELECT version_num FROM alembic_version")
    assert migrated.scalar(version) == created.scalar(version)


@pytest.mark.parametrize("release", RELEASES)
def test_a_migration_removes_orphans_and_nothing_else(connect, release, tmp_path):
    connection = connect()
    old = restore(connection, release)
    expected = count_rows(connection)
    [(review, lateness), *_] = connection.execute(select(old["reviews"].c.id, old["reviews"].c.lateness))
    connection.execute(old["history"].insert().values(job=1, number=1, project="default", steps="[]", checkpoints="[]"))
    connection.execute(old["secrets"].insert().values(job=1, project="default", secrets="{}"))
    connection.execute(old["sessions"].insert().values(sha256="cookie", token="replaced", expires=9e9))
    connection.execute(old["windows"].insert().values(id=1, project="removed", definition="{}"))
    connection.execute(old["projects"].delete().filter_by(name="night"))  # It still has jobs and a timetable.

    schema.prepare(connection, Store(tmp_path))

    assert count_rows(connection) == expected
    assert "cookie" not in connection.scalars(select(tables.sessions.c.sha256)).all()
    assert {"night", "removed"} & set(connection.scalars(select(tables.projects.c.name))) == {"night"}
    assert connection.scalar(select(tables.reviews.c.rank).filter_by(id=review)) == -lateness != 0
    connection.execute(tables.jobs.delete())
    assert not connection.scalar(select(func.count()).select_from(tables.history))


def test_a_migration_limits_expiry_times_to_valid_dates(connect, tmp_path):
    connection = connect()
    old = restore(connection, "0.2.0")["jobs"]
    connection.execute(old.update().where(old.c.ended.is_not(None)).values(expires=9e11))
    schema.prepare(connection, Store(tmp_path))
    assert datetime.fromtimestamp(connection.scalar(select(func.max(tables.jobs.c.expires))), UTC).year == 9999


@pytest.mark.parametrize(
    ("table", "column", "damage"),
    [
        ("flows", "definition", "{"),
        ("flows", "definition", '{"stages": [{"run": "keep"}, 7]}'),
        ("jobs", "command", '[{"annexes": 7}]'),
        ("jobs", "command", '{"documents": [{"annexes": 7}]}'),
        ("history", "checkpoints", '[{"findings":'),
        ("history", "checkpoints", '[[7, {"findings": 7}]]'),
    ],
)
def test_damaged_rows_do_not_stop_a_migration(connect, tmp_path, table, column, damage):
    connection = connect()
    old = restore(connection, "0.2.0")[table]
    connection.execute(old.update().values({column: damage}))
    expected = count_rows(connection)
    schema.prepare(connection, Store(tmp_path))
    assert count_rows(connection) == expected
    assert set(connection.scalars(select(old.c[column]))) == {damage}


def test_a_migration_that_fails_changes_nothing(connect):
    connection = connect()
    old = restore(connection, "0.2.0")
    connection.execute(old["roles"].update().values(role="unheard-of"))
    connection.commit()
    before = describe(connection), count_rows(connection)
    with pytest.raises(IntegrityError, match="roles_role_check"):
        schema.prepare(connection)
    connection.rollback()
    assert (describe(connection), count_rows(connection)) == before


def test_a_database_of_a_later_release_is_refused(connect):
    connection = connect()
    schema.prepare(connection)
    connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Fault, match="9999"):
        schema.prepare(connection)
