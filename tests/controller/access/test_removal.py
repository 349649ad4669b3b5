"""Removing a project that has been in use."""

import pytest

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
