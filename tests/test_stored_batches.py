"""Long capture batches that release 0.2.0 left unfinished are completed, on both databases.

`stored/long-batches/` has its task database and file store. Each job has the same scan of 16 pages: a document of ten,
a separator sheet, and a document of five. The pages 9 and 16 are illegible. Both documents are longer than the ranges
in which a stage takes pages, and that release copied a document's findings to each range.
"""

from pathlib import Path

import pytest

from tests.cluster import Cluster
from tests.devices.functions.capture.batches import texts
from tests.flows.test_capture import decide, reviews
from tests.stored.restore import restore
from tests.test_stored import files_of, stored_job

STORED = Path(__file__).with_name("stored") / "long-batches"


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, database_options):
    cluster = Cluster(tmp_path_factory.mktemp("batches"), options=database_options())
    restore(cluster, STORED)
    with cluster:
        yield cluster


def test_a_half_reviewed_batch_keeps_its_decision_and_its_draft(upgraded):
    job = stored_job(upgraded, "half-reviewed")
    before, history = reviews(upgraded, job), upgraded.history(job)
    for action in "claim", "approve":
        upgraded.http.post(f"{before[1]}/{action}").raise_for_status()
    first, second = map(texts, files_of(upgraded, "half-reviewed"))
    assert (len(first), first[8], len(second), second[4]) == (10, "Signed: Ann", 5, "Signed: Bob")
    assert reviews(upgraded, job) == before
    assert {step["stage"] for step in upgraded.history(job)[len(history) :]} == {"review", "amend", "add-text"}


@pytest.mark.parametrize(("cmd_id", "action"), [("half-recognised", "resume"), ("cancelled", "retry")])
def test_the_findings_of_a_half_recognised_batch_follow_their_pages(upgraded, cmd_id, action):
    job = stored_job(upgraded, cmd_id)
    upgraded.steer(job, action).raise_for_status()
    assert upgraded.settled(job)["waiting_for"] == "a verifier, for 2 documents"
    for path in reviews(upgraded, job):
        decide(upgraded.http, path)
    findings = [(each["document"], each["code"], each.get("page")) for each in upgraded.settled(job)["findings"]]
    assert findings == [
        ("tray-001.pdf", "page-illegible", 9),
        ("tray-002.pdf", "separator-dropped", None),
        ("tray-002.pdf", "page-illegible", 5),
    ]
    assert [step["stage"] for step in upgraded.history(job)].count("recognize") == 16
