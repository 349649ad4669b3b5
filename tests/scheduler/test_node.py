"""Short scripts of events against one node."""

import pytest

from oakgall.devices.functions import ocr
from oakgall.model.document import Blob, Document
from oakgall.model.failure import Failure
from oakgall.model.flow import Per, Rule, Stage
from oakgall.model.messages import Checkpoint, Finish, Offer, Offers, Task, Withdraw
from oakgall.scheduler.usage import SPARE_SLOT_DELAY
from tests.scheduler.script import CRASH, Script, document, slot


def test_a_small_job_takes_turns_with_a_large_one():
    script = Script(Stage("s", "a", per=Per(1, "page")), leaf=slot("a"))
    script.submit(1, document("large", 100))
    script.submit(2, document("small", 2))
    assert [script.answer()[1].job for _ in range(6)] == [1, 1, 2, 1, 2, 1]


def test_a_job_of_too_many_pages_fails_before_it_is_split():
    script = Script(Stage("s", "a", per=Per(8, "page")), leaf=slot("a"))
    script.submit(1, *(document(str(number), 20_000) for number in range(51)))
    assert (script.ends[1].failure.code, script.sent) == ("limit-exceeded", [])


def test_projects_share_first_and_then_their_requesters():
    script = Script(Stage("s", "a"), leaf=slot("a"))
    for job in range(1, 9):
        script.submit(job, document("x"), requester="greedy")
    script.submit(10, document("x"), requester="modest")
    for job in 20, 21:
        script.submit(job, document("x"), project="q")
    assert [script.answer()[1].job for _ in range(6)] == [1, 20, 2, 21, 10, 3]


def test_a_full_logical_device_still_gets_what_outranks_its_tasks():
    script = Script(Stage("s", "a"), inner=slot("a", queues=True))
    for job, rank in (1, 0), (2, 0), (3, 5), (4, 5):
        script.submit(job, document("x"), rank=rank)
    assert [task.job for _, task in script.sent] == [1, 3]


def test_rank_orders_only_a_projects_own_jobs():
    script = Script(Stage("s", "a"), leaf=slot("a"))
    for job, rank in (1, 0), (2, 1), (3, 11_000), (4, 2):
        script.submit(job, document("x"), rank=rank)
    for job in 20, 21:
        script.submit(job, document("x"), rank=-1000, project="q")
    assert [script.answer()[1].job for _ in range(6)] == [1, 20, 3, 21, 4, 2]


def test_time_that_a_project_used_while_alone_is_not_held_against_it():
    script = Script(Stage("s", "a"), leaf=slot("a"))
    script.submit(1, document("x"))
    script.answer(ran=3600)
    for job in 20, 21, 22:
        script.submit(job, document("x"), project="q")
    script.submit(2, document("x"))
    assert [script.answer()[1].job for _ in range(2)] == [20, 2]


def test_a_spare_slot_goes_to_a_project_with_nothing_running_once_the_slots_have_stalled():
    script = Script(Stage("s", "a"), leaf=slot("a", spare_slots=1))
    for job, project in (1, "p"), (2, "p"), (3, "q"), (4, "q"), (5, "r"):
        script.submit(job, document("x"), project=project)
    assert ([task.job for _, task in script.sent], script.act().wake) == ([1], SPARE_SLOT_DELAY)
    script.now = SPARE_SLOT_DELAY
    assert script.act().wake is None
    assert [task.job for _, task in script.sent] == [1, 3]


def test_different_spellings_of_the_same_languages_share_a_queue():
    english, both = slot("a", languages=frozenset(["eng"])), slot("a", languages=frozenset(["eng", "deu"]))
    script = Script(
        Stage("s", "a", {"language": "$language"}, language_parameter="language"), english=english, both=both, late=None
    )
    for n in range(1, 100):
        for kind, language in enumerate(["eng" + "+" * n, "+".join(["deu", "eng"] * n), f"unknown{n}"]):
            script.submit(1000 * kind + n, document("x"), language=language)
    queues = list(script.node.dispatcher.queues())
    assert sorted((queue.depth, len(queue.jobs)) for queue in queues) == [(98, 0), (98, 0), (99, 99)]
    assert len(script.node.dispatcher._pools_by_need) < 5
    script.node.from_child("late", Offers([slot("a", languages=frozenset(["unknown7"]))], True), 0)
    script.act()
    assert (script.sent[-1][0], script.sent[-1][1].job) == ("late", 2007)
    assert script.ends[2008].documents[0].failure.message == "No device has the language unknown8."


