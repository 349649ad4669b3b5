"""An exception is injected into each duty in turn, in one running controller. injection.py does the injecting.

A new duty needs a test here that is marked with `injects`.
"""

import ast
import json
import re
import signal
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from pkgutil import resolve_name

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from oakgall.model.schedules import DAYS
from tests.cluster import Cluster, eventually, free_port
from tests.paths import ROOT
from tests.rig import SECRET, Receiver

SOURCE = ROOT.resolve()
TOPOLOGY = """
extends: default
hosts: {main: {address: "127.0.0.1:PORT"}}
sources:
  docs: {type: folder, path: docs}
callbacks:
  erp: {url: "RECEIVER", secret: "${HOOK_SECRET}"}
  retired: {url: "RECEIVER", secret: "${HOOK_SECRET}"}
intake:
  - {type: folder, path: jobs, flow: probe, poll: 20ms, settle: 20ms}
  - {type: queue, url: "sqlite:///dms.db", table: work, source: docs, queues: {live: {}}, poll: 20ms,
     status: {table: states, columns: {reason: reason}}, params: {make: parts}}
devices:
  far: {function: probe, host: edge, labels: [far]}
flows:
  probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}
  far: [{run: probe, labels: [far]}]
  inspect: [{run: inspect}]
  review: [{run: review}]
"""
POISON = "poison"
TESTED, TARGETS = set(), set()


def injects(duty, *targets):
    """The test's `arm` makes the targets raise. Afterwards, the error must be counted and the controller must work."""
    for target in targets:
        resolve_name(f"oakgall.{target}")  # A target that was renamed fails here, before any host starts.
    TESTED.add(duty)
    TARGETS.update(targets)
    return pytest.mark.parametrize("arm", [pytest.param((duty, targets), id=duty)], indirect=True)


class Injectable(Cluster):
    def __init__(self, folder):
        self.receiver = Receiver()
        topology = TOPOLOGY.replace("RECEIVER", self.receiver.url).replace("PORT", str(free_port()))
        options = ["--peers", "127.0.0.1", "--health", f"127.0.0.1:{free_port()}"]
        super().__init__(folder, topology, options, env={"PYTHONPATH": str(folder), "HOOK_SECRET": SECRET})
        (folder / "sitecustomize.py").write_bytes(Path(__file__).with_name("injection.py").read_bytes())
        (folder / "targets.txt").write_text("\n".join(TARGETS))
        for name in "armed", "passed", "docs":
            (folder / name).mkdir()
        self.sql("CREATE TABLE work (id INTEGER PRIMARY KEY, key TEXT, action TEXT, queue TEXT, owner TEXT)")
        self.sql("CREATE TABLE states (key TEXT PRIMARY KEY, state TEXT, reason TEXT)")

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "dms.db", timeout=60)) as connection, connection:
            return connection.execute(statement).fetchall()

    def send(self, flow, name, **params):
        return self.run(flow, (f"{name}.txt", name.encode()), **params)

    def document(self, key):
        (self.folder / "docs" / key).write_text(key)
        return {"source": "docs", "key": key}

    def counted(self, duty):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        [errors] = (family for family in families if family.name == "oakgall_unexpected_errors")
        return sum(sample.value for sample in errors.samples if sample.labels["duty"] == duty)

    def errors(self, host="main", **wanted):
        """The logged exceptions that were injected, with those values."""
        lines = (json.loads(line) for line in self.log(host).splitlines(keepends=True) if line.endswith("}\n"))
        return [line for line in lines if "Injected" in line.get("exception", "") and wanted.items() <= line.items()]

    def duties(self):
        """The name, file and line of each that a host has made."""
        return [line.split("\t") for line in (self.folder / "duties.txt").read_text().splitlines()]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Injectable(tmp_path_factory.mktemp("duties")) as running:
        assert "Error in sitecustomize" not in running.log(), "injection.py has failed"
        running.join("edge")
        running.all_ready()
        yield running
        running.receiver.shutdown()
        running.receiver.server_close()


