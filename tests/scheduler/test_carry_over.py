"""Any series of retries, in each of which any inputs and parts fail and every file is made again."""

from hypothesis import given
from hypothesis import strategies as st

from oakgall.model.document import Blob, Document
from oakgall.model.failure import Failure
from oakgall.model.naming import name_results
from oakgall.scheduler.carry_over import carry_over

BAD = Failure("bad", "It is bad.")

inputs = st.lists(st.lists(st.sampled_from(["a.pdf", "A.pdf", "a-2.pdf", "b.pdf"]), min_size=1, max_size=3), max_size=4)
failures = st.sets(st.lists(st.sampled_from("0123"), min_size=1, max_size=2).map(tuple))


def batch_of(inputs, failing, run):
    batch = []
    for number, parts in enumerate(inputs):
        whole = Document((str(number),), "input", Blob("input", 1), failure=BAD)
        made = [Document((*whole.origin, str(part)), name, Blob(f"run {run}", 1)) for part, name in enumerate(parts)]
        batch += (
            [whole]
            if whole.origin in failing
            else [each.failed(BAD) if each.origin in failing else each for each in made]
        )
    return batch


def named(batch, pattern):
    return name_results([each for each in batch if not each.failure], pattern, "job", "")


@given(inputs, st.lists(failures, max_size=4), st.sampled_from(["", "{n}", "{name}.{ext}", "same.pdf"]))
def test_a_retry_only_adds_results_and_the_last_has_them_all_in_order(inputs, runs, pattern):
    earlier = []
    for run, failing in enumerate([*runs, set()]):
        batch = carry_over(earlier, batch_of(inputs, failing, run), merged=False)
        now, had_failures = named(batch, pattern), {each.origin[0] for each in earlier if each.failure}
        for name, before in named(earlier, pattern).items():
            assert now[name].origin == before.origin
            assert now[name] == before or before.origin[0] in had_failures
        earlier = batch
    assert [each.origin for each in earlier] == [each.origin for each in batch_of(inputs, set(), 0)]
    assert not any(each.failure for each in earlier)


def test_a_result_that_lacked_a_part_of_its_input_is_replaced_only_when_that_part_succeeds():
    def bound(content):
        return Document(("1",), "mail.pdf", Blob(content, 1))

    part = Document(("1", "attachment"), "attachment", Blob("attachment", 1), failure=BAD)
    again = carry_over([bound("body"), part], [bound("body again"), part], merged=False)
    assert again[0].file.sha256 == "body"
    assert [each.file.sha256 for each in carry_over(again, [bound("whole")], merged=False)] == ["whole"]


def test_a_merged_result_stays_if_the_merge_fails_later_and_is_replaced_when_it_succeeds():
    a, b = (Document((name,), name, Blob(name, 1)) for name in "ab")
    failed_again = carry_over([a.failed(BAD), b], [a.failed(BAD), b.failed(BAD)], merged=True)
    assert {name: each.file for name, each in named(failed_again, "").items()} == {"b": b.file}
    complete = carry_over(failed_again, [a.derive("a", Blob("a and b", 2))], merged=True)
    assert {name: each.file for name, each in named(complete, "").items()} == {"b": Blob("a and b", 2)}