def test_a_queue_reports_its_oldest_task_after_that_task_is_returned():
    script = Script(Stage("s", "a"), leaf=slot("a"), late=None)
    for script.now in 1, 2, 3:
        script.submit(script.now, document("x"))
    script.node.child_lost("leaf", 4)
    assert [(queue.depth, queue.since) for queue in script.node.dispatcher.queues()] == [(3, 1)]


def test_the_child_with_the_file_is_preferred_and_else_the_faster():
    script = Script(Stage("s", "a"), slow=slot("a"), fast=slot("a"))
    script.submit(1, document("one"))
    script.submit(2, document("two"))
    assert [script.answer(ran=9)[0], script.answer(ran=1)[0]] == ["slow", "fast"]
    script.submit(3, document("one"))
    assert script.answer(ran=9)[0] == "slow"
    script.submit(4, document("new"))
    assert script.answer()[0] == "fast"


def test_labels_and_languages_choose_the_device():
    stages = (
        Stage("s", "a", {"tongue": "deu+eng"}, language_parameter="tongue"),
        Stage("t", "a", labels=frozenset(["gpu"])),
    )
    plain, german = slot("a", languages=frozenset(["eng"])), slot("a", languages=frozenset(["eng", "deu"]))
    script = Script(
        *stages, plain=plain, german=german, gpu=slot("a", labels=frozenset(["gpu"]), languages=frozenset())
    )
    script.submit(1, document("x"))
    assert [script.answer()[0], script.answer()[0]] == ["german", "gpu"]


def test_a_missing_language_is_refused_only_once_every_device_has_made_its_offers():
    here = slot("a", languages=frozenset(["eng"]), language_packages=ocr.FUNCTION.language_packages)
    script = Script(Stage("s", "a", {"language": "chi_sim"}, language_parameter="language"), here=here, late=None)
    script.submit(1, document("x"))
    assert not script.ends
    script.node.from_child("late", Offers([], True), 0)
    script.act()
    assert script.ends[1].documents[0].failure.remedy.endswith("tesseract-ocr-chi-sim")


def test_a_language_under_another_name_is_refused_with_the_right_one():
    here = slot("a", languages=frozenset(["deu", "eng"]), language_packages=ocr.FUNCTION.language_packages)
    script = Script(Stage("s", "a", {"language": "DE"}, language_parameter="language"), here=here)
    script.submit(1, document("x"))
    assert script.ends[1].documents[0].failure.remedy == "Did you mean 'deu'?"


def test_a_missing_program_is_refused_with_its_advice():
    script = Script(Stage("s", "a"), leaf=Offer(("a",), 0, 0, missing="apt install a"))
    script.submit(1, document("x"))
    assert script.ends[1].documents[0].failure.remedy == "apt install a"


def test_transient_failures_back_off_and_then_the_fallback_runs():
    script = Script(Stage("s", "a", fallback="b"), leaf=slot("a", "b"))
    script.submit(1, document("x"))
    for pause in 0.5, 1:
        script.answer(CRASH)
        assert (script.sent, script.act().wake) == ([], script.now + pause)
        script.now += 10
        script.act()
    script.answer(CRASH)
    assert script.answer()[1].operation == "b"
    assert script.ends[1].documents == [document("x")]


def test_a_fallback_can_be_limited_to_some_errors():
    script = Script(Stage("s", "a", fallback="b", fallback_on=("absent",)), leaf=slot("a", "b"))
    script.submit(1, document("x"))
    script.answer(bad := Failure("bad", "It is bad."))
    assert script.ends[1].documents == [document("x").failed(bad)]
    script.submit(2, document("y"))
    script.answer(Failure("absent", "It is not installed."))
    assert script.answer()[1].operation == "b"


