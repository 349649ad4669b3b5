"""Counts tasks and jobs as they end, and sums up the queues of the whole tree by operation."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...devices.duty import Duty
from ...model.flow import Stage
from ...model.messages import Queue, Status, Step
from ...model.queues import QueueView
from ...topology.tree import Topology
from ..database.records import JobRecord
from ..jobs.services import JobServices
from .bottleneck import mark_bottleneck
from .operation_stats import TICK, OperationStats, Period

_RECENT = 60
"""Rates and means are computed over this many seconds."""


class _Snapshot:
    """The queues and the recent activity of every operation at one moment."""

    def __init__(self, now: float, waiting: dict[str, list[Queue]], recent: dict[str, Period]) -> None:
        self.now = now
        self.waiting = waiting
        self._recent = recent
        self.seconds = max([TICK, *(now - period.start for period in recent.values())])

    def done(self, operation: str) -> Period:
        return self._recent.get(operation) or Period(self.now)

    def depth(self, operation: str) -> int:
        return sum(queue.depth for queue in self.waiting.get(operation, []))

    def load(self, operation: str, leaves: list[Status]) -> float:
        """Returns the share of these devices' slot time that the operation uses."""
        if not leaves:
            return 0
        occupied = self.done(operation).ran / self.seconds
        if operation in self.waiting:  # Running tasks have not been counted yet.
            occupied = max(occupied, sum(leaf.busy for leaf in leaves) * self._share(operation, leaves))
        return min(1, occupied / sum(leaf.slots for leaf in leaves))

    def _share(self, operation: str, leaves: list[Status]) -> float:
        """Returns the operation's share of these devices' work: by run time or, if no task has ended, by depth."""
        competing = {each for leaf in leaves for each in leaf.operations}
        by_time = self.done(operation).ran > 0
        weights = {each: self.done(each).ran if by_time else self.depth(each) for each in competing}
        return weights[operation] / (sum(weights.values()) or 1)


class Metrics:
    def __init__(self, services: JobServices) -> None:
        self._root = services.root
        self._offers = services.topology.root.offers
        self._stages = defaultdict[str, list[str]](list)
        self._splittable: set[str] = set()
        """The operations whose tasks could be split by a smaller `per`."""
        for flow, stage in _stages_of(services.topology):
            self._stages[stage.run].append(f"{flow}/{stage.name}")
            if stage.alone and not (stage.per and stage.per.size == 1):
                self._splittable.add(stage.run)
        self.duty = Duty("metrics", self._sample_depths)
        self.by_operation = defaultdict[str, OperationStats](OperationStats)
        self.ended = Counter[tuple[str, str, str]]()
        """The number of ended jobs, by project, flow and state."""
        self.findings = Counter[tuple[str, str]]()
        """The number of findings in ended jobs, by project and code."""

    def job_admitted(self, job: JobRecord) -> None:
        self.duty.wake()

    async def _sample_depths(self) -> float | None:
        """Samples the depth of each queue once per tick, for as long as there are jobs."""
        await asyncio.sleep(TICK)
        for operation, queues in self._waiting().items():
            self.by_operation[operation].at(time.time()).depth = sum(queue.depth for queue in queues)
        return time.time() if self._root.backlog.loaded_jobs else None

    def queues(self) -> list[QueueView]:
        now = time.time()
        recent = {operation: stats.since(now - _RECENT) for operation, stats in self.by_operation.items()}
        snapshot = _Snapshot(now, self._waiting(), recent)
        operations = sorted({*self._offers, *self._stages, *snapshot.waiting, *recent})
        views = [self._view(operation, snapshot) for operation in operations]
        mark_bottleneck(views)
        return views

    def _view(self, operation: str, snapshot: _Snapshot) -> QueueView:
        queues, done = snapshot.waiting.get(operation, []), snapshot.done(operation)
        ready = (each for each in self._root.device.statuses.values() if each.slots and each.state == "ready")
        leaves = [leaf for leaf in ready if operation in leaf.operations]
        return QueueView(
            operation=operation,
            stages=self._stages.get(operation, []),
            devices=[leaf.device for leaf in leaves],
            depth=snapshot.depth(operation),
            oldest_wait=max([0, *(snapshot.now - queue.since for queue in queues)]),
            stuck=next((queue.stuck for queue in queues if queue.stuck), ""),
            slots=sum(leaf.slots for leaf in leaves),
            busy=sum(leaf.busy for leaf in leaves),
            rate=done.tasks / snapshot.seconds,
            mean_wait=done.waited / (done.tasks or 1),
            mean_run=done.ran / (done.tasks or 1),
            load=snapshot.load(operation, leaves),
            batched=operation in self._splittable and done.batched > done.tasks / 2,
        )

    def _waiting(self) -> dict[str, list[Queue]]:
        by_operation: dict[str, list[Queue]] = {}
        for status in self._root.device.statuses.values():
            for queue in status.queues:
                by_operation.setdefault(queue.operation, []).append(queue)
        return by_operation

    def step_reported(self, job: JobRecord, step: Step) -> None:
        self.by_operation[step.operation].count(step, batched=step.total < len(job.command.documents))
        self.duty.wake()

    def job_ended(self, job: JobRecord) -> None:
        self.ended[job.project, job.flow, job.state] += 1
        for document in job.outcome.documents if job.outcome else ():
            for finding in document.findings:
                self.findings[job.project, finding.code] += 1


def _stages_of(topology: Topology) -> Iterator[tuple[str, Stage]]:
    flows = [(name, signature.flow) for name, signature in topology.commands.items() if signature.flow]
    flows += (flow for _, device in topology.root.edges() for flow in device.flows.items())
    return ((name, stage) for name, flow in flows for stage in flow.stages)
