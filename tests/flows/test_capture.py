"""The flow `capture` and its verification, over HTTP."""

import json
import re
import subprocess
from datetime import datetime

import httpx
import pymupdf

from tests.cluster import eventually
from tests.devices.functions.capture.batches import (
    batch,
    blank,
    letter,
    scribbled,
    smudged,
    subjects,
    texts,
    with_barcode,
)
from tests.paths import DOCS


def verifier(cluster, name, project="default", role="verifier"):
    grant = {"requester": name, "project": project, "role": role}
    token = cluster.http.post("/v1/tokens", json=grant).raise_for_status().json()["token"]
    return httpx.Client(base_url=cluster.url, headers={"Authorization": f"Bearer {token}"}, timeout=60)


def reviews(cluster, job):
    return [f"/v1/reviews/{each['id']}" for each in cluster.http.get("/v1/reviews", params={"job": job["id"]}).json()]


def decide(client, path, verdict="approve", **body):
    client.post(f"{path}/claim").raise_for_status()
    client.post(f"{path}/{verdict}", json=body).raise_for_status()


def results(cluster, job):
    return {file["name"]: subjects(cluster.download(file)) for file in cluster.settled(job)["files"]}


def in_review(cluster, *words, flow="capture", **params):
    """A job with a document of one page for each word."""
    job = cluster.run(flow, *((f"{word}.pdf", batch(letter(word))) for word in words), **params)
    assert job["state"] == "review", job
    return job


def test_a_clean_batch_is_cut_straightened_and_searchable_with_no_verifier(cluster):
    pages = (
        letter("apples"),
        letter("pears").rotate(180),
        with_barcode("SEP-7"),
        letter("plums").rotate(3, fillcolor=255),
    )
    job = cluster.run(
        "capture", ("tray.pdf", batch(*pages, blank())), separate="barcode", format="pdfa-2b", **{"drop-blank": "yes"}
    )
    assert results(cluster, job) == {"tray-001.pdf": ["apples", "pears"], "tray-002.pdf": ["plums"]}
    assert {"separator-dropped", "blank-dropped"} <= {finding["code"] for finding in job["findings"]}
    assert b"pdfaid" in cluster.download(job["files"][0])


def test_an_archive_copy_has_the_facts_of_a_plain_one(cluster):
    scan, facts = ("tray.pdf", batch(with_barcode("SEP-7"), letter("plums"))), []
    for format in "pdf", "pdfa-2b":
        job = cluster.run("capture", scan, separate="barcode", verify="always", format=format)
        decide(cluster.http, *reviews(cluster, job))
        facts += (file["facts"] for file in cluster.settled(job)["files"])
    plain, archived = facts
    assert {"verified_by", "separator", "source_pages", "confidence"} < plain.keys()
    assert archived | {"route": ""} == plain | {"route": ""}


def test_only_the_doubtful_document_waits_and_its_corrections_reach_the_text_layer(cluster):
    files = ("good.pdf", batch(letter("apples"))), ("poor.pdf", batch(smudged(), scribbled()))
    job = cluster.run("capture", *files)
    assert (job["state"], job["waiting_for"]) == ("review", "a verifier, for 1 document")
    [path] = reviews(cluster, job)
    review = cluster.http.get(path).json()
    assert (review["name"], review["pages"][1]["doubt"]) == ("poor.pdf", "unreadable")
    words = cluster.http.get(f"{path}/pages/1").json()["words"]
    [place] = [place for place, word in enumerate(words) if word["doubtful"]]
    pages = [
        {"number": 1, "corrections": [{"word": place, "text": "Łódź"}]},
        {"number": 2, "text": "Signed: Ann", "turn": 90},
    ]
    decide(cluster.http, path, pages=pages)
    good, poor = cluster.settled(job)["files"]
    first, second = texts(cluster.download(poor))
    assert "pepper left Łódź on Monday" in first
    assert second == "Signed: Ann"
    assert pymupdf.open(stream=cluster.download(poor))[1].rotation == 90
    assert (poor["facts"]["verified_by"], good["facts"].get("verified_by")) == ("admin", None)


def test_a_boundary_moves_into_a_document_that_needed_no_review(cluster):
    pages = letter("apples"), scribbled(), letter("pears"), blank(), letter("plums")
    job = cluster.run("capture", ("tray.pdf", batch(*pages)), separate="blank")
    [path] = reviews(cluster, job)
    assert cluster.http.get(f"{path}/neighbours/next").headers["content-type"] == "image/jpeg"
    decide(cluster.http, path, pages=[{"number": 2, "drop": True}, {"number": 3, "split": True}], join_next=True)
    assert results(cluster, job) == {"tray-001-1.pdf": ["apples"], "tray-001-2.pdf": ["pears", "plums"]}


