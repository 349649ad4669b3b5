"""Projects that compete in a real cluster, seen through HTTP and the command line."""

import socket

import pytest

from oakgall.devices.functions import installed
from oakgall.topology.tree import load
from tests.cluster import Cluster, eventually
from tests.controller.access.test_tokens import bearer, issue

TOPOLOGY = """
limits: {waiting-jobs: 60}
devices:
  floor: {devices: {room: {devices: {probe: {function: probe, slots: 1, spare-slots: 0}}}}}
flows:
  probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("fairness"), TOPOLOGY) as running:
        for project in "flood", "modest":
            running.http.put(f"/v1/projects/{project}").raise_for_status()
        yield running


def submit(cluster, project, count, **params):
    return [cluster.run("probe", project=project, mode="async", **params) for _ in range(count)]


def projects_in_order_of_ending(cluster, prepare):
    """`prepare` submits jobs while no device can begin them."""
    cluster.all_ready()
    cluster.http.post("/v1/tree/floor/room/probe/drain").raise_for_status()
    eventually(lambda: cluster.devices()["floor/room/probe"]["state"] == "draining")
    jobs = prepare()
    cluster.http.post("/v1/tree/floor/room/probe/resume").raise_for_status()
    ended = [cluster.settled(job) for job in jobs]
    assert {job["state"] for job in ended} == {"succeeded"}
    # Jobs that share a commit have the same `ended`, so the time of each one's task is compared instead.
    return [job["project"] for job in sorted(ended, key=lambda job: cluster.history(job)[-1]["ended"])]


def test_a_jobs_priority_does_not_put_it_ahead_of_another_project(cluster):
    order = projects_in_order_of_ending(
        cluster,
        lambda: submit(cluster, "flood", 20, priority=1000, sleep=0.06) + submit(cluster, "modest", 3, priority=-1000),
    )
    assert order[-5:] == ["flood"] * 5


def test_an_administrator_can_put_waiting_jobs_behind_and_that_outlasts_a_restart(cluster):
    def prepare():
        jobs = submit(cluster, "modest", 8, priority=1000, sleep=0.06) + submit(cluster, "flood", 8, sleep=0.06)
        assert cluster.command("project", "priority", "modest", "-5").returncode == 0
        return jobs

    assert projects_in_order_of_ending(cluster, prepare)[-4:] == ["modest"] * 4
    [change] = cluster.http.get("/v1/changes?limit=3").json()[1:2]
    assert (change["request"], change["detail"]) == ("PUT /v1/projects/modest/priority", "-5")
    cluster.kill()
    cluster.up()
    order = projects_in_order_of_ending(
        cluster, lambda: submit(cluster, "modest", 8, sleep=0.06) + submit(cluster, "flood", 8, sleep=0.06)
    )
    assert order[-4:] == ["modest"] * 4
    priorities = {each["name"]: each["priority"] for each in cluster.http.get("/v1/projects").json()}
    assert priorities == {"default": 0, "flood": 0, "modest": -5}
    cluster.http.put("/v1/projects/modest/priority", json={"priority": 0}).raise_for_status()


def test_only_an_administrator_of_every_project_sets_a_priority(cluster):
    chief = bearer(issue(cluster, "chief", "flood", "administrator"))
    assert cluster.http.put("/v1/projects/flood/priority", json={"priority": 1}, headers=chief).status_code == 403
    assert cluster.http.put("/v1/projects/flood/priority", json={"priority": 1001}).status_code == 400
    assert cluster.http.put("/v1/projects/nowhere/priority", json={"priority": 1}).status_code == 404


def test_a_project_that_fills_the_backlog_leaves_the_others_their_part(cluster):
    def refusal(project):
        answer = cluster.post("probe", project=project, mode="async")
        return answer.status_code, answer.json()["detail"]

    jobs = submit(cluster, "flood", 60, sleep=600)
    assert refusal("flood")[0] == 429
    jobs += submit(cluster, "modest", 20, sleep=600)
    cluster.kill()
    cluster.up()
    status, detail = refusal("modest")
    assert status == 429 and "'modest' would have more than its part of 20" in detail
    jobs += submit(cluster, "default", 1, sleep=600)
    for job in reversed(jobs):
        cluster.steer(job, "cancel")
    assert cluster.run("probe", project="flood")["state"] == "succeeded"


def test_a_hanging_source_holds_up_only_the_project_that_uses_it(tmp_path):
    (tmp_path / "a.txt").write_text("Some words.")
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        topology = f"""
        extends: default
        sources:
          silent: {{type: http, url: "http://127.0.0.1:{silent.getsockname()[1]}/{{key}}", timeout: 1h}}
          shelf: {{type: folder, path: ., projects: [modest]}}
        """
        with Cluster(tmp_path, topology) as cluster:
            cluster.http.put("/v1/projects/modest").raise_for_status()
            hanging = submit(cluster, "default", 10, source="silent", key="a.txt")
            eventually(lambda: cluster.devices()["transfer/carrier"]["busy"] == 4)
            for _ in range(3):
                assert cluster.run("probe", project="modest", source="shelf", key="a.txt")["state"] == "succeeded"
            eventually(lambda: cluster.devices()["transfer/carrier"]["busy"] == 4)
            assert not any(cluster.history(job) for job in hanging), "a running task was disturbed"


def test_a_long_task_after_many_short_ones_does_not_hold_another_project_up(tmp_path):
    """The short ones have the device ask for tasks ahead, so that it is the device that must use its spare slot."""
    with Cluster(tmp_path, TOPOLOGY.replace("spare-slots: 0", "spare-slots: 1")) as cluster:
        cluster.http.put("/v1/projects/modest").raise_for_status()
        no_ops = f"<Commands>{'<Command><CmdName>probe</CmdName></Command>' * 50}</Commands>"
        cluster.http.post("/v1/commands", content=no_ops).raise_for_status()
        submit(cluster, "default", 1, sleep=600)
        eventually(lambda: cluster.devices()["floor/room/probe"]["busy"])
        assert cluster.run("probe", project="modest")["state"] == "succeeded"


@pytest.mark.parametrize(
    ("device", "spare_slots"),
    [
        ("function: probe", 2),
        ("function: probe, slots: 1", 1),
        ("function: custom", 2),
        ("function: custom, slots: 4", 0),
        ("function: custom, slots: 4, spare-slots: 3", 3),
    ],
)
def test_the_slots_given_for_other_peoples_code_are_exceeded_only_on_request(tmp_path, device, spare_slots):
    file = tmp_path / "topology.yaml"
    file.write_text(f"{{devices: {{it: {{{device}}}, p: {{function: probe}}}}, flows: {{probe: [{{run: probe}}]}}}}")
    assert load(file, installed()).root.children[0].spare_slots == spare_slots


def test_projects_take_turns_with_a_verifier_unless_one_is_put_ahead(start_cluster, database_options):
    def claims():
        return [cluster.http.post("/v1/reviews/claim").json()["project"] for _ in range(4)]

    def queue():
        return [each["project"] for each in cluster.http.get("/v1/reviews").json()]

    cluster = start_cluster(TOPOLOGY + "  check: [{run: review}]", database_options())
    for project, priority in ("flood", 1000), ("modest", -1000):
        cluster.http.put(f"/v1/projects/{project}").raise_for_status()
        files = [(f"{n}.txt", b"words") for n in range(4)]
        assert cluster.run("check", *files, project=project, priority=priority)["state"] == "review"
    assert queue() == ["flood", "modest"] * 4
    assert claims() == ["flood", "modest"] * 2
    cluster.http.put("/v1/projects/modest/priority", json={"priority": 1}).raise_for_status()
    assert queue() == ["modest"] * 4 + ["flood"] * 4
    assert claims() == ["modest", "modest", "flood", "flood"]
