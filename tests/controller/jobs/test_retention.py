"""What goes when a job expires, and what stays."""

import sqlite3
from contextlib import closing

from tests.cluster import eventually

TOPOLOGY = """
extends: default
retention: 1s
sources:
  docs: {type: folder, path: docs}
"""


def stored(cluster):
    return {path.name for path in cluster.data.glob("files/??/*")}


def cached_lifetimes(cluster):
    with closing(sqlite3.connect(cluster.data / "oakgall.db")) as tasks:
        return {lifetime for (lifetime,) in tasks.execute("SELECT lifetime FROM cache")}


def test_a_jobs_cached_result_expires_with_it_but_a_sources_rendition_stays(start_cluster):
    cluster = start_cluster(TOPOLOGY)
    (cluster.folder / "docs").mkdir()
    (cluster.folder / "docs/kept.txt").write_text("An object of a source.")
    rendition = cluster.http.get("/v1/documents/docs/kept.txt").raise_for_status().content
    [result] = cluster.run("convert", ("secret.txt", b"The content of a job."))["files"]
    eventually(lambda: result["sha256"] not in stored(cluster) and "retention" not in cached_lifetimes(cluster))
    eventually(lambda: not cluster.http.get("/v1/jobs").json())
    assert cluster.http.get("/v1/documents/docs/kept.txt").content == rendition
    assert not cluster.http.get("/v1/jobs").json(), "it was not made anew"
