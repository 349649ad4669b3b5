"""Short scripts of events for a node that merges identical subtasks. The simulation covers their combinations."""

from msgspec.structs import replace

from oakgall.model.failure import Failure
from oakgall.model.flow import Stage, Timeout
from oakgall.model.messages import Checkpoint, Drain, Finish, Offer, Offers, Report, Step, Withdraw
from oakgall.scheduler.merging import Lookup, Merger, StoreResult, WorkKeys, WorkResult
from tests.scheduler.script import CRASH, Script, document, slot

TIMEOUT = Failure("timeout", "It took too long.", blame="system")


class SameName:
    """Tasks of the operation `a` are the same work if their documents have the same name."""

    def applies_to(self, task):
        return task.operation == "a"

    def keys(self, task, engine_versions):
        return WorkKeys(task.documents[0].name, task.documents[0].name)

    def needs_exact_key(self, result):
        return False

    def adapt(self, result, task):
        return result.documents


def merging(credit=8, may_be_cached=False):
    script = Script(Stage("s", "a"), child=Offer(("a",), 1, credit))
    script.node.merger = Merger(SameName(), lambda key: may_be_cached)
    return script


def offer(script, credit):
    script.node.from_child("child", Offers([Offer(("a",), 1, credit)], True), 0)
    script.act()


def report(script, checkpoints=(), error=None):
    step = Step("part", "b", "failed" if error else "succeeded", "", "", 1, 0, 0, 0, 1, 1, bool(error), error=error)
    script.node.from_child("child", Report(script.sent[0][1].attempt, step, list(checkpoints)), 0)
    script.act()


def devices(script):
    return {each.attempt: each.step.device for each in script.reports}


def test_a_result_from_the_cache_serves_all_that_wait_for_the_lookup():
    script = merging(may_be_cached=True)
    for job in 1, 2:
        script.submit(job, document("x"))
    [lookup] = script.cache_requests
    assert isinstance(lookup, Lookup)
    script.node.from_cache(lookup, WorkResult("x", None, [document("result")], None))
    script.act()
    assert (script.sent, devices(script)) == ([], {1: "cache", 2: "cache"})
    assert script.ends[2].documents == [document("result")]


def test_a_crash_is_retried_once_for_all_and_only_the_result_is_stored():
    script = merging()
    for job in 1, 2, 3:
        script.submit(job, document("x"))
    script.answer(CRASH)
    script.now += 1
    script.act()
    script.answer()
    assert (script.sent, devices(script)) == ([], {1: "child", 2: "joined", 3: "joined"})
    assert [(type(each), each.result.failure) for each in script.cache_requests] == [(StoreResult, None)]


def test_tasks_with_different_timeouts_are_not_merged():
    script = merging()
    script.submit(1, document("x"))
    script.node.from_parent(replace(script.task(2, document("x")), timeouts=(Timeout(5),)), 0)
    script.act()
    assert [task.job for _, task in script.sent] == [1, 2]


def test_a_cancelled_leader_runs_on_for_its_waiters():
    script = merging()
    for job in 1, 2:
        script.submit(job, document("x"))
    script.cancel(1)
    assert (script.ends[1].returned_unfinished, script.withdrawals, script.node.jobs_at_children()) == (True, [], {1})
    script.answer()
    assert script.ends[2].documents == [document("x")]


def test_work_stops_when_its_last_waiter_is_cancelled():
    script = merging()
    for job in 1, 2, 3:
        script.submit(job, document("x"))
    for job in 1, 2, 3:
        assert not script.withdrawals
        script.cancel(job)
    assert script.withdrawals == [Withdraw(script.sent[0][1].attempt, graceful=False)]
    script.answer()  # The result was already on its way.
    assert not script.cache_requests


def test_a_drain_lets_the_leader_finish_for_its_own_job():
    script = merging()
    for job in 1, 2:
        script.submit(job, document("x"))
    script.node.from_parent(Drain("", draining=True), 0)
    script.answer()
    assert (script.ends[1].documents, script.ends[2].returned_unfinished) == ([document("x")], True)


def test_subtasks_that_were_queued_while_their_device_was_drained_are_merged_and_stored():
    script = merging()
    script.node.from_child("child", Offers([], complete=False), 0)
    for job in 1, 2:
        script.submit(job, document("x"))
    offer(script, credit=8)
    script.answer()
    assert (script.sent, devices(script)) == ([], {1: "child", 2: "joined"})
    assert [type(each) for each in script.cache_requests] == [StoreResult]


def test_a_waiter_leads_when_a_queued_leader_is_cancelled():
    script = merging(credit=0)
    for job in 1, 2:
        script.submit(job, document("x"))
    script.cancel(1)
    offer(script, credit=8)
    assert [task.job for _, task in script.sent] == [2]


def test_queued_work_has_the_rank_of_its_highest_waiter():
    script = merging(credit=0)
    for rank, name in enumerate("xyx"):
        script.submit(rank + 1, document(name), rank=rank)
    offer(script, credit=1)
    assert [script.answer()[1].rank for _ in range(2)] == [2, 1]
    assert script.ends[1].documents == [document("x")]


def test_work_at_a_child_is_recalled_for_a_higher_rank_and_keeps_its_checkpoints():
    script, saved = merging(), Checkpoint(("page-1",), [])
    script.submit(1, document("x"))
    report(script, [saved])
    script.submit(2, document("x"), rank=5)
    _, task = script.sent.pop()
    assert script.withdrawals == [Withdraw(task.attempt, graceful=True)]
    script.node.from_child("child", Finish(task.attempt), 0)
    script.act()
    _, again = script.answer()
    assert (again.rank, again.checkpoints, script.ends[1].documents) == (5, [saved], [document("x")])


def test_a_result_that_hides_a_timeout_is_shared_but_neither_stored_nor_checkpointed():
    script = Script(Stage("s", "a"), Stage("t", "b"), child=slot("a", "b"))
    script.node.merger = Merger(SameName(), lambda key: False)
    for job in 1, 2:
        script.submit(job, document("x"))
    report(script, error=TIMEOUT)
    script.answer()
    assert [active.transient_failure for active in script.node.active.values()] == [TIMEOUT, TIMEOUT]
    assert not (script.cache_requests or any(each.checkpoints for each in script.reports))
    assert len(script.node.batches_with_failures()) == 2


def test_an_exception_while_a_result_is_classified_fails_only_the_leader(monkeypatch):
    script = merging()
    for job in 1, 2:
        script.submit(job, document("x"))
    with monkeypatch.context() as patch:
        patch.setattr(SameName, "needs_exact_key", lambda *_: 1 / 0)
        script.answer()
    script.answer()
    assert (script.ends[1].failure.code, script.ends[2].documents) == ("internal-error", [document("x")])
