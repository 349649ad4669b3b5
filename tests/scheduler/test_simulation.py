from contextlib import suppress

import pytest

from oakgall.model.messages import Priorities
from oakgall.scheduler import flow_run, pools, shards, usage
from oakgall.scheduler.checkpoints import SavedProgress
from oakgall.scheduler.dispatcher import Dispatcher
from oakgall.scheduler.merging import Merger, Recall
from oakgall.scheduler.node import Node
from tests.scheduler.contention import CHECKS
from tests.scheduler.simulated_cache import Identity, SimulatedCache
from tests.scheduler.simulation import simulate


def with_seeds(check, seeds):
    for seed in seeds:
        try:
            check(seed)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_the_invariants_hold(first):
    with_seeds(simulate, range(first, first + 100))


def test_the_invariants_hold_when_a_run_takes_only_a_few_steps_at_a_time(monkeypatch):
    monkeypatch.setattr(flow_run, "_STEPS_AT_ONCE", 3)
    with_seeds(simulate, range(300, 360))


def forgets_the_tasks_of_a_lost_child(patch):
    lose = Node.child_lost
    patch.setattr(Node, "child_lost", lambda node, link, now: (node._outstanding[link].clear(), lose(node, link, now)))


def joins_only_the_first_range(patch):
    join_ranges = shards._join_ranges
    patch.setattr(shards, "_join_ranges", lambda ranges, stage: join_ranges(ranges[:1], stage))


def fails_a_whole_batch(patch):
    patch.setattr(shards, "split_for_retry", lambda documents, *_: [documents])


def leaks_credit(patch):
    patch.setattr(pools.Pool, "release", lambda pool, task, ran: None)


def ignores_checkpoints(patch):
    patch.setattr(flow_run, "SavedProgress", lambda checkpoints: SavedProgress([]))


def starts_side_effects_at_once(patch):
    patch.setattr(flow_run, "input_checkpoint", lambda position, batch: None)


@pytest.mark.parametrize(
    "bug",
    [
        forgets_the_tasks_of_a_lost_child,
        joins_only_the_first_range,
        fails_a_whole_batch,
        leaks_credit,
        ignores_checkpoints,
        starts_side_effects_at_once,
    ],
)
def test_a_planted_bug_is_found(bug, monkeypatch):
    bug(monkeypatch)
    with suppress(AssertionError):
        for seed in range(100):
            simulate(seed)
        pytest.fail("the simulation did not notice")


def runs_every_copy(patch):
    patch.setattr(Merger, "add", lambda merger, subtask, engine_versions: False)


def never_looks_up(patch):
    patch.setattr(SimulatedCache, "may_have", lambda cache, key: False)


def forgets_waiters_when_the_leader_returns_unfinished(patch):
    finished = Merger.finished

    def forgetful(merger, subtask, finish):
        changed = dict(merger.changed)
        finished(merger, subtask, finish)
        if finish.returned_unfinished:
            merger.changed = changed

    patch.setattr(Merger, "finished", forgetful)


def loses_the_waiters_of_another_name(patch):
    share = Merger._share_result

    def share_with_one_name(merger, work, result):
        for waiter in [each for each, keys in work.waiters.items() if result.key not in keys]:
            merger._stop_waiting(work, waiter)
        return share(merger, work, result)

    patch.setattr(Merger, "_share_result", share_with_one_name)


def keeps_withdrawn_waiters(patch):
    patch.setattr(Merger, "remove_waiters", lambda merger, owner: None)


def leaks_an_index_entry_for_each_job(patch):
    def stop_waiting(merger, work, subtask):
        del merger._waiters[subtask.owner][subtask]
        return work.waiters.pop(subtask)

    patch.setattr(Merger, "_stop_waiting", stop_waiting)


def skip_recalls(patch, graceful):
    steps = Merger.steps
    patch.setattr(
        Merger,
        "steps",
        lambda self: (each for each in steps(self) if type(each) is not Recall or each.graceful != graceful),
    )


def ignores_the_rank_of_waiters(patch):
    skip_recalls(patch, graceful=True)


def lets_abandoned_work_run_on(patch):
    skip_recalls(patch, graceful=False)


def shares_results_that_show_another_name(patch):
    patch.setattr(Identity, "needs_exact_key", lambda identity, result: False)


@pytest.mark.parametrize(
    ("bug", "complaint"),
    [
        (runs_every_copy, "runs twice at once"),
        (never_looks_up, "whose result was cached"),
        (forgets_waiters_when_the_leader_returns_unfinished, "no leader and no lookup"),
        (loses_the_waiters_of_another_name, "waits for nothing"),
        (keeps_withdrawn_waiters, "a withdrawn job still waits"),
        (leaks_an_index_entry_for_each_job, "leaks jobs"),
        (ignores_the_rank_of_waiters, "lost its rank"),
        (lets_abandoned_work_run_on, "nobody wants"),
        (shares_results_that_show_another_name, "another's mark"),
    ],
)
def test_a_planted_bug_in_merging_is_found(bug, complaint, monkeypatch):
    bug(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        with_seeds(simulate, range(300))


@pytest.mark.parametrize("check", CHECKS)
def test_projects_are_treated_fairly(check):
    with_seeds(check, range(10))


def compares_ranks_across_projects(patch):
    order = Dispatcher._order
    patch.setattr(Dispatcher, "_order", lambda self, queue, pool: (-queue.rank, *order(self, queue, pool)))


def takes_turns_task_by_task(patch):
    patch.setattr(Dispatcher, "_order", lambda self, queue, pool: (queue.last_served,))


def ignores_how_long_tasks_run(patch):
    release = usage.SlotUsage.release
    patch.setattr(usage.SlotUsage, "release", lambda self, project, ran: release(self, project, 1))


def lets_one_project_use_up_a_logical_devices_credit(patch):
    admits = pools.Pool.admits
    patch.setattr(
        pools.Pool,
        "admits",
        lambda pool, *args: admits(pool, *args) and not (pool.offer.queues and pool.outstanding >= pool.offer.credit),
    )


def keeps_priorities_from_its_children(patch):
    receive = Node.from_parent

    def from_parent(node, message, now):
        if isinstance(message, Priorities):
            node.dispatcher.priorities = message.projects
        else:
            receive(node, message, now)

    patch.setattr(Node, "from_parent", from_parent)


def does_not_wake_for_a_spare_slot(patch):
    patch.setattr(Dispatcher, "next_spare_slot", lambda self, now: None)


def gives_spare_slots_to_any_project(patch):
    patch.setattr(pools.Pool, "admits", lambda pool, project, rank, now: pool.has_room(now))


@pytest.mark.parametrize(
    ("bug", "complaint"),
    [
        (compares_ranks_across_projects, "the shares are unequal"),
        (takes_turns_task_by_task, "the shares are unequal"),
        (ignores_how_long_tasks_run, "the shares are unequal"),
        (lets_one_project_use_up_a_logical_devices_credit, "the shares are unequal|waits for another's"),
        (keeps_priorities_from_its_children, "priority is not kept"),
        (does_not_wake_for_a_spare_slot, "waits for another's hanging tasks"),
        (gives_spare_slots_to_any_project, "more than its credit"),
    ],
)
def test_a_planted_unfairness_is_found(bug, complaint, monkeypatch):
    def check_all():
        for seed in range(20):
            for check in CHECKS:
                check(seed)

    bug(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        check_all()