class Arm:
    def __init__(self, cluster, duty, targets):
        self.cluster, self.duty, self.targets = cluster, duty, targets

    def __call__(self, text=POISON):
        """For every call whose arguments show the text."""
        for target in self.targets:
            (cue := self.cluster.folder / "cue").write_text(text)
            cue.rename(self.cluster.folder / "armed" / target)

    def once(self):
        self("")

    def wait_for_recovery(self):
        """Wait for the one exception, and then for a call that passes."""
        [target] = self.targets
        eventually(lambda: not (self.cluster.folder / "armed" / target).exists())
        (passed := self.cluster.folder / "passed" / target).unlink(missing_ok=True)
        eventually(passed.exists)

    def logged(self, **item):
        return eventually(lambda: self.cluster.errors(duty=self.duty, **item))


@pytest.fixture
def arm(request, cluster):
    arm = Arm(cluster, *request.param)
    before = cluster.counted(arm.duty)
    yield arm
    for cue in (cluster.folder / "armed").iterdir():
        cue.unlink()
    eventually(lambda: not arm.targets or cluster.counted(arm.duty) > before, 10)
    assert cluster.send("probe", "afterwards")["state"] == "succeeded"


def has_internal_error(job):
    return job["state"] == "failed" and job["error"]["code"] == "internal-error"


def test_every_duty_in_the_source_runs_here_and_has_a_test(cluster):
    written = {
        (str(file), str(node.lineno))
        for package in ("cli", "controller", "devices", "messenger", "storage")
        for file in (SOURCE / package).rglob("*.py")
        if "Duty(" in (text := file.read_text())
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Duty"
    }
    assert {(file, line) for _, file, line in cluster.duties()} == written
    assert {name for name, _, _ in cluster.duties()} <= TESTED


def test_the_first_round_of_every_duty_has_failed_and_been_logged(cluster):
    names = {name for name, _, _ in cluster.duties()}
    eventually(lambda: {error["duty"] for error in cluster.errors() + cluster.errors("edge")} >= names, 10)


@injects("scheduler", "scheduler.stage_run.StageRun.task_for")
def test_a_job_that_cannot_be_scheduled_fails(cluster, arm):
    arm()
    job = cluster.send("probe", POISON)
    assert has_internal_error(job)
    arm.logged(job=job["id"])


@injects("backlog", "controller.jobs.backlog._task")
def test_a_job_that_cannot_be_loaded_fails_and_the_next_of_its_lane_runs(cluster, arm):
    never = {"windows": [{"days": [DAYS[time.gmtime().tm_wday - 3]], "start": "00:00", "end": "00:01"}]}
    cluster.http.put("/v1/projects/default/windows", json=never).raise_for_status()
    bad, good = (cluster.send("probe", name, mode="async") for name in (POISON, "good"))
    cluster.http.put("/v1/projects/default/windows", json={}).raise_for_status()
    arm()
    assert cluster.http.post("/v1/projects/default/resume").json() == {"resumed": 2}
    assert [cluster.settled(job)["state"] for job in (bad, good)] == ["failed", "succeeded"]
    arm.logged(job=bad["id"])


@injects("journal", "controller.database.job_changes.record")
def test_a_job_whose_results_cannot_be_recorded_fails(cluster, arm):
    arm("text/plain")
    job = cluster.send("inspect", "unrecordable")
    assert has_internal_error(job)
    arm.logged(job=job["id"])


@injects(
    "listeners", "controller.metrics.metrics.Metrics.step_reported", "controller.metrics.metrics.Metrics.job_ended"
)
def test_a_listener_harms_neither_its_job_nor_the_listeners_after_it(cluster, arm):
    arm()
    job = cluster.send("probe", POISON)
    assert job["state"] == "succeeded"
    eventually(lambda: len(arm.logged(job=job["id"])) == 2)
    (cluster.folder / f"jobs/{POISON}-heard.txt").write_text("x")
    eventually((cluster.folder / f"jobs-results/{POISON}-heard.result.xml").exists)


@injects("callbacks", "controller.jobs.callbacks._Endpoint._sign")
def test_a_callback_is_given_up_and_the_next_is_delivered(cluster, arm):
    cluster.send("probe", "first", callback="erp")
    arm("erp-poison")
    bad, good = (cluster.send("probe", "a", callback="erp", cmd_id=name) for name in ("erp-poison", "erp-good"))
    eventually(lambda: cluster.receiver.about(good))
    [delivery] = eventually(lambda: [each for each in deliveries(cluster, bad) if each["answer"]])
    assert (delivery["due"], delivery["answer"]) == (None, "given up: internal-error")
    arm.logged(job=bad["id"])


