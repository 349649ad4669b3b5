"""The stage `review` in a flow of the administrator's own, with many documents and with identical ones."""

import pytest

from tests.cluster import Cluster
from tests.flows.test_capture import decide

STEPS = """
from msgspec.structs import replace

def copies(document, params, work):
    for number in range(1, int(work.path(document.file).read_text()) + 1):
        yield replace(document, origin=(*document.origin, str(number)), name=f"copy-{number}")
"""
TOPOLOGY = """
devices: {custom: {function: custom}}
flows: {check: [{call: "steps:copies"}, {run: review, per: 1 document}]}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    (folder / "steps.py").write_text(STEPS)
    with Cluster(folder, TOPOLOGY) as running:
        yield running


def reviews(cluster, job):
    found = cluster.http.get("/v1/reviews", params={"job": job["id"], "limit": 1000}).raise_for_status().json()
    return {each["name"]: f"/v1/reviews/{each['id']}" for each in found}


def test_a_stage_that_the_scheduler_starts_in_many_turns_reaches_review_whole(cluster):
    job = cluster.run("check", ("a", b"10000"))
    assert job["waiting_for"] == "a verifier, for 10000 documents"
    # Its checkpoint brings it back to the stage with nothing to write first, so the review stage looks at once.
    cluster.steer(job, "cancel").raise_for_status()
    cluster.steer(job, "retry").raise_for_status()
    assert cluster.settled(job)["waiting_for"] == "a verifier, for 10000 documents"


def test_a_large_stage_keeps_its_reviews_when_its_job_comes_back_to_it(cluster):
    names = [f"copy-{number}" for number in range(1, 211)]
    job = cluster.run("check", ("a", b"210"))
    assert job["waiting_for"] == "a verifier, for 210 documents"
    waiting = reviews(cluster, job)
    assert list(waiting) == names
    for path in list(waiting.values())[:-1]:
        decide(cluster.http, path)

    # The job comes back to the stage with one document undecided, which is the last to arrive there.
    cluster.steer(job, "cancel").raise_for_status()
    cluster.steer(job, "retry").raise_for_status()
    assert cluster.settled(job)["waiting_for"] == "a verifier, for 1 document"
    assert reviews(cluster, job) == waiting
    decide(cluster.http, waiting[names[-1]])
    files = cluster.settled(job)["files"]
    assert [(file["name"], file["facts"]["verified_by"]) for file in files] == [(name, "admin") for name in names]


def test_a_retry_does_not_give_a_rejected_duplicate_the_approval_of_its_twin(cluster):
    job = cluster.run("check", ("a", b"2"))
    first, second = reviews(cluster, job).values()
    decide(cluster.http, first)
    decide(cluster.http, second, "reject", reason="It is a duplicate.")
    assert cluster.settled(job)["state"] == "failed"
    cluster.steer(job, "retry").raise_for_status()
    assert cluster.settled(job)["waiting_for"] == "a verifier, for 1 document"
