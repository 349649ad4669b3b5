"""Runs the real scheduler on a random tree, with random flows, jobs and faults that all come from one seed.

Only the leaves, the links, the cache and the task database are simulated. An operation marks each page that it sees, so
the right result of a job can be worked out without the scheduler. Like a real engine's files, the marks differ each
time that they are made. The operation `d` has side effects, and must always be given the same marks for a page. Many
jobs repeat the documents of earlier ones, so that their work is merged or found in the cache.
"""

import heapq
import math
import random
import time
from collections import Counter
from itertools import count

import msgspec
from msgspec.structs import replace

from oakgall.model.document import Blob, Document
from oakgall.model.failure import Failure
from oakgall.model.flow import Flow, Per, Rule, Stage
from oakgall.model.keys import content_key
from oakgall.model.messages import (
    Commit,
    Committed,
    Down,
    Drain,
    Finish,
    Offer,
    Offers,
    Priorities,
    Report,
    Task,
    Up,
    Withdraw,
)
from oakgall.scheduler.node import Node
from tests.scheduler.simulated_cache import SimulatedCache

SIZES = [None, Per(1, "page"), Per(3, "page"), Per(1, "document"), Per(2, "document"), Per(1, "input")]


def marked(document, mark, number=0):
    """The mark on a document with the fact `shows_name` contains the document's name."""
    file = Blob(document.name if document.facts.get("shows_name") else "mark", number)
    return document.with_annexes({f"page/{page}/{mark}": file for page in document.page_numbers})


def is_poison(document, mark):
    return document.facts["poison"] == mark and document.facts["poison_page"] in document.page_numbers


class Link:
    """Keeps messages in order, and encodes them as on the wire. The two ends notice a cut at different times."""

    def __init__(self, world, child):
        self.world, self.child, self.cut, self.last = world, child, False, 0.0
        self.name = f"{child.name}#{next(world.numbers)}"

    def send(self, messages, kind, receive):
        data = msgspec.msgpack.encode(messages)
        self.last = max(self.last, self.world.now + self.world.random.expovariate(200))
        self.world.at(self.last, lambda: self.cut or receive(msgspec.msgpack.decode(data, type=list[kind])))


class Device:
    def __init__(self, world, parent):
        self.world, self.parent, self.link = world, parent, None
        self.name = f"d{next(world.numbers)}"

    def send_up(self, messages):
        if link := self.link:
            link.send(messages, Up, lambda received: self.parent.from_child(link.name, received))

    def connect(self):
        self.link = link = Link(self.world, self)
        self.parent.links[link.name] = link
        self.parent.node.child_joined(link.name, self.name, remote=True)
        self.found()

    def cut(self):
        if (link := self.link) and not link.cut:
            link.cut = True
            self.world.soon(0.2, lambda: self.parent.child_lost(link.name))
            self.world.soon(0.2, self._notice)

    def _notice(self):
        self.link = None
        self.lost()
        self.world.soon(0.5, self.connect)


