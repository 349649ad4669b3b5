"""The figures in Prometheus's format."""

from collections.abc import Iterator, Mapping
from operator import attrgetter

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from ...devices.duty import unexpected_errors
from ...model.tree import DeviceView
from ..access import Requester
from ..app import Controller
from .tree_view import tree_view

Samples = Mapping[tuple[str, ...], float]
"""By the values of their labels."""

_QUEUE_GAUGES = (
    ("queue_depth", attrgetter("depth"), "Tasks that wait, over the whole tree."),
    ("queue_oldest_wait_seconds", attrgetter("oldest_wait"), "How long the oldest of them has waited."),
    ("queue_rate", attrgetter("rate"), "Tasks a second, over the last minute."),
    ("queue_load_ratio", attrgetter("load"), "The share of its slots' time that it took, over the last minute."),
    ("queue_bottleneck", attrgetter("bottleneck"), "1 for the operation that holds the work up."),
    ("slots", attrgetter("slots"), "Slots of the ready devices that perform the operation."),
    ("slots_busy", attrgetter("busy"), "Those of them that are busy, with any operation."),
)


class Scrape:
    def __init__(self, controller: Controller, requester: Requester) -> None:
        self._controller = controller
        self._requester = requester

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._tasks()
        yield from self._jobs()
        yield from self._devices()
        errors: Samples = {(duty,): count for duty, count in list(unexpected_errors.items())}
        yield _counter("unexpected_errors", "Exceptions that the controller has contained.", ["duty"], errors)
        yield from ProcessCollector(registry=None).collect()

    def _queues(self) -> Iterator[Metric]:
        queues = self._controller.metrics.queues()
        for name, figure, about in _QUEUE_GAUGES:
            yield _gauge(name, about, ["operation"], {(queue.operation,): figure(queue) for queue in queues})

    def _tasks(self) -> Iterator[Metric]:
        tallies = self._controller.metrics.tallies.items()
        tasks: Samples = {(name, state): count for name, tally in tallies for state, count in tally.tasks.items()}
        yield _counter("tasks", "Attempts at tasks that have ended.", ["operation", "state"], tasks)
        waited: Samples = {(name,): tally.waited for name, tally in tallies}
        yield _counter("task_wait_seconds", "The time that they spent in queues.", ["operation"], waited)
        ran: Samples = {(name,): tally.ran for name, tally in tallies}
        yield _counter("task_run_seconds", "The time that they spent running.", ["operation"], ran)

    def _jobs(self) -> Iterator[Metric]:
        ended: Samples = {
            (project, flow, state): count
            for (project, flow, state), count in self._controller.metrics.ended.items()
            if self._requester.may("viewer", project)
        }
        yield _counter("jobs_ended", "Jobs that have ended.", ["project", "flow", "state"], ended)
        findings: Samples = {
            (project, code): count
            for (project, code), count in self._controller.metrics.findings.items()
            if self._requester.may("viewer", project)
        }
        yield _counter("findings", "Findings of jobs that have ended.", ["project", "code"], findings)
        yield _gauge("jobs_unended", "Jobs that have not.", [], {(): self._controller.jobs.unfinished})

    def _devices(self) -> Iterator[Metric]:
        devices = list(_below(tree_view(self._controller.topology, self._controller.root.device.statuses)))
        leaves = [device for device in devices if device.function]
        states: Samples = {(device.path, device.state): 1 for device in devices}
        yield _gauge("device_state", "1, by state.", ["device", "state"], states)
        yield _gauge("device_slots", "Its slots.", ["device"], {(leaf.path,): leaf.slots for leaf in leaves})
        yield _gauge("device_busy", "Its busy slots.", ["device"], {(leaf.path,): leaf.busy for leaf in leaves})


def _below(device: DeviceView) -> Iterator[DeviceView]:
    for child in device.devices:
        yield child
        yield from _below(child)


def _gauge(name: str, about: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"oakgall_{name}", about, labels=labels), samples)


def _counter(name: str, about: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(CounterMetricFamily(f"oakgall_{name}", about, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for labels, value in samples.items():
        family.add_metric(labels, value)
    return family
