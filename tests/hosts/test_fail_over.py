import asyncio
import signal

import psycopg
import pytest

from oakgall.controller.database.connection import Database
from oakgall.controller.database.lease import Lease
from oakgall.model.failure import Fault
from tests.cluster import eventually, free_port
from tests.hosts.rack import FLOWS, ONE_HOST, has_begun, inputs, logged, results, start_standby, status, turn_to
from tests.postgres import PgBouncer, Postgres


def rack():
    main = f"127.0.0.1:{free_port()}, 127.0.0.1:{free_port()}"
    return f"""
hosts: {{main: {{address: "{main}"}}, middle: {{address: "127.0.0.1:{free_port()}"}}}}
silence: 4s
devices:
  wing: {{host: middle, devices: {{far: {{function: probe, slots: 2, host: edge}}}}}}
{FLOWS}"""


def accepted(answer):
    """The job, or None if the database was away for longer than the lease lasts and it has not been renewed yet."""
    if answer.status_code == 503 and "cannot reach its database" in answer.text:
        return None
    return answer.raise_for_status().json()


def test_a_tree_on_postgresql_and_s3_outlives_a_kill_a_freeze_and_a_database_restart(start_cluster, s3_server):
    with Postgres() as postgres:
        storage = ["--storage", f"s3://{s3_server.new_bucket()}/files"]
        cluster = start_cluster(rack(), ["--database", postgres.new_database(), *storage], s3_server.env)
        cluster.join("edge", options=storage)  # Before its parent.
        cluster.join("middle", options=storage)
        second = start_standby(cluster, "second")
        assert (status(cluster.url), status(second), status(second, "/healthz")) == (200, 503, 200)
        assert cluster.http.get(f"{second}/readyz").headers["connection"] == "close"
        sent = inputs(10)
        job = cluster.run("probe", *sent, sleep=0.3, mode="async")
        has_begun(cluster, job)

        cluster.kill()
        turn_to(cluster, second)
        assert results(cluster, job) == sent
        assert len([step for step in cluster.history(job) if step["state"] == "succeeded"]) == len(sent)

        third = start_standby(cluster, "third")
        postgres.stop()
        postgres.start()
        sent = inputs(6)
        job = eventually(lambda: accepted(cluster.post("probe", *sent, sleep=0.3, mode="async")))
        has_begun(cluster, job)
        assert status(third) == 503, "a restart of the database is no reason to fail over"

        cluster.processes["second"].send_signal(signal.SIGSTOP)
        turn_to(cluster, third)
        assert results(cluster, job) == sent
        ended = cluster.job(job)
        cluster.processes["second"].send_signal(signal.SIGCONT)
        assert status(second) == 503
        logged(cluster, "lost the lease", "second")
        assert cluster.job(job) == ended

        assert cluster.kill("third", signal.SIGTERM) == 0
        turn_to(cluster, second)
        assert results(cluster, job) == sent
        assert not list((cluster.folder / "middle" / "cache").glob("??/*")), "files pass the middle host by"


@pytest.fixture(scope="module")
def pooler(postgres):
    with PgBouncer(postgres) as running:
        yield running


def test_behind_a_pooler_a_standby_leaves_a_live_controller_alone_and_follows_a_dead_one(
    start_cluster, pooler, tmp_path
):
    url = pooler.new_database()
    cluster = start_cluster(ONE_HOST, ["--database", url, "--storage", f"file://{tmp_path}/files"])
    second = start_standby(cluster, "second")
    job = cluster.run("probe", *(sent := inputs(2)))
    assert (status(cluster.url), status(second)) == (200, 503)

    cluster.processes["main"].send_signal(signal.SIGSTOP)
    with psycopg.connect(url, autocommit=True) as clock:  # So that only the end of its sessions can free the lease.
        clock.execute("UPDATE lease SET renewed = now() + interval '1 day'")
    cluster.kill()
    turn_to(cluster, second)
    assert results(cluster, job) == sent


@pytest.mark.parametrize("server", ["postgres", "pooler"])
def test_a_deposed_controller_can_write_nothing_even_if_it_froze_within_a_transaction(request, server):
    url = request.getfixturevalue(server).new_database()

    async def never():
        raise AssertionError("nobody alive holds the lease")

    async def main():
        old, new = Database(url), Database(url)
        await (lease := Lease(old)).prepare()
        async with lease.held(never, asyncio.Event()):
            await old.write(lambda connection: connection.exec_driver_sql("CREATE TABLE notes (note text)"))
        with old.engine.connect() as frozen:
            with psycopg.connect(url, autocommit=True) as clock:
                clock.execute("UPDATE lease SET renewed = now() - interval '1 min'")
            old.fence(frozen)
            frozen.exec_driver_sql("INSERT INTO notes VALUES ('half done')")
            async with Lease(new).held(never, asyncio.Event()):
                with pytest.raises(Fault, match="taken over"):
                    await old.write(lambda connection: connection.exec_driver_sql("INSERT INTO notes VALUES ('late')"))
                assert await new.write(lambda each: each.exec_driver_sql("SELECT * FROM notes").all()) == []
            frozen.invalidate()
        await asyncio.gather(old.close(), new.close())

    asyncio.run(main())


def test_a_standby_or_a_database_with_the_wrong_store_is_refused(start_cluster, postgres, tmp_path):
    database = ["--database", postgres.new_database()]
    cluster = start_cluster(ONE_HOST, database)
    cluster.run("probe", *inputs(1))
    up = ("up", cluster.file, "--http", "127.0.0.1:0", "--data", tmp_path / "other")

    standby = cluster.command(*up, *database, timeout=90)
    assert standby.returncode == 2 and "has its files in another store" in standby.stderr
    stranger = cluster.command(*up, "--storage", f"file://{cluster.data / 'files'}", timeout=90)
    assert stranger.returncode == 2 and "belongs to another task database" in stranger.stderr
    assert eventually(lambda: status(cluster.url) == 200)


def test_a_second_controller_on_one_sqlite_file_is_refused(start_cluster, tmp_path):
    cluster = start_cluster(ONE_HOST)
    (link := tmp_path / "link.db").symlink_to(cluster.data / "oakgall.db")
    options = ("--http", "127.0.0.1:0", "--data", tmp_path / "other", "--database", f"sqlite:///{link}")
    second = cluster.command("up", cluster.file, *options, timeout=90)
    assert second.returncode == 2 and "Another controller uses" in second.stderr