class Leaf(Device):
    def __init__(self, world, parent, operations, slots, spare_slots=0):
        super().__init__(world, parent)
        self.offer, self.running, self.draining = Offer(operations, slots, slots, spare_slots=spare_slots), {}, False

    def found(self):
        self.send_up([Offers([], False) if self.draining else Offers([self.offer], True)])

    def lost(self):
        self.running = {}

    def from_parent(self, messages):
        for message in messages:
            match message:
                case Task() if self.draining:
                    self.send_up([Finish(message.attempt)])
                case Task():
                    self.begin(message)
                case Withdraw(graceful=False) if self.running.pop(message.attempt, None):
                    self.send_up([Finish(message.attempt)])
                case Drain():
                    self.draining = message.draining
                    self.found()

    def begin(self, task):
        assert task.operation in self.offer.operations
        is_new = all(each.project != task.project for each in self.running.values())
        assert len(self.running) < self.offer.slots + is_new * self.offer.spare_slots, "a leaf got more than its credit"
        self.running[task.attempt] = task
        self.world.tasks += 1
        if task.operation == "d":
            self.world.check_side_effect(task)
        seconds = self.world.seconds_for(task)
        self.world.at(self.world.now + seconds, lambda: self.end(task, seconds))

    def end(self, task, seconds):
        if self.running.get(task.attempt) is not task:
            return
        del self.running[task.attempt]
        mark, finish = task.params["mark"], Finish(task.attempt, ran=seconds)
        poisoned = [each for each in task.documents if is_poison(each, mark)]
        if any(each.facts["hangs"] for each in poisoned):
            finish.failure = Failure("timeout", "It hangs.", blame="system")
            alone = len(task.documents) == 1 and len(task.documents[0].page_numbers) == 1
            self.world.hangs[task.job, poisoned[0].origin] += alone
        elif self.world.crashes(task):
            finish.failure = Failure("engine-crashed", "It crashed.", blame="passing")
        else:
            bad, number = Failure("bad", "It is damaged."), next(self.world.numbers)
            finish.documents = [
                each.failed(bad) if each in poisoned else marked(each, mark, number) for each in task.documents
            ]
        self.send_up([finish])


class Inner(Device):
    cache = None

    def __init__(self, world, parent):
        super().__init__(world, parent)
        self.children, self.flows, self.links, self.wake = [], {}, {}, None

    def start(self):
        self.node, self.links = Node(self.flows, [child.name for child in self.children]), {}
        if self.cache:
            self.cache.connect(self.node)

    def found(self):
        self.lost()

    def lost(self):
        self.apply(self.node.parent_lost)

    def from_parent(self, messages):
        self.apply(lambda: [self.node.from_parent(message, self.world.now) for message in messages])

    def from_child(self, name, messages):
        self.apply(lambda: [self.node.from_child(name, message, self.world.now) for message in messages])

    def child_lost(self, name):
        if self.links.pop(name, None):
            self.apply(lambda: self.node.child_lost(name, self.world.now))

    def apply(self, event):
        began = time.process_time()
        event()
        actions = self.node.actions(self.world.now)
        self.world.cpu += time.process_time() - began
        for _, error in actions.errors:  # The node survives it, but here it means a bug in the code or the test.
            raise error
        for name, messages in actions.down.items():
            self.links[name].send(messages, Down, self.links[name].child.from_parent)
        if actions.wake and actions.wake != self.wake:
            # A busy node's next turn comes after any other events that are due.
            self.world.at(actions.wake + (0.01 if actions.wake == self.world.now else 0), self.woken)
        self.wake = actions.wake
        if self.cache:
            self.cache.handle(actions)
        self.send_up(actions.up)
        if self.world.checking:
            check_invariants(self.node, self.cache, self.world.now)

    def woken(self):
        self.wake = None
        self.apply(lambda: None)

    def kill(self):
        for device in [self, *self.children]:
            device.cut()
        self.start()