def test_a_rejection_fails_that_document_alone_and_a_retry_asks_about_it_alone(cluster):
    job = in_review(cluster, "apples", "pears", verify="always")
    first, second = reviews(cluster, job)
    decide(cluster.http, first, "reject", reason="Coffee\0 on it")
    assert cluster.job(job)["waiting_for"] == "a verifier, for 1 document"
    decide(cluster.http, second)
    assert results(cluster, job) == {"pears.pdf": ["pears"]}
    error = cluster.job(job)["error"]
    assert (error["code"], error["message"]) == ("rejected", "'admin' rejected 'apples.pdf': Coffee on it")

    cluster.steer(job, "retry")
    assert cluster.settled(job)["waiting_for"] == "a verifier, for 1 document"
    decide(cluster.http, first)
    assert list(results(cluster, job)) == ["apples.pdf", "pears.pdf"]


def test_a_cancelled_job_leaves_the_queue_and_a_retry_brings_it_back(cluster):
    job = in_review(cluster, "apples", verify="always")
    [path] = reviews(cluster, job)
    cluster.steer(job, "cancel")
    assert job["id"] not in cluster.http.get("/v1/reviews").text
    assert "cancelled" in cluster.http.post(f"{path}/claim").json()["message"]
    cluster.steer(job, "retry")
    assert cluster.settled(job)["state"] == "review"
    decide(cluster.http, path)
    assert cluster.settled(job)["state"] == "succeeded"


def test_roles_and_projects_hold_on_every_review_route(cluster):
    cluster.http.put("/v1/projects/post-room").raise_for_status()
    job = in_review(cluster, "apples", verify="always", project="post-room")
    [path] = reviews(cluster, job)
    viewer, stranger = verifier(cluster, "victor", "post-room", "viewer"), verifier(cluster, "stella")
    for part in "", "/file", "/pages/1", "/pages/1/picture", "/pages/1/thumbnail":
        assert (viewer.get(path + part).status_code, stranger.get(path + part).status_code) == (200, 404)
    for method, action in ("PUT", "draft"), *(("POST", each) for each in ("claim", "release", "approve", "reject")):
        answers = [each.request(method, f"{path}/{action}", json={}) for each in (viewer, stranger)]
        assert [answer.status_code for answer in answers] == [403, 404]
    assert viewer.post("/v1/reviews/claim").status_code == 403
    assert stranger.post("/v1/reviews/claim", params={"project": "post-room"}).status_code == 404
    assert job["id"] not in stranger.get("/v1/reviews").text


def test_a_decision_that_cannot_be_carried_out_is_refused_with_its_cause(cluster):
    [path] = reviews(cluster, in_review(cluster, "apples", verify="always"))
    assert "Claim it first" in cluster.http.post(f"{path}/approve").text
    cluster.http.post(f"{path}/claim")
    for decision, cause in [
        ({"pages": [{"number": 2}]}, "no page 2"),
        ({"pages": [{"number": 1}, {"number": 1}]}, "twice"),
        ({"pages": [{"number": 1, "corrections": [{"word": 99, "text": "x"}]}]}, "no word 99"),
        ({"pages": [{"number": 1, "text": "a\0"}]}, "U+0000"),
        ({"pages": [{"number": 1, "turn": 45}]}, "45"),
        ({"pages": [{"number": 1, "rotate": 90}]}, "rotate"),
        ({"join_next": True}, "no next document"),
    ]:
        answer = cluster.http.post(f"{path}/approve", json=decision)
        assert (answer.status_code, cause in answer.json()["message"]) == (400, True), answer.text
    assert cluster.http.post(f"{path}/reject", json={"reason": " "}).status_code == 400
    assert [cluster.http.post(f"{path}/approve").status_code for _ in range(2)] == [204, 204]
    assert cluster.http.post(f"{path}/reject", json={"reason": "Too late"}).status_code == 409


def test_a_damaged_input_fails_alone_and_the_others_are_still_verified(cluster):
    job = cluster.run("capture", ("bad.pdf", b"%PDF-1.4 torn"), ("a.pdf", batch(letter("apples"))), verify="always")
    [path] = reviews(cluster, job)
    decide(cluster.http, path)
    assert results(cluster, job) == {"a.pdf": ["apples"]}
    assert [each["name"] for each in cluster.job(job)["error"]["documents"]] == ["bad.pdf"]


def test_a_missing_language_fails_the_job_and_troubles_no_verifier(cluster):
    job = cluster.run("capture", ("a.pdf", batch(letter("apples"))), language="xyz")
    assert (job["state"], job["error"]["code"]) == ("failed", "missing-language")


def test_a_review_survives_a_crash_and_nothing_is_read_twice(start_cluster, database_options):
    cluster = start_cluster(options=database_options())
    job = in_review(cluster, "apples", "pears", verify="always")
    first, second = (f"/v1/reviews/{cluster.http.post('/v1/reviews/claim').json()['id']}" for _ in range(2))
    assert cluster.http.post("/v1/reviews/claim").status_code == 204
    cluster.http.post(f"{first}/approve").raise_for_status()
    cluster.http.put(f"{second}/draft", json={"pages": [{"number": 1, "corrections": [{"word": 4, "text": "figs"}]}]})
    cluster.kill()
    cluster.up()
    assert cluster.job(job)["state"] == "review"
    cluster.http.post(f"{second}/approve").raise_for_status()
    cluster.kill()
    cluster.up()
    assert results(cluster, job) == {"apples.pdf": ["apples"], "pears.pdf": ["figs"]}
    assert [step["stage"] for step in cluster.history(job)].count("recognize") == 2


