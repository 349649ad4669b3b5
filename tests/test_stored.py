"""What each release stored still opens whole.

`stored/VERSION/` is what a release left when it was killed: its task database as SQL, its file store, its topology
and its source folder. `answers.json` is what it answered just before. Never regenerate them: if a test here fails, the
product needs a migration. Jobs there are kept for a hundred years, and are known here by their `CmdId`.
The tests that only read come first, since the later ones change what they read.
"""

import hashlib
import json
from pathlib import Path

import pymupdf
import pytest

from tests.cluster import Cluster
from tests.stored.restore import restore

RELEASES = {folder.name: folder for folder in sorted(Path(__file__).with_name("stored").glob("[0-9]*"))}


@pytest.fixture(scope="module", params=RELEASES)
def stored(request):
    return RELEASES[request.param]


@pytest.fixture
def answers(stored):
    return json.loads((stored / "answers.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, stored):
    cluster = Cluster(tmp_path_factory.mktemp("stored"), (stored / "topology.yaml").read_text())
    restore(cluster, stored)
    (cluster.folder / "delivered").mkdir()
    with cluster:
        yield cluster


def stored_job(cluster, cmd_id):
    [job] = cluster.http.get("/v1/jobs", params={"cmd_id": cmd_id}).json()
    return job


def files_of(cluster, cmd_id):
    job = cluster.settled(stored_job(cluster, cmd_id))
    assert job["state"] == "succeeded", job
    return [cluster.download(file) for file in job["files"]]


def text_of(pdf):
    return " ".join(page.get_text() for page in pymupdf.open(stream=pdf))


def without_additions(answer, old):
    """An answer may have gained keys since the release."""
    if isinstance(answer, dict) and isinstance(old, dict):
        return {key: without_additions(value, old[key]) for key, value in answer.items() if key in old}
    if isinstance(answer, list) and isinstance(old, list) and len(answer) == len(old):
        return list(map(without_additions, answer, old))
    return answer


def test_projects_templates_windows_reviews_and_ended_jobs_read_as_they_did(upgraded, answers):
    for path, old in answers["json"].items():
        assert without_additions(upgraded.http.get(path).json(), old) == old, path


def test_results_templates_and_renditions_have_the_same_bytes(upgraded, answers):
    for path, sha256 in answers["sha256"].items():
        assert hashlib.sha256(upgraded.download({"href": path})).hexdigest() == sha256, path


def test_a_token_opens_what_it_did_and_a_revoked_one_nothing(upgraded):
    valid, revoked = (
        upgraded.http.get("/v1/projects", headers={"Authorization": f"Bearer {token}"})
        for token in ("erp-token", "revoked-token")
    )
    assert [(each["name"], each["role"]) for each in valid.json()] == [("night", "submitter")]
    assert revoked.status_code == 401


def test_a_timetable_is_kept(upgraded):
    assert "0 20 29 2 *" in upgraded.http.get("/v1/projects/night/timetables").text


def test_a_repeated_command_joins_its_old_job(upgraded):
    file = '<ParamGroup name="input"><File name="hello.txt">aGVsbG8=</File></ParamGroup>'
    command = f"<Command><CmdName>probe</CmdName><CmdId>succeeded</CmdId><Params>{file}</Params></Command>"
    answer = upgraded.http.post("/v1/commands", content=command, headers={"Content-Type": "application/xml"})
    assert answer.json()["id"] == stored_job(upgraded, "succeeded")["id"]


def test_a_repeated_command_with_assets_joins_its_old_job(upgraded, stored):
    if stored.name == "0.1.0":
        pytest.skip("it stored no such job")
    parts = [("file", "page1.html", "849e700a"), ("file", "page2.html", "192ea6f2"), ("asset", "words.css", "82f2e453")]
    files = [(kind, (name, next(stored.glob(f"files/*/{start}*")).read_bytes())) for kind, name, start in parts]
    answer = upgraded.http.post("/v1/flows/convert", files=files, data={"cmd_id": "waiting-with-assets"})
    assert answer.raise_for_status().json()["id"] == stored_job(upgraded, "waiting-with-assets")["id"]


@pytest.mark.parametrize(
    ("flow", "words"),
    [("typeset", "First figs"), ("convert", "limes"), ("ocr", "lemons"), ("capture", "melons"), ("export", "pears")],
)
def test_a_waiting_job_gives_its_pdf_under_the_flow_that_it_pinned(upgraded, flow, words):
    [pdf] = files_of(upgraded, f"waiting-{flow}")
    assert words in text_of(pdf)


def test_the_other_waiting_jobs_end_too(upgraded):
    assert files_of(upgraded, "waiting-render")[0].startswith(b"\x89PNG")
    assert b"pears" in files_of(upgraded, "waiting-text")[0]
    assert files_of(upgraded, "waiting-export") == [(upgraded.folder / "delivered/pears.pdf").read_bytes()]
    assert files_of(upgraded, "waiting-rendition") == []
    assert "pdf" in upgraded.http.get("/v1/documents/docs/offer.pdf?as=status").json()["made"]


def test_paused_jobs_can_be_resumed(upgraded):
    upgraded.steer(stored_job(upgraded, "paused"), "resume").raise_for_status()
    upgraded.http.put("/v1/projects/night/windows", json={"timezone": "UTC", "windows": []}).raise_for_status()
    upgraded.http.post("/v1/projects/night/resume").raise_for_status()
    assert files_of(upgraded, "paused") == files_of(upgraded, "outside-window") == [b"hello"]


def test_a_cancelled_job_can_be_retried(upgraded):
    job = stored_job(upgraded, "cancelled")
    assert upgraded.steer(job, "retry").json()["state"] in ("queued", "running")


def test_a_batch_in_review_is_approved_with_its_saved_draft(upgraded):
    [review] = upgraded.http.get("/v1/reviews", params={"project": "default"}).json()
    for action in "claim", "approve":
        upgraded.http.post(f"/v1/reviews/{review['id']}/{action}").raise_for_status()
    assert "about prunes" in text_of(files_of(upgraded, "in-review")[0])


def test_what_only_the_second_release_stored(upgraded, stored):
    """A job with a checkpoint, one with assets, and a batch of which one document was approved."""
    if stored.name == "0.1.0":
        pytest.skip("it stored none of these")
    assert "kiwis" in text_of(files_of(upgraded, "half-done")[0])
    history = upgraded.history(stored_job(upgraded, "half-done"))
    assert [step["stage"] for step in history].count("convert") == 1
    assert [text_of(pdf).split() for pdf in files_of(upgraded, "waiting-with-assets")] == [
        ["Page", number, "of", "olives"] for number in "12"
    ]

    [review] = upgraded.http.get("/v1/reviews", params={"project": "night"}).json()
    for action in "claim", "approve":
        upgraded.http.post(f"/v1/reviews/{review['id']}/{action}").raise_for_status()
    first, second = map(text_of, files_of(upgraded, "half-reviewed"))
    assert "about berries" in first and "about grapes" in second
    findings = [(each["document"], each["code"]) for each in stored_job(upgraded, "half-reviewed")["findings"]]
    assert findings == [("batch-001.pdf", "page-illegible"), ("batch-002.pdf", "blank-dropped")]
