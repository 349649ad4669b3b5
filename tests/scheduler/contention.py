"""Projects that compete for the slots of a random tree, in the world of simulation.py.

The checks see only what the leaves run and when jobs end. They know nothing of how the scheduler decides.
"""

from collections import Counter

from oakgall.model.document import Blob, Document
from oakgall.model.flow import Flow, Per, Stage
from oakgall.model.messages import Priorities, Task
from tests.scheduler.simulation import Inner, Leaf, World

PERIOD = 30
"""Seconds over which the projects' shares are measured."""


class Contest(World):
    """Every leaf offers both `a` and `b`, so all projects compete for every slot, whichever flows they use."""

    def __init__(self, seed, spare_slots):
        super().__init__(seed, checking=False)
        self.task_seconds, self.slot_seconds, self.leaves = {}, Counter(), []
        # Either every device at one depth runs its tasks in a sub-flow, or none does.
        self.sub_flow_depth = self.random.randint(0, 3)
        depth = self.random.randint(0, 2)
        self.plant(self.controller, depth, spare_slots)
        self.slots = sum(leaf.offer.slots for leaf in self.leaves)
        self.start()
        self.run_until(2)

    def plant(self, parent, depth, spare_slots):
        for _ in range(self.random.randint(1, 2)):
            if depth:
                child = Inner(self, parent)
                self.plant(child, depth - 1, spare_slots)
            else:
                child = Leaf(self, parent, ("a", "b"), self.random.randint(1, 3), spare_slots)
                self.leaves.append(child)
            parent.children.append(child)
            self.devices.append(child)
        if parent is self.controller or depth == self.sub_flow_depth:
            for name in "ab":
                parent.flows[name] = Flow((Stage(name, name, {"mark": name}, per=Per(1, "page")),))

    def seconds_for(self, task):
        seconds = self.task_seconds[task.project] * self.random.uniform(0.8, 1.2)
        self.slot_seconds[task.project] += seconds
        return seconds

    def check_result(self, task, results):
        pass

    def submit(self, project, pages, requester="r", rank=0, flow="a"):
        job, facts = next(self.numbers), {"page_count": pages, "poison": ""}
        document = Document(("1",), "scan", Blob(str(job), 9), facts=facts)
        self.controller.accept(Task(job, job, project, requester, rank, flow, [document], {}))
        return job

    def flood(self, project, task_seconds, seconds=PERIOD):
        """Submits enough work to fill all slots for `seconds`, with random jobs, ranks, requesters and flows."""
        pick, self.task_seconds[project] = self.random, task_seconds
        jobs, rank, flows = pick.choice([1, 20]), pick.choice([-1000, 0, 11_000]), pick.choice(["a", "b", "ab"])
        pages = int(seconds * self.slots / task_seconds / jobs) + 2 * self.slots
        for _ in range(jobs):
            self.submit(project, pages, pick.choice("rstu"), rank + pick.randint(0, 5), pick.choice(flows))

    def shares(self):
        """Returns each project's share of the slot time in the next period, after earlier tasks have finished."""
        self.run_until(self.now + 2)
        self.slot_seconds.clear()
        self.run_until(self.now + PERIOD)
        return {project: self.slot_seconds[project] / self.slot_seconds.total() for project in self.task_seconds}


def projects_get_equal_time(seed):
    world = Contest(seed, spare_slots=0)
    projects = world.random.sample("pqr", world.random.randint(2, 3))
    for project in projects:
        world.flood(project, world.random.choice([0.2, 1]))
        world.run_until(world.now + world.random.choice([0, 3]))
    shares = world.shares()
    assert all(abs(share * len(projects) - 1) < 0.15 for share in shares.values()), f"the shares are unequal: {shares}"


def a_project_that_is_put_ahead_gets_the_slots(seed):
    world = Contest(seed, spare_slots=0)
    for project in "pq":
        world.flood(project, 0.5, 2 * PERIOD)
    world.controller.from_parent([Priorities({"q": 1})])
    if world.random.random() < 0.5:  # Devices that join later must learn of it too.
        for device in world.controller.children:
            if isinstance(device, Inner):
                device.kill()
    assert world.shares()["q"] > 0.95, "the administrator's priority is not kept"


def hanging_tasks_hold_up_only_their_own_project(seed):
    world = Contest(seed, spare_slots=1)
    world.flood("hangs", 1000)
    world.run_until(world.now + world.random.choice([0.2, 5]))
    assert sum(len(leaf.running) for leaf in world.leaves) == world.slots, "a project alone does not use every slot"
    world.task_seconds["modest"] = 0.05
    job = world.submit("modest", pages=3, rank=-1000)
    world.run_until(world.now + 1)
    assert job in world.controller.outcomes, "a project waits for another's hanging tasks"


CHECKS = (
    projects_get_equal_time,
    a_project_that_is_put_ahead_gets_the_slots,
    hanging_tasks_hold_up_only_their_own_project,
)