NIGHTS = {"timezone": "UTC", "windows": [{"days": ["mon", "tue"], "start": "20:00", "end": "06:00"}]}
MOVED_CLOCK = """
import pathlib, time
real, offset = time.time, float(pathlib.Path(__file__).with_name("offset").read_text())
time.time = lambda: real() + offset
"""


def test_a_batch_is_read_at_night_verified_by_day_and_exported_the_next_night(start_cluster, tmp_path):
    def set_clock(moment):
        (tmp_path / "offset").write_text(str(datetime.fromisoformat(moment).timestamp() - datetime.now().timestamp()))

    def restart_at(moment):
        cluster.kill()
        set_clock(moment)
        cluster.up()

    (tmp_path / "sitecustomize.py").write_text(MOVED_CLOCK)
    set_clock("2037-03-02T12:00Z")  # A Monday.
    cluster = start_cluster(env={"PYTHONPATH": str(tmp_path)})
    cluster.http.put("/v1/projects/default/windows", json=NIGHTS).raise_for_status()
    job = cluster.run("capture", ("a.pdf", batch(letter("apples"))), verify="always", format="pdfa-2b")
    assert (job["state"], reviews(cluster, job)) == ("paused", [])

    restart_at("2037-03-02T20:00Z")
    eventually(lambda: cluster.job(job)["state"] == "review")

    restart_at("2037-03-03T09:00Z")
    [path] = reviews(cluster, job)
    decide(cluster.http, path, pages=[{"number": 1, "corrections": [{"word": 4, "text": "figs"}]}])
    waiting = cluster.settled(job)
    assert waiting["state"] == "paused" and "2037-03-03T20:00" in waiting["waiting_for"]

    restart_at("2037-03-03T20:00Z")
    eventually(lambda: cluster.job(job)["state"] == "succeeded")
    assert results(cluster, job) == {"a.pdf": ["figs"]}
    assert [step["stage"] for step in cluster.history(job)].count("recognize") == 1


def test_the_manuals_examples_send_a_batch_and_verify_it(cluster, tmp_path):
    cluster.http.put("/v1/projects/manual").raise_for_status()
    grant = {"requester": "reader", "project": "manual", "role": "administrator"}
    token = cluster.http.post("/v1/tokens", json=grant).json()["token"]
    job = in_review(cluster, "apples", verify="always", project="manual")
    manual = (DOCS / "capture.md").read_text()
    send, verify = re.findall(r"^```sh\n(.*?)^```", manual, re.M | re.S)
    env = cluster.env | {"OAKGALL_URL": cluster.url}
    subprocess.run(["bash", "-euc", verify], env=env | {"OAKGALL_TOKEN": token}, check=True)
    assert results(cluster, job) == {"apples.pdf": ["Rotterdam"]}

    (tmp_path / "tray.pdf").write_bytes(batch(letter("pears"), blank()))
    sent = subprocess.check_output(["bash", "-euc", send], cwd=tmp_path, env=env)
    assert results(cluster, json.loads(sent)) == {"tray-001.pdf": ["pears"]}


TWO_VERIFIERS = """
extends: default
flows:
  countersign:
    - {run: review, with: {claim-seconds: 0.2}}
    - {name: second-opinion, run: review}
"""


def test_claims_lapse_and_exclude_in_a_flow_of_the_administrators_own(start_cluster):
    cluster = start_cluster(TWO_VERIFIERS)
    ann, ben = verifier(cluster, "ann"), verifier(cluster, "ben")
    job = in_review(cluster, "apples", flow="countersign")
    urgent = in_review(cluster, "pears", flow="countersign", priority=5)
    assert [each["job"] for each in ann.get("/v1/reviews").json()] == [urgent["id"], job["id"]]
    cluster.steer(urgent, "cancel")
    path = f"/v1/reviews/{ann.post('/v1/reviews/claim').json()['id']}"
    eventually(lambda: ben.post("/v1/reviews/claim").status_code == 200)
    assert "'ben' has claimed" in ann.post(f"{path}/approve").text
    ben.post(f"{path}/approve").raise_for_status()

    assert cluster.settled(job)["state"] == "review"
    path = f"/v1/reviews/{ann.post('/v1/reviews/claim').json()['id']}"
    assert [ben.post(f"{path}/{action}").status_code for action in ("claim", "release", "approve")] == [409] * 3
    assert cluster.http.post(f"{path}/release").json()["state"] == "waiting"
    decide(ben, path)
    assert cluster.settled(job)["state"] == "succeeded"
