"""What the controller relies on in SQLite and PostgreSQL, however their servers and files are set up."""

import asyncio
import os
import sqlite3
from contextlib import closing, suppress

import psycopg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from oakgall.controller.database import lease, schema
from oakgall.controller.database.connection import Database, erase_from_log
from oakgall.controller.database.drivers import open_engine
from oakgall.model.failure import Fault
from tests.cluster import eventually


def sql(connection, statement, **values):
    result = connection.execute(text(statement), values)
    return result.scalar() if result.returns_rows else None


def with_database(url, use):
    async def main():
        database = Database(url)
        try:
            return await use(database)
        finally:
            await database.close()

    return asyncio.run(main())


def test_a_write_that_postgresql_can_never_take_fails_alone(postgres):
    async def use(database):
        await database.write(sql, "CREATE TABLE names (name text PRIMARY KEY)")
        names = "before", os.urandom(2000).hex(), "after"
        writes = [database.write(sql, "INSERT INTO names VALUES (:name) RETURNING name", name=each) for each in names]
        return await asyncio.gather(*writes, return_exceptions=True)

    before, refusal, after = with_database(postgres.new_database(), use)
    assert (before, refusal.failure.code, after) == ("before", "too-large", "after")


def test_a_mistake_in_a_query_does_not_pass_for_an_outage(tmp_path):
    with pytest.raises(OperationalError, match="no such table"):
        with_database(f"sqlite:///{tmp_path}/db", lambda database: database.write(sql, "DELETE FROM absent"))


def test_a_full_database_is_tried_once_so_that_it_stalls_nobody(tmp_path):
    tries = []

    def overfill(connection):
        tries.append(sql(connection, "PRAGMA max_page_count = 2"))
        sql(connection, "CREATE TABLE large AS SELECT zeroblob(100000)")

    with pytest.raises(Fault) as refusal:
        with_database(f"sqlite:///{tmp_path}/db", lambda database: database.write(overfill))
    assert (refusal.value.failure.code, len(tries)) == ("disk-full", 1)


def test_commits_are_durable_and_read_committed_whatever_the_server_prefers(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        for setting in "synchronous_commit = off", "default_transaction_isolation = serializable":
            admin.execute(f"ALTER DATABASE {admin.info.dbname} SET {setting}")
    query = "SELECT current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')"
    assert with_database(url, lambda database: database.write(sql, query)) == "on, read committed"


def test_a_new_database_must_be_able_to_hold_any_text(postgres):
    async def echo(database):
        await database.write(schema.prepare)
        return await database.write(sql, "SELECT CAST(:name AS text)", name="发票")

    assert with_database(postgres.new_database("SQL_ASCII"), echo) == "发票"
    with pytest.raises(Fault, match="has the encoding LATIN1"):
        with_database(postgres.new_database("LATIN1"), echo)


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Fault, match=r"needs 3\.35"):
        Database(f"sqlite:///{tmp_path}/db")
    assert not list(tmp_path.iterdir())


def test_the_hosts_variables_do_not_redirect_the_task_database(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.2")
    monkeypatch.setenv("PGOPTIONS", "-c search_path=other")
    assert with_database(url, lambda database: database.write(sql, "SELECT current_schema()")) == "public"


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text("notes " * 1000)
    with pytest.raises(Fault, match="not a database"):
        with_database(f"sqlite:///{file}", lambda database: database.write(sql, "SELECT 1"))
    assert file.read_text() == "notes " * 1000


def test_a_secret_that_is_deleted_during_a_backup_leaves_the_log_after_it(tmp_path):
    def erase(connection):
        sql(connection, "DELETE FROM secrets")
        erase_from_log(connection)

    def on_disk():
        return b"open sesame" in (tmp_path / "db-wal").read_bytes()

    async def use(database):
        await database.write(sql, "CREATE TABLE secrets AS SELECT 'open sesame' AS secret")
        with closing(sqlite3.connect(tmp_path / "db")) as backup:
            backup.executescript("BEGIN; SELECT * FROM secrets")
            await database.write(erase)
            assert on_disk()
        await asyncio.to_thread(eventually, lambda: not on_disk())
        assert {file.stat().st_mode & 0o77 for file in tmp_path.iterdir()} == {0}

    with_database(f"sqlite:///{tmp_path}/db", use)


def test_a_holder_gives_the_lease_up_when_its_renewal_gets_no_answer(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setattr(lease, "_GIVE_UP", 1)

    async def use(database):
        await (held := lease.Lease(database)).prepare()
        async with held.held(None, asyncio.Event()):
            with psycopg.connect(url) as other:
                other.execute("LOCK TABLE lease")
                await held.lost.wait()
                assert not held.certain

    with_database(url, use)


PIECES = ["a", ":", "/", "@", "?", "=", "&", ",", "%", "1", "[", "]", " ", "host", "port", "\0", ":memory:", "+x"]


@pytest.mark.filterwarnings("ignore:Query string argument")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "postgresql://", "postgres://", "sqlite:///./", "sqlite://a"]),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_address_gives_an_engine_or_a_refusal(tmp_path, monkeypatch, scheme, pieces):
    monkeypatch.chdir(tmp_path)
    with suppress(Fault):
        assert open_engine(scheme + "".join(pieces), "name").dialect.name in ("sqlite", "postgresql")
