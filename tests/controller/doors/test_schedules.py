"""Windows and timetables on a real controller. Its clock is moved by a module that Python loads at start-up."""

import json
import re
from datetime import datetime

import pytest

from tests.cluster import eventually
from tests.paths import DOCS

NIGHTS = {"timezone": "Europe/Berlin", "windows": [{"days": ["sat"], "start": "20:00", "end": "06:00"}]}
WINDOWS = "/v1/projects/default/windows"
CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.read_text())
"""


@pytest.fixture
def rig(start_rig, database_options, tmp_path):
    def set_clock(text):
        (tmp_path / "next").write_text(str(datetime.fromisoformat(text).timestamp() - datetime.now().timestamp()))
        (tmp_path / "next").replace(tmp_path / "offset")

    (tmp_path / "sitecustomize.py").write_text(CLOCK)
    set_clock("2037-03-28T12:00+01")  # A Saturday. In the night the clocks go forward.
    rig = start_rig(database_options(), env={"PYTHONPATH": str(tmp_path)})
    rig.set_clock = set_clock
    return rig


def test_a_job_runs_only_in_the_windows_that_it_began_under(rig):
    rig.http.put(WINDOWS, json=NIGHTS | {"flows": ["nested"]}).raise_for_status()
    assert rig.http.get(WINDOWS).json() == NIGHTS | {"flows": ["nested"]}
    assert rig.run("probe")["state"] == "succeeded"
    job = rig.send("nested", "hang")
    assert job["state"] == "paused" and job["waiting_for"].endswith("2037-03-28T20:00:00+01:00")
    rig.steer(job, "resume")
    assert (rig.settled(job)["state"], rig.ran("hang")) == ("paused", [])

    rig.kill()
    rig.set_clock("2037-03-29T05:00+02")
    rig.up()
    rig.hanging("hang")
    rig.set_clock("2037-03-29T06:00+02")
    always = {"windows": [{"days": ["sun"], "start": "00:00", "end": "24:00"}]}
    rig.http.put(WINDOWS, json=always)  # Also has the controller look at its clock.
    assert rig.settled(job)["waiting_for"].endswith("2037-04-04T20:00:00+02:00")
    assert rig.send("nested", "new")["state"] == "succeeded"
    rig.release("hang")
    eventually(lambda: len(rig.history(job)) == 2)
    assert rig.ran("hang") == ["first", "second"]

    rig.set_clock("2037-04-04T20:00+02")
    rig.http.put(WINDOWS, json=always)
    eventually(lambda: rig.job(job)["state"] == "succeeded")
    assert rig.ran("hang") == ["first", "second", "third"]


def test_without_windows_paused_jobs_wait_for_one_resume(rig):
    assert "time zone" in rig.http.put(WINDOWS, json=NIGHTS | {"timezone": "Berlin"}).json()["detail"]
    rig.http.put(WINDOWS, json=NIGHTS)
    jobs = [rig.run("probe"), rig.run("probe")]
    rig.http.put(WINDOWS, json={"windows": []})
    assert rig.run("probe")["state"] == "succeeded"
    assert [rig.job(job)["waiting_for"] for job in jobs] == ["a resume"] * 2
    assert rig.http.post("/v1/projects/default/resume").json() == {"resumed": 2}
    assert [rig.settled(job)["state"] for job in jobs] == ["succeeded"] * 2


def test_a_timetable_runs_once_for_each_due_time_across_restarts(rig):
    url = "/v1/projects/default/timetables/nightly"
    table = {
        "cron": "30 2 * * *",
        "timezone": "Europe/Berlin",
        "command": "<Command><CmdName>probe</CmdName></Command>",
    }
    assert rig.http.put(url, json=table | {"cron": "0 0 31 2 *"}).status_code == 400
    assert rig.http.put(url, json=table | {"cron": "9" * 5000 + " * * * *"}).status_code == 400
    assert rig.http.put(url, json=table | {"command": "<Command/>"}).status_code == 400
    rig.http.put(url, json=table).raise_for_status()
    rig.set_clock("2037-03-30T12:00+02")
    for _ in range(2):
        rig.kill()
        rig.up()
    eventually(lambda: rig.http.get(url.rpartition("/")[0]).json()[0]["due"] == "2037-03-31T00:30:00Z")
    assert [job["cmd_id"] for job in rig.http.get("/v1/jobs").json()] == [
        "default/nightly/2037-03-30T00:30:00Z",
        "default/nightly/2037-03-29T01:00:00Z",
    ]
    assert [rig.http.delete(url).status_code for _ in range(2)] == [204, 404]


def put_timetable(rig, name, cron, params="", **more):
    command = f"<Command><CmdName>probe</CmdName><Params>{params}</Params></Command>"
    table = {"cron": cron, "command": command, **more}
    rig.http.put(f"/v1/projects/default/timetables/{name}", json=table).raise_for_status()


def jobs_of(rig, timetable):
    """Returns the jobs, oldest first."""
    jobs = rig.http.get("/v1/jobs", params={"limit": 1000}).json()
    return [job for job in reversed(jobs) if job["cmd_id"].split("/")[1] == timetable]


def test_a_timetable_that_catches_up_delays_no_other(rig):
    rig.set_clock("2037-03-28T12:00+01")
    put_timetable(rig, "often", "* * * * *", '<ParamGroup name="job"><Param name="sleep">0.5</Param></ParamGroup>')
    put_timetable(rig, "once", "* * * * *", catch_up="once")
    put_timetable(rig, "weekly", "0 10 * * sat")
    rig.kill()
    rig.set_clock("2037-04-04T12:00+02")
    rig.up()
    eventually(lambda: [job["state"] for job in jobs_of(rig, "weekly")] == ["succeeded"])
    eventually(lambda: len(jobs_of(rig, "often")) >= 3)
    missed = [job["cmd_id"] for job in jobs_of(rig, "often")]
    assert missed[:3] == [f"default/often/2037-03-28T11:0{minute}:00Z" for minute in (1, 2, 3)]
    assert len(missed) < 500  # Of 10,000.
    assert [job["cmd_id"] for job in jobs_of(rig, "once") if "-04-04T10:0" not in job["cmd_id"]] == [
        "default/once/2037-03-28T11:01:00Z"
    ]


def test_timetables_follow_a_clock_that_is_set_back(rig):
    rig.set_clock("2037-03-28T11:00+01")
    put_timetable(rig, "ticking", "* * * * * *", catch_up="once")
    eventually(lambda: jobs_of(rig, "ticking"))
    rig.set_clock("2037-03-28T12:00+01")
    eventually(lambda: any("T11:00" in job["cmd_id"] for job in jobs_of(rig, "ticking")))
    rig.set_clock("2037-03-28T11:00+01")
    eventually(lambda: [job for job in jobs_of(rig, "ticking") if job["cmd_id"].endswith("Z/2") and job["ended"]])


def test_a_job_is_retried_and_ends_after_its_creation_though_the_clock_is_set_back(rig):
    job = rig.send("steps", "crash", mode="async")
    eventually(lambda: any(step["state"] == "failed" for step in rig.history(job)))
    rig.set_clock("2037-03-28T11:00+01")
    job = rig.settled(job)
    assert datetime.fromisoformat(job["ended"]) >= datetime.fromisoformat(job["created"])


def test_the_manuals_examples_are_accepted(start_cluster):
    manual = (DOCS / "operating.md").read_text()
    windows, timetable = map(json.loads, re.findall(r"```json\n(.*?)```", manual, re.DOTALL))
    cluster = start_cluster()
    assert cluster.http.put(WINDOWS, json=windows).json() == windows
    assert cluster.http.put("/v1/projects/default/timetables/evenings", json=timetable).status_code == 204
