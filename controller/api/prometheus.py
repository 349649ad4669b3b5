"""Converts the controller's metrics to Prometheus metric families."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from ...devices.duty import unexpected_errors
from ...model.tree import DeviceView
from ..access import Requester
from ..app import Controller
from .tree_view import tree_view

Samples = Mapping[tuple[str, ...], float]
"""Maps the values of a metric's labels to the sample."""

_QUEUE_GAUGES = (
    ("queue_depth", attrgetter("depth"), "Waiting tasks in the whole tree."),
    ("queue_oldest_wait_seconds", attrgetter("oldest_wait"), "How long the oldest waiting task has waited."),
    ("queue_rate", attrgetter("rate"), "Tasks per second, over the last minute."),
    ("queue_load_ratio", attrgetter("load"), "The share of slot time used, over the last minute."),
    ("queue_bottleneck", attrgetter("bottleneck"), "1 for the operation that is the bottleneck."),
    ("slots", attrgetter("slots"), "Slots of the ready devices that perform the operation."),
    ("slots_busy", attrgetter("busy"), "Slots of those devices that are busy with any operation."),
)


@dataclass
class MetricsCollector:
    """Collects the metrics that one requester may see."""

    controller: Controller
    requester: Requester

    def collect(self) -> Iterator[Metric]:
        metrics, root = self.controller.metrics, self.controller.root
        queues = metrics.queues()
        for name, value_of, description in _QUEUE_GAUGES:
            yield _gauge(name, description, ["operation"], {(queue.operation,): value_of(queue) for queue in queues})

        operations = metrics.by_operation.items()
        tasks: Samples = {(name, state): count for name, stats in operations for state, count in stats.tasks.items()}
        yield _counter("tasks", "Finished attempts at tasks.", ["operation", "state"], tasks)
        waited: Samples = {(name,): stats.waited for name, stats in operations}
        yield _counter("task_wait_seconds", "Time that tasks spent in queues.", ["operation"], waited)
        ran: Samples = {(name,): stats.ran for name, stats in operations}
        yield _counter("task_run_seconds", "Time that tasks spent running.", ["operation"], ran)

        ended, findings = self._visible(metrics.ended), self._visible(metrics.findings)
        yield _counter("jobs_ended", "Jobs that have ended.", ["project", "flow", "state"], ended)
        yield _counter("findings", "Findings of jobs that have ended.", ["project", "code"], findings)
        yield _gauge("jobs_unended", "Jobs that have not ended.", [], {(): root.backlog.unfinished.total()})

        devices = list(_descendants(tree_view(self.controller.topology, root.device.statuses)))
        leaves = [device for device in devices if device.function]
        states: Samples = {(device.path, device.state): 1 for device in devices}
        yield _gauge("device_state", "1 for the current state of a device.", ["device", "state"], states)
        yield _gauge("device_slots", "Slots of a device.", ["device"], {(leaf.path,): leaf.slots for leaf in leaves})
        yield _gauge("device_busy", "Busy slots of a device.", ["device"], {(leaf.path,): leaf.busy for leaf in leaves})

        errors: Samples = {(duty,): count for duty, count in list(unexpected_errors.items())}
        yield _counter("unexpected_errors", "Unexpected exceptions that the controller has caught.", ["duty"], errors)
        yield from ProcessCollector(registry=None).collect()

    def _visible(self, counts: Mapping[Any, int]) -> Samples:
        """Returns the samples whose first label is a project that the requester may view."""
        return {labels: count for labels, count in counts.items() if self.requester.may("viewer", labels[0])}


def _descendants(device: DeviceView) -> Iterator[DeviceView]:
    for child in device.devices:
        yield child
        yield from _descendants(child)


def _gauge(name: str, description: str, labels: list[str], samples: Samples) -> Metric:
    return _with_samples(GaugeMetricFamily(f"oakgall_{name}", description, labels=labels), samples)


def _counter(name: str, description: str, labels: list[str], samples: Samples) -> Metric:
    return _with_samples(CounterMetricFamily(f"oakgall_{name}", description, labels=labels), samples)


def _with_samples(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for labels, value in samples.items():
        family.add_metric(labels, value)
    return family
