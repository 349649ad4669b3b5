"""Amounts as administrators write them."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.model.failure import Fault
from oakgall.model.flow import Per, Timeout
from oakgall.topology import quantities
from oakgall.topology.reader import YamlNode

SPACES = st.sampled_from(["", " ", "  ", "\N{NO-BREAK SPACE}"])
CASES = st.sampled_from([str, str.upper, str.title])
NUMBERS = st.integers(1, 10**6)


def typed(text):
    return YamlNode(text, Path("t.yaml"), 1, text)


@given(NUMBERS, SPACES, CASES, st.sampled_from([("s", 1), ("", 1), ("min", 60), ("hours", 3600), ("d", 86_400)]))
def test_a_time_is_its_number_times_its_unit(number, space, case, unit):
    assert quantities.seconds(typed(case(f"{number}{space}{unit[0]}"))) == number * unit[1]


@given(NUMBERS, SPACES, CASES, st.sampled_from([("", 1), ("kB", 1000), ("MiB", 1 << 20), ("g", 10**9)]))
def test_a_size_is_its_number_times_its_unit(number, space, case, unit):
    assert quantities.size(typed(case(f"{number}{space}{unit[0]}"))) == number * unit[1]


@given(NUMBERS, NUMBERS, SPACES, CASES)
def test_a_timeout_is_the_sum_of_its_terms(fixed, paged, space, case):
    text = case(f"{paged}s per page{space}+{space}{fixed} sec + 500ms")
    assert quantities.timeouts(typed(text)) == (Timeout(fixed + 0.5, paged),)


def test_fractions_and_task_sizes():
    assert quantities.size(typed("1.5 GiB")) == 3 << 29
    assert [quantities.per(typed(text)) for text in ("Input", "10 pages")] == [Per(1, "input"), Per(10, "page")]


@pytest.mark.parametrize("text", ["1,5", "1.000,5 s", "-1", "1h30m", "soon", "9" * 400])
@pytest.mark.parametrize("read", [quantities.seconds, quantities.size, quantities.per, quantities.timeouts])
def test_an_ambiguous_quantity_is_refused(read, text):
    with pytest.raises(Fault, match=r"t\.yaml:1: .* Write it like"):
        read(typed(text))


@given(st.lists(st.sampled_from([*"019.,+- smhk²٣", "ms", "per page", "pages", "GiB", "9" * 20])).map("".join))
def test_any_text_is_refused_or_gives_an_amount_that_can_be_used(text):
    with suppress(Fault):
        assert 0 <= quantities.seconds(typed(text)) < 1e20
    with suppress(Fault):
        assert quantities.size(typed(text)) >= 0
    with suppress(Fault):
        assert 1 <= quantities.per(typed(text)).size < 2**31
    with suppress(Fault):
        [timeout] = quantities.timeouts(typed(text))
        assert timeout.seconds + timeout.per_page > 0
