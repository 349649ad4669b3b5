"""Jobs with more results and findings than a list shows, on both databases."""

import io
import zipfile

import pytest
from lxml import etree

from tests.cluster import Cluster

COUNT = 2100
STEPS = """
from pathlib import Path
from oakgall.model.document import Finding
from oakgall.model.failure import Failure

def many(document, params, work):
    file, is_bad = document.file, document.name == "bad" and not Path(params["cure"]).exists()
    for number in range(COUNT):
        made = document.derive(f"{document.name}{number}", file).with_findings(Finding("note", f"{number}", 1, "a<b"))
        yield made.failed(Failure("bad", "It is bad.")) if is_bad else made
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory, database_options):
    folder = tmp_path_factory.mktemp("large")
    (folder / "steps.py").write_text(STEPS.replace("COUNT", str(COUNT)))
    flow = f"{{call: 'steps:many', per: 1 input, with: {{cure: {folder}/cure}}}}"
    with Cluster(folder, f"{{extends: default, flows: {{many: [{flow}]}}}}", database_options()) as running:
        yield running


def test_a_list_is_short_and_the_job_itself_is_whole(large):
    job = large.run("many", ("a", b"a"), cmd_id="whole")
    names = [f"a{number}" for number in range(COUNT)]
    assert ([file["name"] for file in job["files"]], len(job["findings"])) == (names, COUNT)
    assert [large.job(job)] == large.http.get("/v1/jobs", params={"cmd_id": "whole"}).json() == [job]
    [listed] = large.http.get("/v1/jobs", params={"limit": 1}).json()
    assert listed == job | {"files": job["files"][:100], "findings": job["findings"][:100]}
    assert (listed["file_count"], listed["finding_count"]) == (COUNT, COUNT)
    assert zipfile.ZipFile(io.BytesIO(large.download({"href": f"/v1/jobs/{job['id']}/files"}))).namelist() == names

    xml = etree.fromstring(large.http.get("/v1/jobs?limit=1", headers={"Accept": "application/xml"}).content)
    assert (xml[0].get("file_count"), len(xml[0].findall("File"))) == (str(COUNT), 100)
    assert dict(xml[0].find("Finding").attrib) == {"code": "note", "document": "a0", "page": "1", "part": "a<b"}


def test_results_come_in_pages(large):
    job = large.run("many", ("b", b"b"))
    pages, link = [], f"/v1/jobs/{job['id']}/results"
    while link:
        answer = large.http.get(link)
        pages.append(answer.json())
        link = answer.links.get("next", {}).get("url")
    assert list(map(len, pages)) == [1000, 1000, 100]
    assert [file for page in pages for file in page] == job["files"]


def test_a_retry_replaces_the_stored_results(large):
    job = large.run("many", ("bad", b"bad"), ("good", b"good"))
    [listed] = large.http.get("/v1/jobs", params={"state": "failed"}).json()
    assert (len(job["error"]["documents"]), len(listed["error"]["documents"])) == (COUNT, 100)
    assert listed["error"]["message"] == job["error"]["message"]
    (large.folder / "cure").touch()
    large.steer(job, "retry").raise_for_status()
    large.settled(job)
    stored = large.job(job)
    assert (stored["state"], len({file["name"] for file in stored["files"]})) == ("succeeded", 2 * COUNT)
