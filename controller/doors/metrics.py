"""The HTTP routes for the figures that the console shows."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from ...model.queues import QueueView
from ..tree_view import tree_view
from .routes import Call, Routes, json_response

if TYPE_CHECKING:
    from prometheus_client import Metric

routes = Routes()

_GAUGES = {
    "queue_depth": ("depth", "Tasks that wait, over the whole tree."),
    "queue_oldest_wait_seconds": ("oldest_wait", "How long the oldest of them has waited."),
    "queue_rate": ("rate", "Tasks a second, over the last minute."),
    "queue_load_ratio": ("load", "The share of its slots' time that the operation took, over the last minute."),
    "queue_bottleneck": ("bottleneck", "1 for the operation that holds the work up."),
    "slots": ("slots", "Slots of the ready devices that perform the operation."),
    "slots_busy": ("busy", "Those of them that are busy, with any operation."),
}


@routes.add("GET", "/v1/queues", gives={"application/json": list[QueueView]})
async def list_queues(call: Call) -> Response:
    """The queue of every operation, and which of them is the bottleneck."""
    return json_response(call.controller.metrics.queues())


@routes.add("GET", "/metrics", gives={"text/plain": str})
async def prometheus(call: Call) -> Response:
    """Queues, tasks and devices for Prometheus, and the jobs of the caller's projects."""
    from prometheus_client import generate_latest

    return Response(generate_latest(_Scrape(call)), media_type="text/plain; version=0.0.4")


class _Scrape:
    def __init__(self, call: Call) -> None:
        self._call = call

    def collect(self) -> "Iterator[Metric]":
        from prometheus_client import Metric, ProcessCollector

        def family(kind: str, name: str, about: str, labels: str, values: Mapping[Any, float]) -> Metric:
            metric = Metric(f"oakgall_{name}", about, kind)
            sample = metric.name + "_total" * (kind == "counter")
            for key, value in values.items():
                metric.add_sample(sample, dict(zip(labels.split(), key, strict=True)), value)
            return metric

        controller, requester = self._call.controller, self._call.requester
        queues, tallies = controller.metrics.queues(), controller.metrics.tallies.items()
        for name, (field, about) in _GAUGES.items():
            yield family(
                "gauge", name, about, "operation", {(each.operation,): getattr(each, field) for each in queues}
            )

        tasks = {(name, state): n for name, each in tallies for state, n in each.tasks.items()}
        yield family("counter", "tasks", "Attempts at tasks that have ended.", "operation state", tasks)
        for name, field, about in ("task_wait_seconds", "waited", "in queues"), ("task_run_seconds", "ran", "running"):
            seconds = {(operation,): getattr(each, field) for operation, each in tallies}
            yield family("counter", name, f"The time that they spent {about}.", "operation", seconds)

        ended = {key: n for key, n in controller.metrics.ended.items() if requester.may("viewer", key[0])}
        yield family("counter", "jobs_ended", "Jobs that have ended.", "project flow state", ended)
        yield family("gauge", "jobs_unended", "Jobs that have not.", "", {(): controller.jobs.unended})

        devices = [*tree_view(controller.topology, controller.root.device.statuses).devices]
        for device in devices:
            devices += device.devices
        yield family("gauge", "device_state", "1, by state.", "device state", {(d.path, d.state): 1 for d in devices})
        for name, field, about in ("device_slots", "slots", "Its slots."), ("device_busy", "busy", "Its busy slots."):
            yield family("gauge", name, about, "device", {(d.path,): getattr(d, field) for d in devices if d.function})
        yield from ProcessCollector(registry=None).collect()