def deliveries(cluster, job):
    return cluster.http.get(f"/v1/jobs/{job['id']}/callbacks").json()


@injects("reviews", "controller.reviews.stage._requests")
def test_a_job_whose_review_cannot_be_opened_fails_and_the_next_gets_its_own(cluster, arm):
    arm()
    job = cluster.send("review", POISON)
    assert has_internal_error(job)
    assert cluster.send("review", "good")["state"] == "review"
    arm.logged(job=job["id"])


@injects("cache", "controller.cache.entries.put")
def test_an_entry_that_cannot_be_cached_is_dropped_alone(cluster, arm):
    arm()
    assert [cluster.send("inspect", name)["state"] for name in (POISON, "cached")] == ["succeeded"] * 2
    eventually(lambda: "key" in arm.logged()[-1])
    with closing(sqlite3.connect(cluster.data / "oakgall.db")) as tasks:
        eventually(lambda: tasks.execute("SELECT 1 FROM cache WHERE body LIKE '%cached.txt%'").fetchall())


@injects("stage cache", "controller.cache.cache.Cache.find")
def test_a_result_that_cannot_be_looked_up_is_made_again(cluster, arm):
    cluster.send("inspect", "twice")
    arm.once()
    devices = [cluster.send("inspect", "twice")["stages"][0]["device"] for _ in range(2)]
    assert devices == ["converter/inspector", "cache"]


@injects("renditions", "controller.renditions.operations.RenditionOperations.look_up")
def test_a_job_whose_renditions_cannot_be_looked_up_fails(cluster, arm):
    arm()
    job = cluster.run("rendition", **cluster.document(POISON))
    assert has_internal_error(job)
    arm.logged(job=job["id"])


@injects("object states", "controller.renditions.states.record_unsuccessful_job")
def test_an_objects_failure_that_cannot_be_recorded_holds_no_other_up(cluster, arm):
    arm()
    bad, _ = (cluster.run("rendition", source="docs", key=f"missing-{name}") for name in (POISON, "too"))
    assert "missing-too" in [each["key"] for each in cluster.http.get("/v1/documents?state=failed").json()]
    arm.logged(job=bad["id"])


@injects("deletion", "controller.renditions.deletion.Deletion._remove_files")
def test_deletion_continues(cluster, arm):
    arm.once()
    assert cluster.run("delete", **cluster.document("deleted"))["state"] == "succeeded"
    eventually(lambda: not any((cluster.folder / "armed").iterdir()))
    (passed := cluster.folder / "passed" / arm.targets[0]).unlink(missing_ok=True)
    cluster.run("delete", **cluster.document("deleted"))
    eventually(passed.exists)


@injects(
    "jobs folder",
    "controller.doors.folder.commands._store_files",
    "controller.doors.folder.outbox.Outbox._write_results",
)
def test_an_input_that_cannot_be_read_or_answered_is_returned(cluster, arm):
    arm()
    (cluster.folder / f"jobs/{POISON}.txt").write_text("x")
    command = f"<Command><CmdName>probe</CmdName><CmdId>{POISON}</CmdId></Command>"
    (cluster.folder / "jobs/unanswerable.xml").write_text(command)
    (cluster.folder / "jobs/sound.txt").write_text("x")
    eventually((cluster.folder / "jobs-results/sound.result.xml").exists)
    for label in POISON, "unanswerable":
        eventually((reason := cluster.folder / f"jobs-errors/{label}.error.txt").exists)
        assert reason.read_text().startswith("internal-error")
        assert any(label in error.get("path", "") for error in arm.logged())


@injects("queue table", "controller.doors.queue.service.QueueService._serve_object")
def test_a_row_that_cannot_be_served_fails_and_the_next_is_served(cluster, arm):
    arm()
    for key in f"{POISON}-row", "sound-row":
        cluster.document(key)
        cluster.sql(f"INSERT INTO work (key, action, queue) VALUES ('{key}', 'rendition', 'live')")
    eventually(lambda: not cluster.sql("SELECT * FROM work"))
    assert cluster.sql("SELECT key FROM states WHERE state = 'failed'") == [(f"{POISON}-row",)]
    arm.logged(key=f"{POISON}-row")


