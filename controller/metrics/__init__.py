"""Figures on queues, tasks and jobs, for the console and for Prometheus. They begin anew with the controller."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...model.flow import Stage
from ...model.messages import Queue, Step
from ...model.queues import QueueView
from ...topology.tree import Topology
from ..core import Core
from ..database.records import JobRecord
from .bottleneck import mark_bottleneck
from .tally import TICK, Tally

_RECENT = 60


class Metrics:
    def __init__(self, core: Core) -> None:
        self._root = core.root
        self._admission = core.admission
        self._offers = core.topology.root.offers
        self._stages = defaultdict[str, list[str]](list)
        self._divisible: set[str] = set()
        for flow, stage in _stages_of(core.topology):
            self._stages[stage.run].append(f"{flow}/{stage.name}")
            if stage.alone and not (stage.per and stage.per.size == 1):
                self._divisible.add(stage.run)
        self._active = asyncio.Event()
        self.tallies = defaultdict[str, Tally](Tally)
        self.ended = Counter[tuple[str, str, str]]()
        """Jobs by project, flow and state."""

    async def start(self) -> None:
        self._root.on_step.append(self._count_step)
        self._root.on_ended.append(self._count_ending)
        self._admission.amendments.append(lambda job: self._active.set())

    async def run(self) -> None:
        """Notes the depth of the queues, but only while there is work."""
        while True:
            self._active.clear()
            await asyncio.sleep(TICK)
            for operation, queues in self._waiting().items():
                self.tallies[operation].at(time.time()).depth = sum(queue.depth for queue in queues)
            if not self._root.backlog.residents:
                await self._active.wait()

    def queues(self) -> list[QueueView]:
        now, waiting, statuses = time.time(), self._waiting(), self._root.device.statuses.values()
        recent = {operation: tally.since(now - _RECENT) for operation, tally in self.tallies.items()}
        span = max(TICK, now - min((each.time for each in recent.values()), default=now))
        ran = defaultdict(float, {operation: each.ran for operation, each in recent.items()})
        depths = Counter({operation: sum(queue.depth for queue in queues) for operation, queues in waiting.items()})
        views: list[QueueView] = []
        for operation in sorted({*self._offers, *self._stages, *waiting, *recent}):
            queues, done = waiting.get(operation, []), recent.get(operation) or Tally().since(now)
            leaves = [
                each for each in statuses if each.slots and each.state == "ready" and operation in each.operations
            ]
            slots, busy = sum(leaf.slots for leaf in leaves), sum(leaf.busy for leaf in leaves)
            # While it has a queue it has a share of the slots busy now: by time run or, until a task ends, by depth.
            weights = ran if done.ran else depths
            rivals = sum(weights[each] for each in {each for leaf in leaves for each in leaf.operations})
            occupied = max(done.ran / span, busy * weights[operation] / rivals if queues and rivals else 0)
            view = QueueView(
                operation,
                self._stages.get(operation, []),
                [leaf.device for leaf in leaves],
                depth=depths[operation],
                oldest_wait=max(0, now - min((queue.since for queue in queues), default=now)),
                stuck=next((queue.stuck for queue in queues if queue.stuck), ""),
                slots=slots,
                busy=busy,
                rate=done.tasks / span,
                mean_wait=done.waited / (done.tasks or 1),
                mean_run=done.ran / (done.tasks or 1),
                load=min(1, occupied / slots) if slots else 0,
                batched=operation in self._divisible and done.batched > done.tasks / 2,
            )
            views.append(view)
        mark_bottleneck(views)
        return views

    def _waiting(self) -> dict[str, list[Queue]]:
        by_operation: dict[str, list[Queue]] = {}
        for status in self._root.device.statuses.values():
            for queue in status.queues:
                by_operation.setdefault(queue.operation, []).append(queue)
        return by_operation

    def _count_step(self, job: JobRecord, step: Step) -> None:
        self.tallies[step.operation].count(step, batched=step.total < len(job.command.documents))
        self._active.set()

    def _count_ending(self, job: JobRecord) -> None:
        self.ended[job.project, job.flow, job.state] += 1


def _stages_of(topology: Topology) -> Iterator[tuple[str, Stage]]:
    flows = [(name, signature.flow) for name, signature in topology.commands.items() if signature.flow]
    flows += (flow for _, device in topology.root.edges() for flow in device.flows.items())
    return ((name, stage) for name, flow in flows for stage in flow.stages)
