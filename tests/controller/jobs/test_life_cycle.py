"""What becomes of jobs, on both databases."""

import psutil
from lxml import etree

from tests.cluster import eventually


def bulk(rig, count, **params):
    group = "".join(f'<Param name="{name}">{value}</Param>' for name, value in params.items())
    command = f"<Command><CmdName>probe</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>"
    return rig.http.post("/v1/commands", content=f"<Commands>{command * count}</Commands>")


def test_the_history_has_every_stage_of_a_nested_flow(rig):
    job = rig.send("nested", "plain")
    assert job["state"] == "succeeded"
    assert rig.download(job["files"][0]) == b"plain"
    history = rig.history(job)
    assert [step["stage"] for step in history] == ["steps/first", "steps/second", "steps/third", "steps"]
    assert all(step["device"] == "floor/worker" and "custom" in step["engine"] for step in history[:3])
    assert all(step["ran"] > 0 and step["waited"] >= 0 for step in history)
    assert job["expires"] > job["ended"]


def test_a_bad_document_fails_alone_and_a_retry_redoes_only_that(rig):
    answer = rig.post("steps", ("good-1", b"1"), ("bad-1", b"2"), ("good-2", b"3"))
    job = answer.json()
    assert (answer.status_code, job["state"], job["error"]["code"]) == (422, "failed", "damaged")
    assert [each["name"] for each in job["error"]["documents"]] == ["bad-1"]
    assert [file["name"] for file in job["files"]] == ["good-1", "good-2"]
    assert rig.ran("bad-1") == ["first", "second"]

    rig.release("bad-1")
    assert rig.steer(job, "retry").status_code == 202
    assert [file["name"] for file in rig.settled(job)["files"]] == ["good-1", "bad-1", "good-2"]
    assert rig.ran("bad-1") == ["first", "second", "second", "third"]
    assert rig.ran("good-2") == ["first", "second", "third"]
    assert rig.steer(job, "retry").status_code == 409


def test_the_files_of_a_large_job_follow_its_retry(rig):
    job = rig.send("steps", "bad-of-many", *(f"many-{number}" for number in range(101)))
    assert rig.download(job["files"][0]) == b"many-0"
    rig.release("bad-of-many")
    rig.steer(job, "retry")
    assert rig.download(rig.settled(job)["files"][0]) == b"bad-of-many"


def test_a_crash_is_tried_again(rig):
    job = rig.send("steps", "flaky")
    assert job["state"] == "succeeded"
    assert [stage["attempts"] for stage in job["stages"]] == [1, 2, 1]


def test_documents_that_crash_or_leak_take_no_other_with_them(rig):
    answer = rig.post("steps", ("crash", b"1"), ("bystander", b"2"), ("leak", b"3"))
    job = answer.json()
    assert answer.status_code == 500
    assert {each["name"]: each["code"] for each in job["error"]["documents"]} == {
        "crash": "engine-crashed",
        "leak": "out-of-memory",
    }
    assert [file["name"] for file in job["files"]] == ["bystander"]


def test_a_document_that_hangs_costs_one_deadline(rig):
    job = rig.send("hasty", "hang-forever")
    assert job["error"]["code"] == "timeout"
    assert rig.ran("hang-forever") == ["second"]


def test_cancel_kills_the_engine_and_is_called_back(rig):
    job = rig.send("nested", "hang-cancelled", mode="async", callback="erp")
    engine = rig.hanging("hang-cancelled")
    assert rig.job(job)["state"] == "running"
    assert rig.steer(job, "cancel").json()["state"] == "cancelled"
    eventually(lambda: not psutil.pid_exists(engine))
    assert eventually(lambda: rig.receiver.about(job))[0][1]["state"] == "cancelled"
    assert rig.steer(job, "pause").status_code == 409

    rig.release("hang-cancelled")
    rig.steer(job, "retry")
    assert rig.settled(job)["state"] == "succeeded"
    assert rig.ran("hang-cancelled") == ["first", "second", "second", "third"]