@injects("windows", "controller.jobs.windows.next_open_period")
def test_windows_that_cannot_be_worked_out_stop_no_other_project(cluster, arm):
    arm("Asia/Tokyo")
    cluster.http.put("/v1/projects/tokyo").raise_for_status()
    nights = {"timezone": "Asia/Tokyo", "windows": [{"days": ["sat"], "start": "20:00", "end": "06:00"}]}
    cluster.http.put("/v1/projects/tokyo/windows", json=nights).raise_for_status()
    eventually(lambda: "version" in arm.logged()[-1])
    assert cluster.send("probe", "elsewhere")["state"] == "succeeded"


@injects("timetables", "controller.doors.timetable.service.Timetables._command")
def test_a_timetable_says_that_its_run_has_failed_and_the_next_is_sent(cluster, arm):
    url = "/v1/projects/default/timetables"
    table = {"cron": "* * * * * *", "command": "<Command><CmdName>probe</CmdName></Command>"}
    for name in POISON, "sound":
        cluster.http.put(f"{url}/{name}", json=table).raise_for_status()
    arm()
    arm.logged(timetable=POISON)
    eventually(lambda: "unexpected error" in (cluster.http.get(url).json()[0]["last"] or ""))
    before = cluster.http.get(url).json()[1]["last"]
    eventually(lambda: cluster.http.get(url).json()[1]["last"] != before)
    for name in POISON, "sound":
        cluster.http.delete(f"{url}/{name}")


@injects("metrics", "controller.metrics.metrics.Metrics._sample_depths")
def test_metrics_continue(cluster, arm):
    arm.once()
    job = cluster.run("probe", sleep=600, mode="async")
    arm.wait_for_recovery()
    cluster.steer(job, "cancel")


@injects("job expiry", "controller.database.job_changes.remove_expired")
def test_the_expiry_of_jobs_continues(arm):
    arm.once()
    arm.wait_for_recovery()


@injects("cache expiry", "controller.cache.entries.expiring_last_used")
def test_the_expiry_of_cached_results_continues(arm):
    arm.once()
    arm.wait_for_recovery()


@injects("collection", "storage.store.Store.collect")
def test_collection_continues(arm):
    arm.once()
    arm.wait_for_recovery()


@injects("link", "devices.leaf.Leaf.from_parent")
def test_a_device_is_linked_again_and_its_task_is_done(cluster, arm):
    arm.once()
    assert cluster.send("inspect", "relinked")["state"] == "succeeded"


@injects("eviction")
def test_a_joined_host_outlives_a_failed_eviction(cluster, arm):
    eventually(lambda: cluster.errors("edge", duty=arm.duty))
    assert cluster.send("far", "far")["state"] == "succeeded"


@injects("accept connections", "controller.web.server.listener._Server._make_room")
def test_the_next_connection_is_accepted(cluster, arm):
    arm.once()
    with suppress(httpx.TransportError):
        httpx.get(f"{cluster.url}/healthz", timeout=1)
    assert httpx.get(f"{cluster.url}/healthz", timeout=60).is_success


@injects("connection deadlines", "controller.web.server.listener._Server.check_deadlines")
def test_deadlines_are_checked_again(arm):
    arm.once()
    arm.wait_for_recovery()


@injects("relay", "cli.host.relay.Relay._find_leader")
def test_the_search_for_the_active_controller_continues(arm):
    arm.once()
    arm.wait_for_recovery()


@injects("removed callbacks", "controller.database.callbacks.give_up")
def test_deliveries_to_a_removed_callback_are_given_up(cluster, arm):
    cluster.receiver.down = True
    job = cluster.send("probe", "unheard", callback="retired")
    arm.once()
    cluster.file.write_text(re.sub(r"  retired:.*\n", "", cluster.file.read_text()))
    cluster.processes["main"].send_signal(signal.SIGHUP)
    [delivery] = eventually(lambda: [each for each in deliveries(cluster, job) if not each["due"]])
    assert "no longer declares" in delivery["answer"]
    eventually(lambda: re.search(f"{job['id']}.*callback given up", cluster.log()))
    cluster.receiver.down = False
