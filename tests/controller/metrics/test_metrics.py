import json

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from oakgall.controller.metrics.bottleneck import mark_bottleneck
from oakgall.model.queues import QueueView
from tests.cluster import Cluster, eventually

TOPOLOGY = """
devices:
  hall:
    flows:
      hold: [{run: probe, with: {sleep: 600}, timeout: 1d}]
    devices:
      probe: {function: probe, slots: 1}
flows:
  hold: [{run: hold}]
  quick: [{run: probe}]
"""
IDLE = QueueView("ocr", [], ["scanning/ocr"], 0, 0, "", 4, 0, 0, 0, 0, 0, False)


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("hall"), TOPOLOGY) as cluster:
        yield cluster


def scrape(cluster):
    families = text_string_to_metric_families(cluster.http.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_prometheus_gets_the_queues_and_the_bottleneck_is_the_function_below_the_longest(hall):
    hall.run("quick")
    held = [hall.run("hold", mode="async") for _ in range(12)]

    def settled():
        figures = scrape(hall)
        waiting = figures["oakgall_queue_depth", "hold"] + figures["oakgall_queue_depth", "probe"]
        return waiting == 11 and figures["oakgall_slots_busy", "probe"] == 1 and figures

    figures = eventually(settled)
    assert figures["oakgall_queue_depth", "hold"] > figures["oakgall_queue_depth", "probe"]
    assert (figures["oakgall_queue_bottleneck", "probe"], figures["oakgall_queue_bottleneck", "hold"]) == (1, 0)
    assert figures["oakgall_tasks_total", "probe", "succeeded"] == 1
    assert figures["oakgall_jobs_ended_total", "quick", "default", "succeeded"] == 1
    assert figures["oakgall_jobs_unended",] == 12
    assert figures["oakgall_device_state", "hall/probe", "ready"] == 1
    [advice] = [queue["advice"] for queue in hall.http.get("/v1/queues").json() if queue["bottleneck"]]
    assert "Give hall/probe more slots" in advice

    for job in held:
        hall.steer(job, "cancel")
    eventually(lambda: not scrape(hall)["oakgall_queue_bottleneck", "probe"])
    assert {job["id"] for job in held} <= {json.loads(line).get("job") for line in hall.log().splitlines()}


@pytest.mark.parametrize(
    ("figures", "advice"),
    [
        ({"depth": 9, "rate": 4, "mean_run": 1, "load": 1}, "Give scanning/ocr more slots"),
        ({"depth": 9, "rate": 2000, "mean_run": 0.0002, "load": 0.1}, "overhead dominates"),
        ({"rate": 2000, "mean_wait": 0.4, "mean_run": 0.0002, "load": 0.1}, "overhead dominates"),
        ({"rate": 0.02, "mean_run": 40, "load": 0.2, "batched": True}, "fewer documents in a task"),
        ({"depth": 9, "rate": 0.1, "mean_run": 40, "load": 1, "batched": True}, "other jobs get their turn"),
        ({"depth": 1, "slots": 0, "stuck": "No device offers 'ocr'."}, "connect a device"),
    ],
)
def test_advice_fits_the_cause(figures, advice):
    queues = [replace(IDLE, operation="export", rate=1, mean_run=0.1, load=0.03), replace(IDLE, **figures)]
    mark_bottleneck(queues)
    assert [queue.bottleneck for queue in queues] == [False, True]
    assert advice in queues[1].advice


def test_work_that_keeps_up_has_no_bottleneck():
    queues = [replace(IDLE, rate=0.05, mean_run=40, load=0.5)]
    mark_bottleneck(queues)
    assert not queues[0].bottleneck


def test_an_idle_operation_is_not_blamed_for_the_queue_of_another():
    queues = [replace(IDLE, operation="render", rate=1, mean_run=4, load=1), replace(IDLE, depth=9, load=0.5)]
    mark_bottleneck(queues)
    assert [queue.bottleneck for queue in queues] == [False, True]


def test_findings_are_counted_by_their_code(cluster):
    key = "oakgall_findings_total", "link-not-fetched", "default"
    before = scrape(cluster).get(key, 0)
    cluster.run("convert", ("counted.html", b"<html><p>Counted<img src='absent.png'></html>"))
    assert scrape(cluster)[key] == before + 1
