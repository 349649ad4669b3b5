"""Sources and targets, through a running cluster."""

import pymupdf
import pytest

from oakgall.devices.functions import installed
from oakgall.model.failure import Fault
from oakgall.topology.tree import load
from tests.cluster import Cluster, eventually
from tests.foreign import Foreign

TOPOLOGY = """
extends: default
sources:
  customers:
    type: sql
    url: ${CRM}
    rows: letters/letter
    query: SELECT name, city, 'Welcome' AS subject, 'Glad to have you.' AS body FROM customers WHERE id = :key
  notes: {type: sql, url: "sqlite:///notes.db", query: "SELECT note FROM notes WHERE id = :key"}
  late: {type: folder, path: late}
  theirs: {type: folder, path: ., projects: [other]}
targets:
  out: {type: folder, path: out}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    crm = Foreign(postgres.new_database())
    crm.sql("CREATE TABLE customers AS SELECT 4711 AS id, 'Ink & <Paper> #1' AS name, 'Köln' AS city")
    with Cluster(tmp_path_factory.mktemp("sources"), TOPOLOGY, env={"CRM": crm.url}) as running:
        yield running


def test_naming_a_record_gives_a_delivered_letter(cluster):
    job = cluster.run("typeset", source="customers", key="4711", deliver="out", filename="letters/{name}.{ext}")
    assert [stage["name"] for stage in job["stages"]] == ["fetch", "typeset", "deliver"], job
    delivered = cluster.folder / "out" / job["files"][0]["name"]
    assert delivered.read_bytes() == cluster.download(job["files"][0])
    assert "Ink & <Paper> #1" in pymupdf.open(delivered)[0].get_text()


def test_an_sqlite_file_is_relative_to_the_topology(cluster):
    Foreign(f"sqlite:///{cluster.folder}/notes.db").sql("CREATE TABLE notes AS SELECT 'a' AS id, 'noted' AS note")
    assert cluster.download(cluster.run("probe", source="notes", key="a", wait=60)["files"][0]) == b"noted"


def test_a_missing_key_fails_at_once(cluster):
    answer = cluster.post("typeset", source="customers", key="1")
    job = answer.json()
    assert (answer.status_code, job["error"]["code"], job["stages"][0]["attempts"]) == (422, "missing-key", 1)


def test_a_source_that_is_down_is_retried(cluster):
    job = cluster.run("probe", source="late", key="a.txt", mode="async")
    eventually(lambda: "source-down" in str(cluster.history(job)))
    (cluster.folder / "coming").mkdir()
    (cluster.folder / "coming/a.txt").write_text("at last")
    (cluster.folder / "coming").rename(cluster.folder / "late")
    assert cluster.download(cluster.settled(job)["files"][0]) == b"at last"


def test_a_source_serves_only_its_projects(cluster):
    assert "unknown-source" in cluster.post("probe", source="theirs", key="topology.yaml").text


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ("{type: http, url: 'https://{key}.example/'}", "in its path or query"),
        ("{type: http, url: 'https://dms.example{key}/'}", "in its path or query"),
        ("{type: http, url: 'https://dms.example/{id}'}", "uses 'id'"),
        ("{type: http, url: 'https://dms.example/{key}', timeout: soon}", "not a length of time"),
        ("{type: sql, url: 'sqlite:///a', query: \"SELECT a FROM b WHERE c = ':key'\"}", "without quotes"),
        ("{type: s3, bucket: b, access-key: a}", "go together"),
        ("{type: ftp}", "is missing or unknown"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_line(tmp_path, declaration, cause):
    (tmp_path / "t.yaml").write_text(f"extends: default\nsources:\n  it: {declaration}")
    with pytest.raises(Fault, match=f"t.yaml:3: .*{cause}"):
        load(tmp_path / "t.yaml", installed())