def test_pause_keeps_the_running_task_and_starts_no_other(rig):
    job = rig.send("nested", "hang-paused", mode="async")
    rig.hanging("hang-paused")
    paused = rig.steer(job, "pause").json()
    assert (paused["state"], paused["waiting_for"]) == ("paused", "a resume")
    rig.send("steps", "behind-the-withdrawal")
    rig.release("hang-paused")
    eventually(lambda: len(rig.history(job)) == 2)
    assert (rig.job(job)["state"], rig.ran("hang-paused")) == ("paused", ["first", "second"])
    rig.steer(job, "resume")
    assert rig.settled(job)["state"] == "succeeded"
    assert rig.ran("hang-paused") == ["first", "second", "third"]


def test_waiting_jobs_go_by_rank_and_say_what_they_wait_for(rig):
    blocker = rig.run("probe", sleep=600, mode="async")
    eventually(lambda: rig.devices()["floor/probe"]["busy"])
    assert rig.post("probe", **{"if-busy": "reject"}).status_code == 503
    low, lower = (rig.run("probe", mode="async", sleep=0.06) for _ in range(2))
    high = rig.run("probe", mode="async", priority=5, sleep=0.06)
    answer = rig.post("probe", wait=0, sleep=0.06)
    assert (answer.status_code, answer.headers["location"]) == (202, f"/v1/jobs/{answer.json()['id']}")
    assert rig.job(lower)["waiting_for"] == "a free slot for 'probe'"
    rig.steer(blocker, "cancel")
    ends = [rig.settled(job)["ended"] for job in (answer.json(), high, low, lower)]
    assert ends == sorted(ends)
    assert rig.post("probe", **{"if-busy": "reject"}).status_code == 200


def test_a_backlog_larger_than_memory_drains_and_can_be_listed(rig):
    jobs = bulk(rig, 4500, priority=7).json()
    assert {job["state"] for job in jobs} == {"succeeded"}
    assert len({job["id"] for job in jobs}) == 4500
    page = rig.http.get("/v1/jobs", params={"flow": "probe", "state": "succeeded", "limit": 1000})
    following = rig.http.get(page.links["next"]["url"])
    assert [job["id"] for job in page.json() + following.json()] == [job["id"] for job in jobs[::-1][:2000]]


def test_tasks_sent_ahead_come_back_when_one_proves_long(rig):
    bulk(rig, 200)
    slow = bulk(rig, 3, mode="async", sleep=600).json()
    eventually(lambda: sum(queue["depth"] for each in rig.devices().values() for queue in each["queues"]) == 2)
    for job in slow:
        assert rig.steer(job, "cancel").status_code == 200
    assert rig.run("probe")["state"] == "succeeded"


def test_a_callback_is_retried_until_accepted_and_can_be_replayed(rig):
    rig.receiver.down = True
    job = rig.send("steps", "bad-called", callback="erp")
    eventually(lambda: rig.receiver.refused)
    rig.receiver.down = False
    [(key, body)] = eventually(lambda: rig.receiver.about(job))
    assert body == job
    eventually(lambda: rig.http.get(f"/v1/jobs/{job['id']}/callbacks").json()[0]["answer"] == "HTTP 204")
    rig.steer(job, "callbacks/replay")
    assert eventually(lambda: rig.receiver.about(job)[1:]) == [(key, body)]


def test_a_callback_can_be_xml(rig):
    job = rig.run("probe", callback="xml")
    [body] = eventually(lambda: [body for _, body in rig.receiver.heard if job["id"] in body])
    assert etree.fromstring(body).findtext("State") == "succeeded"


def test_a_cmd_id_names_one_job(rig):
    first = rig.send("probe", "order", cmd_id="order-1")
    assert rig.send("probe", "order", cmd_id="order-1", mode="async", sleep=0)["id"] == first["id"]
    assert rig.post("probe", ("order", b"other"), cmd_id="order-1").status_code == 409
    assert [job["id"] for job in rig.http.get("/v1/jobs", params={"cmd_id": "order-1"}).json()] == [first["id"]]


def test_a_damaged_stored_file_is_named_and_heals_when_sent_again(rig):
    job = rig.send("steps", "hang-damaged", mode="async")
    rig.hanging("hang-damaged")
    [stored] = (path for path in (rig.data / "files").glob("??/*") if path.read_bytes() == b"hang-damaged")
    stored.write_bytes(b"bit rot")
    rig.release("hang-damaged")
    assert rig.settled(job)["error"]["code"] == "corrupt-file"
    rig.send("probe", "hang-damaged")
    rig.steer(job, "retry")
    assert rig.download(rig.settled(job)["files"][0]) == b"hang-damaged"