def test_a_bad_input_is_not_tried_again_but_can_be_kept():
    script = Script(
        Stage("s", "a", keep_failed=True), Stage("t", "b", when=Rule("error == 'bad'")), leaf=slot("a", "b")
    )
    script.submit(1, document("x"))
    script.answer(Failure("bad", "It is bad."))
    assert script.answer()[1].operation == "b"
    assert script.ends[1].documents == [document("x", error="bad", error_message="It is bad.")]


def test_parts_take_the_position_of_their_container():
    script = Script(Stage("unpack", "a", when=Rule("zipped", {"zipped": False})), leaf=slot("a"))
    script.submit(1, document("1", zipped=True), document("2"), document("3", zipped=True))
    script.answer(documents=[Document(origin, "part", Blob("", 0)) for origin in [("1", "a"), ("1", "b"), ("3", "a")]])
    assert [each.origin for each in script.ends[1].documents] == [("1", "a"), ("1", "b"), ("2",), ("3", "a")]


def test_a_page_that_fails_alone_is_named():
    script = Script(Stage("s", "a", per=Per(2, "page")), leaf=slot("a"))
    script.submit(1, document("x", 2))
    hang = Failure("timeout", "It hangs.", blame="system")
    assert [script.answer(failure)[1].documents[0].pages for failure in (hang, None, hang)] == [None, (1, 1), (2, 2)]
    assert [each.failure.message for each in script.ends[1].documents] == ["Page 2: It hangs."]


def test_a_rule_that_cannot_be_evaluated_fails_only_that_document():
    script = Script(Stage("s", "a", when=Rule("10 / n > 1")), leaf=slot("a"))
    script.submit(1, document("x", n=0), document("y", n=1))
    script.answer()
    assert [each.failure and each.failure.code for each in script.ends[1].documents] == ["bad-rule", None]


def test_a_run_that_cannot_read_its_checkpoints_fails_only_its_job():
    script = Script(Stage("s", "a"), leaf=slot("a"))
    script.node.from_parent(Task(1, 1, "p", "r", 0, "flow", [], {}, checkpoints=[Checkpoint(("input/x",), [])]), 0)
    assert [job for job, _ in script.act().errors] == [1]
    script.submit(2, document("x"))
    script.answer()
    assert (script.ends[1].failure.code, script.ends[2].documents) == ("internal-error", [document("x")])


@pytest.mark.parametrize("documents", [1, 500], ids=["at once", "in a later turn"])
def test_an_exception_while_a_stage_starts_fails_only_its_job(documents):
    script = Script(Stage("s", "a", per=Per(1, "page")), leaf=slot("a"))
    script.submit(1, *(document(str(number)) for number in range(documents - 1)), document("bad", pages="many"))
    script.submit(2, document("x"))
    while script.act().wake is not None:
        pass
    assert script.answer()[1].job == 2
    assert (script.ends[1].failure.code, script.ends[2].documents) == ("internal-error", [document("x")])
    assert not (script.node.active or script.sent)


def test_an_exception_over_one_result_stops_the_rest_of_its_job_and_no_other(monkeypatch):
    script = Script(Stage("s", "a", per=Per(1, "document")), leaf=Offer(("a",), 2, 2))
    script.submit(1, *map(document, "abc"))
    script.submit(2, document("x"))
    (_, first), (_, second) = script.sent
    with monkeypatch.context() as patch:
        patch.setattr("oakgall.scheduler.stage_run.StageRun.settle", lambda *_: 1 / 0)
        script.node.from_child("leaf", Finish(first.attempt, first.documents), 0)
    actions = script.act()
    assert ([job for job, _ in actions.errors], script.ends[1].failure.code) == ([1], "internal-error")
    assert Withdraw(second.attempt, graceful=False) in actions.down["leaf"]
    del script.sent[0]
    assert [script.answer()[1].job for _ in range(2)] == [1, 2]
    assert (script.ends[1].failure.code, script.ends[2].documents) == ("internal-error", [document("x")])
    assert not (script.node.active or script.sent)


def test_a_delivery_that_its_rule_skips_leaves_no_numbers_on_the_documents():
    script = Script(Stage("s", "a", when=Rule("false"), effects="delivery"), Stage("t", "b"), leaf=slot("a", "b"))
    script.submit(1, document("x"))
    assert script.answer()[1].documents == [document("x")]
