"""Processes, disks and databases that fail."""

import os
import resource
import signal
from pathlib import Path

import psutil

from tests.cluster import eventually
from tests.postgres import Postgres


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_three_processes_lose_no_job_to_any_kill(start_rig, database_options):
    rig = start_rig(database_options(), apart=True)
    job = rig.send("nested", "hang", mode="async", callback="erp")
    os.kill(rig.hanging("hang"), signal.SIGKILL)
    rig.hanging("hang", 2)
    eventually(lambda: any(stage["name"] == "steps/first" for stage in rig.job(job)["stages"]))
    late = rig.send("nested", "late", mode="async")
    rig.kill("main")
    rig.up()
    rig.hanging("hang", 3)
    rig.kill("bottom")
    assert "device" in eventually(lambda: rig.job(job)["waiting_for"])
    rig.kill("middle")
    rig.release("hang")
    rig.join("bottom")
    rig.join("middle")
    assert [rig.download(rig.settled(each)["files"][0]) for each in (job, late)] == [b"hang", b"late"]
    assert rig.ran("hang") == ["first", *["second"] * 4, "third"]
    assert eventually(lambda: rig.receiver.about(job))[0][1]["state"] == "succeeded"


def test_a_stopped_device_is_given_up_and_its_late_result_counts_for_nothing(start_rig):
    rig = start_rig(apart=True, more="silence: 3s")
    job = rig.send("steps", "hang", mode="async")
    rig.hanging("hang")
    rig.processes["bottom"].send_signal(signal.SIGSTOP)
    rig.release("hang")
    rig.join("bottom", "replica")
    assert rig.settled(job)["state"] == "succeeded"
    rig.processes["bottom"].send_signal(signal.SIGCONT)
    eventually(lambda: sum(path.startswith("floor/worker") for path in rig.devices()) == 2)
    assert [step["stage"] for step in rig.history(job)] == ["first", "second", "third"]


def test_nothing_outlives_a_kill(start_rig):
    rig = start_rig()
    rig.send("steps", "parent", mode="async")
    engine, note = rig.hanging("parent"), rig.cues / "parent.child"
    child, scratch = eventually(lambda: note.exists() and note.read_text().split())
    family = [each.pid for each in psutil.Process(rig.processes["main"].pid).children(recursive=True)]
    assert {engine, int(child)} <= set(family) and (Path(scratch) / "litter").exists()
    rig.kill()
    eventually(lambda: all(map(is_gone, family)))
    # What stays is the one empty file by which hosts take turns to sweep the folder.
    assert [(path.name, path.stat().st_size) for path in (rig.data / "files/scratch").iterdir()] == [("lock", 0)]


def test_sigterm_lets_the_running_task_finish_and_keeps_it(start_rig):
    rig = start_rig()
    job = rig.send("nested", "hang", mode="async")
    rig.hanging("hang")
    rig.processes["main"].terminate()
    eventually(lambda: rig.http.get("/readyz").status_code == 503)
    assert rig.post("probe").status_code == 503
    rig.release("hang")
    assert rig.processes["main"].wait() == 0
    rig.kill()
    rig.up()
    assert rig.settled(job)["state"] == "succeeded"
    assert rig.ran("hang") == ["first", "second", "third"]


def let_the_second_step_end(rig):
    """While its result cannot be recorded, the third step does not start, since it may have side effects."""
    eventually(lambda: rig.devices()["floor/worker"]["busy"])
    rig.release("hang")
    eventually(lambda: not rig.devices()["floor/worker"]["busy"])
    assert rig.ran("hang") == ["first", "second"]


def test_a_full_disk_refuses_new_work_and_loses_none(start_rig):
    rig = start_rig()
    job = rig.send("steps", "hang", mode="async")
    rig.hanging("hang")
    controller = psutil.Process(rig.processes["main"].pid)
    controller.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    answer = rig.post("probe", ("large", bytes(50_000)))
    assert (answer.status_code, answer.json()["code"]) == (507, "disk-full")
    let_the_second_step_end(rig)
    assert rig.post("probe").status_code in (503, 507)
    controller.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert rig.settled(job)["state"] == "succeeded"


def test_a_database_that_is_briefly_unavailable_loses_nothing(start_rig):
    with Postgres() as postgres:
        rig = start_rig(["--database", postgres.new_database()])
        job = rig.send("steps", "hang", mode="async", callback="erp")
        rig.hanging("hang")
        postgres.stop()
        let_the_second_step_end(rig)
        postgres.start()
        assert eventually(lambda: rig.receiver.about(job))[0][1]["state"] == "succeeded"
        assert rig.job(job)["state"] == "succeeded"


def test_retention_removes_ended_jobs_and_only_their_files(start_rig, database_options):
    rig = start_rig(database_options(), more="retention: 1s")

    def stored():
        return {path.read_bytes() for path in (rig.data / "files").glob("??/*")}

    waiting = rig.run("probe", ("kept", b"kept"), ("shared", b"shared"), mode="async", sleep=600)
    rig.steer(waiting, "pause")
    rig.kill()
    rig.up()
    ended = rig.run("probe", ("shared", b"shared"), ("gone", b"gone"))
    eventually(lambda: rig.http.get(f"/v1/jobs/{ended['id']}").status_code == 404)
    eventually(lambda: len(list((rig.data / "files").glob("??/*"))) == 2)
    assert stored() == {b"kept", b"shared"}


def test_a_full_backlog_is_refused(start_rig):
    rig = start_rig(more="limits: {waiting-jobs: 1, file-bytes: 100}")
    assert "file-bytes" in rig.post("probe", ("large", bytes(101))).json()["detail"]
    first = rig.run("probe", mode="async", sleep=600, cmd_id="first")
    answer = rig.post("probe")
    assert (answer.status_code, "retry-after" in answer.headers) == (429, True)
    assert rig.run("probe", mode="async", sleep=600, cmd_id="first")["id"] == first["id"]
    rig.steer(first, "cancel")
    assert rig.run("probe")["state"] == "succeeded"
