"""Simulation.

The real scheduler runs over random trees, flows and faults, and merges identical work. Its invariants are checked after
every event, and each result is compared with one that is worked out without it. Each seed also makes projects compete
for the slots of a tree. The CPU figures are the time in all scheduler nodes for each task that a leaf ran. That tree
has two levels of logical devices above simulated leaves of one slot. It runs 200 jobs of 100 pages, one page to a task.
"""

from collections.abc import Iterator
from pathlib import Path

from oakgall.model.document import Blob, Document
from oakgall.model.flow import Flow, Per, Stage
from oakgall.model.messages import Task
from tests.scheduler.contention import CHECKS
from tests.scheduler.simulation import Inner, Leaf, World, simulate

from .harness import Row

SEEDS = 10_000


def cpu_per_task(leaves: int) -> float:
    world, width = World(0, checking=False), round(leaves ** (1 / 3))
    world.flows["read"] = world.controller.flows["read"] = Flow((Stage("s", "a", {"mark": "s"}, per=Per(1, "page")),))
    level = [world.controller]
    for _ in range(2):
        for parent in level:
            parent.children = [Inner(world, parent) for _ in range(width)]
        level = [child for parent in level for child in parent.children]
        world.devices += level
    for number in range(leaves):
        parent = level[number % len(level)]
        parent.children.append(Leaf(world, parent, ("a",), 1))
        world.devices.append(parent.children[-1])

    def begin() -> None:
        world.cpu = 0
        facts = {"page_count": 100, "poison": "", "poison_page": 0}
        for job in range(1, 201):
            document = Document(("1",), "scan", Blob(str(job), 9), facts=facts)
            world.controller.accept(Task(job, job, "p", "r", 0, "read", [document], {}))

    world.at(10, begin)
    world.run()
    return world.cpu / world.tasks


def measure(folder: Path) -> Iterator[Row]:
    broken = []
    for seed in range(SEEDS):
        try:
            simulate(seed)
            CHECKS[seed % len(CHECKS)](seed)
        except AssertionError as error:
            broken.append(seed)
            print(f"seed {seed}: {error}")
    yield Row(f"Seeds that break a promise, of {SEEDS:,}", str(len(broken)), target="0", met=not broken)
    for leaves in 10, 100, 1000:
        yield Row(
            f"Scheduler CPU a task, over three levels, at {leaves:,} leaves", f"{cpu_per_task(leaves) * 1e6:.0f} µs"
        )
