"""Parameters as callers type them, for every flow of the default topology."""

from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.controller.jobs.params import read_params
from oakgall.devices.functions import installed
from oakgall.model.command import JOB_PARAMETERS
from oakgall.model.failure import Fault
from oakgall.topology.tree import load

FLOWS = load(None, installed()).commands
TEXTS = st.text(max_size=12) | st.sampled_from(["nan", "inf", "-0", "1e400", "9" * 30, "1,5", "１２", "null", "\0"])


@pytest.mark.parametrize("flow", FLOWS)
@given(st.data())
def test_any_text_is_refused_or_gives_a_value_that_can_be_stored(flow, data):
    names = st.sampled_from(sorted({*JOB_PARAMETERS, *FLOWS[flow].parameters}))
    with suppress(Fault):
        read = read_params([(data.draw(names), data.draw(TEXTS))], flow, FLOWS[flow])
        assert msgspec.json.decode(msgspec.json.encode(read)) == msgspec.to_builtins(list(read))


def test_letter_case_spaces_and_underscores_do_not_count():
    clean = [("if-busy", "reject"), ("format", "png"), ("dpi", "72")]
    typed = [(" If_Busy ", "Reject "), ("FORMAT", " PNG"), ("dpi", " 72\r\n"), ("width", " "), ("dpi", "72")]
    assert read_params(typed, "render", FLOWS["render"]) == read_params(clean, "render", FLOWS["render"])


def test_two_values_for_one_name_are_refused():
    with pytest.raises(Fault, match="'dpi' is given twice"):
        read_params([("dpi", "72"), ("DPI", "96")], "render", FLOWS["render"])


def test_a_value_of_the_wrong_form_is_told_what_is_allowed():
    with pytest.raises(Fault, match=r"^'pages' cannot be 'x'\. Pages and ranges, such as 1,4-6,9- or last\."):
        read_params([("pages", "x")], "render", FLOWS["render"])
