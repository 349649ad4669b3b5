"""The cache of the simulated controller, and the invariants of merged work."""

from collections import Counter

from msgspec.structs import replace

from oakgall.model.keys import content_key
from oakgall.model.messages import Withdraw
from oakgall.scheduler.merging import Merger, StoreResult, WorkKeys


class Identity:
    """As in production, a task with one document is known by its content, and a task with several by everything."""

    def __init__(self, world):
        self.world = world

    def applies_to(self, task):
        return not self.world.has_effects(task.operation)

    def keys(self, task, engine_versions):
        first, *others = task.documents
        inputs = task.documents if others else replace(first, origin=(), name="")
        broad = content_key(task.project, task.operation, task.params, inputs)
        return WorkKeys(broad, broad if others else content_key(broad, first.name))

    def needs_exact_key(self, result):
        return bool(result.asked and result.asked.facts["shows_name"])

    def adapt(self, result, task):
        if not result.asked:
            return result.documents
        return [
            replace(each, origin=task.documents[0].origin, name=task.documents[0].name) for each in result.documents
        ]


class RecordingMerger(Merger):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.exact_keys = {}

    def add(self, subtask, engine_versions):
        if subtask.owner.task.cache == "use":
            self.exact_keys[subtask] = self.identity.keys(subtask.task, engine_versions).exact
        return super().add(subtask, engine_versions)


class SimulatedCache:
    """Answers lookups after a delay. Unless it is `reliable`, it sometimes loses an entry. It survives a kill."""

    def __init__(self, world, reliable):
        self.world, self.reliable, self.results = world, reliable, {}

    def connect(self, node):
        node.merger = RecordingMerger(Identity(self.world), self.may_have)
        self.node, self.pending, self.withdrawn = node, set(), set()

    def may_have(self, key):
        return key in self.results or self.world.random.random() < 0.2

    def handle(self, actions):
        self.withdrawn |= {
            each.attempt for down in actions.down.values() for each in down if isinstance(each, Withdraw)
        }
        for request in actions.cache:
            if isinstance(request, StoreResult):
                self.store(request)
            else:
                self.pending.add(request.work)
                self.world.soon(0.1, lambda node=self.node, lookup=request: self.answer(node, lookup))

    def store(self, store):
        task, keys, result, _ = store
        failures = filter(None, [result.failure, *(each.failure for each in result.documents)])
        assert all(each.blame == "input" for each in failures), "a crash or a timeout was cached"
        is_known = self.reliable and keys.broad in self.results
        assert not is_known or self.world.has_refreshed, f"job {task.job} did work whose result was cached"
        self.results[result.key] = result._replace(device="cache")

    def answer(self, node, lookup):
        if node is not self.node:
            return
        self.pending.remove(lookup.work)
        if not self.reliable and self.world.random.random() < 0.2:
            self.results.pop(lookup.keys.broad, None)
        result = self.results.get(lookup.keys.broad) or self.results.get(lookup.keys.exact)
        self.world.controller.apply(lambda: node.from_cache(lookup, result))

    def check(self, queued, outstanding):
        """Checks the merger against the queued and outstanding subtasks, and returns its waiters."""
        merger, running = self.node.merger, {*queued, *outstanding}
        copies = Counter(merger.exact_keys[each] for each in running if each in merger.exact_keys)
        assert max(copies.values(), default=1) == 1, "identical work runs twice at once"
        works = {*merger._works.values(), *(work for work, _ in merger._leaders.values())}
        for work in works:
            assert work.leader in running or work.id in self.pending, "merged work has no leader and no lookup"
            assert not any(each.owner.withdrawn for each in work.waiters), "a withdrawn job still waits"
            if work.leader and work.leader.task.attempt not in self.withdrawn:
                assert all(each.task.rank <= work.leader.task.rank for each in work.waiters), "a waiter lost its rank"
                assert work.waiters or not work.leader.owner.withdrawn, "work runs that nobody wants"
        waiters = {each for work in works for each in work.waiters}
        indexed = [set(subtasks) for subtasks in merger._waiters.values()]
        assert all(indexed), "the merger leaks jobs"
        assert waiters == set().union(*indexed), "the merger leaks waiters"
        return waiters
