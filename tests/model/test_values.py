"""Mistakes in the values that users send are explained in plain sentences."""

import json
from contextlib import suppress
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta

from oakgall.model.access import ProjectPriority, TokenOrder
from oakgall.model.failure import Fault
from oakgall.model.review import Decision
from oakgall.model.schedules import Windows
from oakgall.model.values import decode_json, read_text

WINDOW = {"days": ["mon"], "start": "08:00", "end": "17:00"}


@pytest.mark.parametrize(
    ("kind", "data", "explanation"),
    [
        (
            Windows,
            {"windows": [WINDOW, WINDOW | {"end": "25:00"}]},
            "Window 2: '25:00' is not a time. Use 00:00 to 24:00.",
        ),
        (Windows, {"windows": [WINDOW | {"strat": 1}]}, "Window 1: There is no key 'strat'. Did you mean 'start'?"),
        (Windows, {"windows": [WINDOW | {"days": []}]}, "cannot be []. Give a list whose length is at least 1."),
        (Windows, {"windows": [WINDOW | {"start": "24:00"}]}, "cannot start at 24:00. Use 00:00 on the next day."),
        (Decision, {"pages": [{"number": 0}]}, "of item 1 of 'pages' cannot be 0. Give a whole number of at least 1."),
        (Windows, {"timezone": "Mars"}, "'Mars' is not a time zone. Give a name such as Europe/Berlin."),
        (ProjectPriority, {"priority": 1.5}, "be 1.5. Give a whole number of at least -1000 and at most 1000."),
        (Windows, {"windows": [WINDOW | {"start": 8}]}, "Window 1: 8 is not a time. Use 00:00 to 24:00."),
        (ProjectPriority, {}, "'priority' is missing. Add it."),
        (ProjectPriority, [], "The content cannot be []. Give an object with keys and values."),
        (TokenOrder, {"role": "boss"}, "Choose from: administrator, submitter, verifier, viewer."),
        (TokenOrder, {"label": "x" * 201}, "Give text of at most 200 characters."),
        (Decision, {"join_next": None}, "'join_next' cannot be null. Give true or false."),
    ],
)
def test_a_mistake_is_named_with_its_place_and_remedy(kind, data, explanation):
    with pytest.raises(Fault) as raised:
        decode_json(json.dumps(data).encode(), kind)
    assert str(raised.value).endswith(explanation)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [(bool, "Yes", True), (bool, "OFF", False), (int, "1e3", 1000), (Literal["png"] | None, "PNG", "png")],
)
def test_a_text_is_read_as_people_type_it(kind, text, value):
    assert read_text("x", text, kind) == value


@pytest.mark.parametrize(
    ("kind", "text", "remedy"),
    [
        (Annotated[float, Meta(le=2400)], "1,5", "Give a number of at most 2400. Write a decimal point, not a comma."),
        (Annotated[float, Meta(gt=0.5, lt=1e9)], "0", "Give a number of more than 0.5 and less than 1000000000."),
        (Annotated[int, Meta(le=2**62)], "x", f"Give a whole number of at most {2**62}."),
        (float, "NaN", "Give a smaller, finite number."),
    ],
)
def test_a_remedy_shows_numbers_that_can_be_typed(kind, text, remedy):
    with pytest.raises(Fault) as raised:
        read_text("x", text, kind)
    assert raised.value.failure.remedy == remedy


@pytest.mark.parametrize("body", [b"{", b'"\xff"', b"[" * 100_000, b"1e999"])
def test_a_body_that_is_not_json_is_refused(body):
    with pytest.raises(Fault, match="not valid JSON"):
        decode_json(body, Decision)


KEYS = st.sampled_from(["pages", "number", "corrections", "word", "text", "turn", "other"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(JSON)
def test_any_json_is_read_or_refused(data):
    with suppress(Fault):
        assert isinstance(decode_json(json.dumps(data).encode(), Decision), Decision)