class Controller(Inner):
    """The root, whose parent is the task database. `jobs`, `checkpoints`, `paused` and `outcomes` survive a kill."""

    def __init__(self, world):
        super().__init__(world, None)
        self.jobs, self.checkpoints, self.outcomes, self.paused, self.loaded = {}, {}, {}, set(), {}
        self.unwritten = []

    def load(self, jobs):
        tasks = [
            replace(self.jobs[job], checkpoints=list(self.checkpoints[job]))
            for job in jobs
            if job not in self.outcomes and job not in self.paused and job not in self.loaded
        ]
        self.loaded |= {task.job: {each.trail for each in task.checkpoints} for task in tasks}
        self.from_parent(tasks)

    def accept(self, task):
        self.jobs[task.job], self.checkpoints[task.job] = task, []
        self.load([task.job])

    def send_up(self, messages):
        for message in messages:
            if isinstance(message, Report):
                for checkpoint in message.checkpoints:
                    assert checkpoint.trail not in self.loaded[message.attempt] or self.world.may_repeat(
                        message.attempt
                    ), "recorded work was done again"
                reused = message.step.device in ("cache", "joined")
                assert not reused or self.jobs[message.attempt].cache == "use", "a job got a result that it refused"
                self.note(message, 0.5)
            elif isinstance(message, Commit):
                self.note(message, 0.02)
            elif isinstance(message, Finish):
                self.finish(message.attempt, message)

    def note(self, message, delay):
        """As in the journal, progress is written a moment later, and a kill before that loses it."""
        self.unwritten.append((message, self.node.active.get(message.attempt)))
        self.world.soon(delay, self.write)

    def write(self):
        written, self.unwritten = self.unwritten, []
        for message, active in written:
            self.checkpoints[message.attempt] += message.checkpoints
            if isinstance(message, Commit) and active and self.node.active.get(message.attempt) is active:
                self.from_parent([Committed(message.attempt)])

    def finish(self, job, finish):
        del self.loaded[job]
        assert not finish.failure, finish.failure
        if finish.documents is None:
            self.world.soon(0, lambda: (self.write(), self.load([job])))
        elif self.outcomes.get(job) != "cancelled":
            assert job not in self.outcomes, "a job has two results"
            self.outcomes[job] = finish.documents
            self.world.check_result(self.jobs[job], finish.documents)

    def pause(self, job):
        self.paused.add(job)
        self.from_parent([Withdraw(job, graceful=True)])
        self.world.soon(1, lambda: (self.paused.discard(job), self.write(), self.load([job])))

    def cancel(self, job):
        self.outcomes.setdefault(job, "cancelled")
        self.from_parent([Withdraw(job, graceful=False)])

    def kill(self):
        super().kill()
        self.loaded, self.unwritten = {}, []
        self.load(self.jobs)


def check_invariants(node, cache, now):
    """Credit is neither lost nor created, every task waits for something, and no slot is idle while work waits."""
    dispatcher = node.dispatcher
    outstanding = [entry for entries in node._outstanding.values() for entry in entries.values()]
    on_pool = Counter(pool for _, pool in outstanding)
    assert all(pool.outstanding == on_pool[pool] for child in dispatcher.children.values() for pool in child.pools)
    slots_held = Counter((pool.usage, subtask.task.project) for subtask, pool in outstanding if not pool.offer.queues)
    assert slots_held == {(usage, p): n for usage in dispatcher._usages.values() for p, n in usage.slots.items()}
    queues = [(need, queue) for need, projects in dispatcher._queues.items() for queue in projects.values()]
    waiting = [subtask for _, queue in queues for subtask in queue]
    alive = {subtask.owner for subtask in [*waiting, *(e for e, _ in outstanding), *(e for *_, e in node._backing_off)]}
    alive |= node._busy.keys()
    if cache:
        alive |= {subtask.owner for subtask in cache.check(waiting, [subtask for subtask, _ in outstanding])}
    assert all(active in alive or active.committing for active in node.active.values()), "a task waits for nothing"
    for need, queue in queues:
        pools = dispatcher.pools_for(need)
        assert not any(pool.admits(queue.project, queue.rank, now) for pool in pools), "a slot idles beside work"


