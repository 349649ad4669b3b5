"""The jobs on objects that release 0.2.0 left unfinished still finish, on both databases.

`stored/renditions/` has that release's task database, file store and source folder. Its topology gave `rendition` and
`reset` the language `deu`, and the widths 120 and 130. It had made the renditions of `read.pdf`, `reset.pdf` and
`deleted.pdf`, and had read 3 of the 30 pages of `long.pdf`. The other jobs were waiting for an execution window.
"""

import shutil
from pathlib import Path

import pytest

from tests.cluster import Cluster
from tests.flows.test_renditions import text_in, worked
from tests.stored.restore import restore
from tests.test_stored import stored_job

STORED = Path(__file__).with_name("stored") / "renditions"
TOPOLOGY = """
extends: default
sources: {docs: {type: folder, path: documents}}
targets: {out: {type: folder, path: .}}
"""


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, database_options):
    cluster = Cluster(tmp_path_factory.mktemp("renditions"), TOPOLOGY, database_options())
    restore(cluster, STORED, without_windows=True)
    with cluster:
        yield cluster


def finish(cluster, cmd_id, action="resume"):
    cluster.steer(job := stored_job(cluster, cmd_id), action).raise_for_status()
    job = cluster.settled(job)
    assert job["state"] == "succeeded", job
    return job


def stored(cluster, key, kind, **query):
    """Returns a rendition, and checks that no job had to make it."""
    jobs = cluster.http.get("/v1/jobs").json()
    answer = cluster.http.get(f"/v1/documents/docs/{key}", params={"as": kind, **query}).raise_for_status()
    assert len(cluster.http.get("/v1/jobs").json()) == len(jobs)
    return answer


def refresh_version(cluster, key):
    """A copied file has a new version in a folder source, which costs one fetch."""
    assert worked(cluster.run("rendition", source="docs", key=key, make="pagecount")) == {"fetch"}


def test_stored_renditions_are_served_without_new_work(upgraded):
    refresh_version(upgraded, "read.pdf")
    assert "Prüfung" in stored(upgraded, "read.pdf", "text").text
    assert "Prüfung" in text_in(stored(upgraded, "read.pdf", "pdf").content)
    stored(upgraded, "read.pdf", "thumbnail", width=120)


def test_a_waiting_job_keeps_the_language_and_width_of_its_topology(upgraded):
    finish(upgraded, "waiting-rendition")
    assert "Größere Änderungen für Schüler" in stored(upgraded, "new.pdf", "text").text
    stored(upgraded, "new.pdf", "thumbnail", width=120)


def test_a_waiting_reset_reuses_the_recognised_words(upgraded):
    assert worked(finish(upgraded, "waiting-reset")) == {"fetch", "convert", "render", "add-text"}
    assert "Büro" in text_in(stored(upgraded, "reset.pdf", "pdf").content)
    stored(upgraded, "reset.pdf", "thumbnail", width=130)


def test_a_job_in_ocr_reads_no_page_twice(upgraded):
    history = upgraded.history(finish(upgraded, "half-read"))
    assert [step["stage"] for step in history].count("recognize") == 30
    assert stored(upgraded, "long.pdf", "text").text.count("Hafen") == 30


def test_a_waiting_job_still_delivers_and_a_failed_one_can_be_retried(upgraded):
    assert "deliver" in worked(finish(upgraded, "waiting-with-target"))
    shutil.copy(STORED / "documents/delivered.pdf", upgraded.folder / "documents/absent.pdf")
    finish(upgraded, "failed", "retry")
    assert "medlars" in stored(upgraded, "absent.pdf", "text").text


def test_a_waiting_delete_removes_its_object(upgraded):
    def keys():
        return {each["key"] for each in upgraded.http.get("/v1/documents").json()}

    before = keys()
    finish(upgraded, "waiting-delete")
    assert before - keys() == {"deleted.pdf"}
