"""Removing a project that has been in use."""

import asyncio

import pytest
from sqlalchemy import select

from oakgall.controller.access import queries, removal
from oakgall.controller.database import job_changes, schema, tables
from oakgall.controller.database.connection import Database
from oakgall.controller.database.records import JobRecord, StoredCommand
from oakgall.model.failure import Fault
from tests.cluster import Cluster, eventually

TOPOLOGY = """
extends: default
retention: 1s
sources: {archive: {type: folder, path: archive, projects: [old]}}
"""
CLOSED = {"timezone": "UTC", "windows": [{"days": ["sun"], "start": "04:00", "end": "04:01"}], "flows": ["probe"]}


@pytest.fixture
def cluster(tmp_path, database_options):
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/a.txt").write_text("Some words.")
    with Cluster(tmp_path, TOPOLOGY, database_options()) as running:
        yield running


def test_a_project_is_removed_whatever_it_once_had_and_leaves_nothing_to_inherit(cluster, tmp_path):
    def refusal():
        answer = cluster.http.delete("/v1/projects/old")
        return answer.status_code == 409 and answer.json()["detail"]

    http = cluster.http
    http.put("/v1/projects/old").raise_for_status()
    http.put("/v1/projects/old/priority", json={"priority": 7}).raise_for_status()
    assert cluster.run("rendition", project="old", source="archive", key="a.txt")["state"] == "succeeded"
    assert cluster.command("template", "new", tmp_path / "note").returncode == 0
    assert cluster.command("template", "add", tmp_path / "note", "--project", "old").returncode == 0
    timetable = {"cron": "0 20 29 2 *", "command": "<Command><CmdName>probe</CmdName></Command>"}
    http.put("/v1/projects/old/timetables/leap-day", json=timetable).raise_for_status()
    http.put("/v1/projects/old/windows", json=CLOSED).raise_for_status()
    job = cluster.run("probe", project="old", mode="async", sleep=600)

    assert "jobs that have not ended" in refusal()
    cluster.steer(job, "cancel")
    assert "the template 'note'" in refusal()
    http.delete("/v1/templates/note?project=old").raise_for_status()
    assert "the timetable 'leap-day'" in refusal()
    http.delete("/v1/projects/old/timetables/leap-day").raise_for_status()
    eventually(lambda: http.delete("/v1/projects/old").status_code == 204)

    http.put("/v1/projects/old").raise_for_status()
    assert {"name": "old", "role": "administrator", "priority": 0} in http.get("/v1/projects").json()
    assert http.get("/v1/jobs?project=old").json() == []
    assert http.get("/v1/documents?project=old").json() == []
    assert http.get("/v1/projects/old/windows").json()["windows"] == []
    assert cluster.run("probe", project="old")["state"] == "succeeded"


def test_the_results_of_an_expired_job_go_with_its_project(tmp_path, database_options):
    def remove(connection):
        schema.prepare(connection)
        for job, project in (1, "old"), (2, "default"):
            queries.add_project(connection, project)
            record = JobRecord(job, project, "erp", "ocr", 0, None, "queued", StoredCommand("f"))
            job_changes.accept(connection, [record], {})
            connection.execute(tables.outcome_pages.insert().values(job=job, page=0, documents="[]"))
        connection.execute(tables.jobs.update().values(state="succeeded", ended=1, expires=2))
        removal.remove_project(connection, "old")
        return connection.scalars(select(tables.outcome_pages.c.job)).all()

    async def remaining():
        *_, url = database_options() or [f"sqlite:///{tmp_path}/tasks.db"]
        database = Database(url)
        try:
            return await database.write(remove)
        finally:
            await database.close()

    assert asyncio.run(remaining()) == [2]


def test_a_job_for_a_project_that_was_just_removed_is_refused_alone(tmp_path, database_options):
    async def accept_both():
        *_, url = database_options() or [f"sqlite:///{tmp_path}/tasks.db"]
        database = Database(url)
        try:
            await database.write(schema.prepare)
            await database.write(queries.add_project, "default")
            writes = (database.write(job_changes.accept, [job], {}) for job in (late, good))
            return await asyncio.gather(*writes, return_exceptions=True)
        finally:
            await database.close()

    late = JobRecord(1, "removed", "erp", "ocr", 0, None, "queued", StoredCommand("f"))
    good = JobRecord(2, "default", "erp", "ocr", 0, None, "queued", StoredCommand("f"))
    refusal, accepted = asyncio.run(accept_both())
    assert isinstance(refusal, Fault)
    assert (refusal.failure.code, accepted) == ("not-found", [good])


def test_a_project_is_removed_as_soon_as_its_template_is(start_cluster, tmp_path):
    cluster = start_cluster()
    cluster.http.put("/v1/projects/trial").raise_for_status()
    cluster.command("template", "new", tmp_path / "note", check=True)
    cluster.command("template", "add", tmp_path / "note", "--project", "trial", check=True)
    cluster.http.delete("/v1/templates/note?project=trial").raise_for_status()
    assert cluster.http.delete("/v1/projects/trial").status_code == 204