class World:
    def __init__(self, seed, checking=True):
        self.random, self.checking = random.Random(seed), checking
        self.now = self.cpu = 0.0
        self.tasks = 0
        self.numbers, self.events = count(1), []
        self.devices, self.flows = [], {}
        self.hangs, self.crashed = Counter(), Counter()
        self.crash_rate, self.has_refreshed = 0, False
        self.given, self.aimed_kills = {}, 0
        self.controller = Controller(self)

    def at(self, time, event):
        heapq.heappush(self.events, (time, next(self.numbers), event))

    def soon(self, within, event):
        self.at(self.now + self.random.uniform(0, within), event)

    def seconds_for(self, task):
        """Now and then a task is so long that another project is given a spare slot."""
        return self.random.uniform(0, 2 if self.random.random() < 0.05 else 0.1)

    def crashes(self, task):
        """Decides whether a task crashes. The same pages never crash so often that a job uses up its attempts."""
        key = content_key(task.operation, [(each.file, each.pages) for each in task.documents], task.params)
        self.crashed[key] += (crash := self.crashed[key] < 2 and self.random.random() < self.crash_rate)
        return crash

    def grow(self, parent, depth):
        """Gives a device random children and flows, and returns the operations that it offers its parent."""
        offered = set()
        for _ in range(self.random.randint(1, 3)):
            if depth and self.random.random() < 0.6:
                child = Inner(self, parent)
                offered |= self.grow(child, depth - 1)
            else:
                operations = tuple(self.random.sample("abcd", 2))
                child = Leaf(self, parent, operations, self.random.randint(1, 3), self.random.randint(0, 1))
                offered |= set(child.offer.operations)
            parent.children.append(child)
            self.devices.append(child)
        for _ in range(self.random.randint(parent is self.controller, 2)):
            stages = tuple(self.stage(self.random.choice(sorted(offered))) for _ in range(self.random.randint(1, 3)))
            name = f"f{next(self.numbers)}"
            self.flows[name] = parent.flows[name] = Flow(stages, {"path": ""})
        return offered | parent.flows.keys()

    def stage(self, operation):
        name, nested = f"s{next(self.numbers)}", operation in self.flows
        rule = self.random.choice([None, None, Rule("colour == 'red'"), Rule("page_count > 2")])
        params = {} if nested else {"mark": name}
        per, alone = self.random.choice(SIZES), "input" if nested else "document"
        effects = "some" if self.has_effects(operation) else "none"
        return Stage(name, operation, params, rule, per, alone=alone, effects=effects)

    def has_effects(self, operation):
        flow = self.flows.get(operation)
        return any(each.effects != "none" for each in flow.stages) if flow else operation == "d"

    def marks(self, flow, facts=None):
        """Yields the marks that a document with these facts gets, in order. Without facts, it yields all marks."""
        for stage in self.flows[flow].stages:
            if not (facts and stage.when) or eval(stage.when.expression, dict(facts)):
                yield from self.marks(stage.run, facts) if stage.run in self.flows else [stage.name]

    def job(self, flow):
        pick, job, documents = self.random, next(self.numbers), []
        for number in range(pick.randint(1, 4)):
            pages = pick.randint(1, 5)
            facts = {"page_count": pages, "colour": pick.choice(["red", "blue"]), "hangs": pick.random() < 0.5}
            facts["poison"] = pick.choice(list(self.marks(flow))) if pick.random() < 0.15 else ""
            facts["poison_page"], facts["shows_name"] = pick.randint(1, pages), pick.random() < 0.3
            documents.append(Document((str(number),), f"{job}-{number}", Blob(f"{job}-{number}", 9), facts=facts))
        return Task(job, job, pick.choice("pq"), pick.choice("rs"), pick.randint(0, 2), flow, documents, {})

    def similar_job(self, task):
        """Returns a new job with some of the same documents. They may be repeated, reordered or renamed."""
        pick, job = self.random, next(self.numbers)
        documents = task.documents
        if pick.random() < 0.6:
            chosen = enumerate(pick.choices(documents, k=pick.randint(1, 3)))
            documents = [replace(each, origin=(str(n),), name=pick.choice([each.name, "x", "y"])) for n, each in chosen]
        cache = pick.choices(["use", "refresh", "off"], [12, 1, 1])[0]
        self.has_refreshed |= cache == "refresh"
        return replace(task, attempt=job, job=job, rank=pick.randint(0, 2), documents=documents, cache=cache)

    def may_repeat(self, job):
        """Failures are not recorded, and a flow that runs a sub-flow twice asks for the same work twice."""
        task = self.controller.jobs[job]
        marks = list(self.marks(task.operation))
        return len(set(marks)) < len(marks) or any(document.facts["poison"] for document in task.documents)

    def check_side_effect(self, task):
        if self.aimed_kills and self.random.random() < 0.3:
            self.aimed_kills -= 1
            self.soon(0.05, self.controller.kill)
        marks = list(self.marks(self.controller.jobs[task.job].operation))
        for document in task.documents if marks.count(task.params["mark"]) == 1 else ():
            for page in () if document.facts["poison"] else document.page_numbers:
                files = {name: file for name, file in document.annexes.items() if name.startswith(f"page/{page}/")}
                first = self.given.setdefault((task.job, task.params["mark"], document.origin, page), files)
                assert files == first, "a side effect was given other bytes"

    def check_result(self, task, results):
        assert [each.origin for each in results] == [each.origin for each in task.documents], "a document went astray"
        for document, result in zip(task.documents, results, strict=True):
            marks = list(self.marks(task.operation, document.facts))
            assert bool(result.failure) == (document.facts["poison"] in marks), "a document did not fail alone"
            if not result.failure:
                for mark in marks:
                    document = marked(document, mark)
                annexes = {name: replace(file, size=0) for name, file in result.annexes.items()}
                assert replace(result, annexes=annexes) == document, "a page was lost, or has another's mark"

    def fault(self):
        pick, controller = self.random, self.controller
        device, job = pick.choice(self.devices), pick.choice([0, *controller.jobs])
        match pick.choice(["cut", "kill", "controller", "pause", "window", "cancel", "drain", "priority"]):
            case "kill" if isinstance(device, Inner):
                device.kill()
            case "controller":
                controller.kill()
            case "pause" if job:
                controller.pause(job)
            case "window":  # An execution window closes, and all loaded jobs are paused.
                for each in list(controller.loaded):
                    controller.pause(each)
            case "cancel" if job:
                controller.cancel(job)
            case "priority":
                controller.from_parent([Priorities({pick.choice("pq"): pick.randint(-1, 1)})])
            case "drain":
                device.from_parent([Drain("", draining=True)])
                self.soon(1, lambda: device.from_parent([Drain("", draining=False)]))
            case _:
                device.cut()

    def start(self):
        for device in [self.controller, *self.devices]:
            if isinstance(device, Inner):
                device.start()
        for device in self.devices:
            self.soon(0.3, device.connect)

    def run_until(self, time):
        for _ in range(2_000_000):
            if not self.events or self.events[0][0] > time:
                break
            self.now, _, event = heapq.heappop(self.events)
            event()
        self.now = time

    def run(self):
        self.start()
        self.run_until(math.inf)
        assert self.controller.outcomes.keys() == self.controller.jobs.keys(), "a job never ended"
        assert not any(device.node.active for device in self.devices if isinstance(device, Inner)), (
            "a task was left over"
        )


def simulate(seed):
    world = World(seed)
    world.grow(world.controller, depth=world.random.randint(0, 3))
    faults = world.random.choice([0, 5, 25])
    world.aimed_kills = faults // 5
    world.crash_rate = world.random.choice([0, 0.1])
    merges = world.random.random() < 0.6
    if merges:
        world.controller.cache = SimulatedCache(world, reliable=not faults)
    for _ in range(world.random.randint(1, 3 if merges else 6)):
        task, start = world.job(world.random.choice(sorted(world.controller.flows))), world.random.uniform(0, 2)
        for each in [task, *(world.similar_job(task) for _ in range(world.random.randint(1, 4) if merges else 0))]:
            world.at(start + world.random.expovariate(5), lambda each=each: world.controller.accept(each))
    for _ in range(faults):
        world.soon(4, world.fault)
    world.run()
    # A fault, or a recall for a waiter of higher rank, may repeat a timeout, because failures have no checkpoints.
    assert faults or merges or max(world.hangs.values(), default=0) <= 1, "a bad page cost more than one timeout"
    return world
