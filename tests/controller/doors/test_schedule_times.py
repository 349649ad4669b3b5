"""When timetables come due, and which windows are accepted."""

from contextlib import suppress
from datetime import datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.controller.doors.timetable.cron import must_follow_clock, next_due
from oakgall.model.failure import Fault
from oakgall.model.schedules import DAYS, Timetable, Windows
from oakgall.scheduler.windows import next_open_period

CLOCK_CHANGES = [datetime.fromisoformat(text).timestamp() for text in ("2037-03-29T01:00Z", "2037-10-25T01:00Z")]
NEAR_A_CHANGE = st.builds(float.__add__, st.sampled_from(CLOCK_CHANGES), st.integers(-7200, 7200))
FIELDS = st.sampled_from(
    ["*", "*", "*", "2", "30", "*/15", "1-3", "0,30", "L", "mon", "5#5", "*/0", "²", "9-1", "?", "6-0/2"]
)
CLOCKS = st.sampled_from(["0:00", "02:30", "03:00", "20:00", "24:00", "20:00\n", "24:30", "20.00", 1200])
ZONES = st.sampled_from(
    [
        "Europe/Berlin",
        "Australia/Lord_Howe",
        "UTC",
        "Europe",
        "tzdata.zi",
        "../UTC",
        "",
        "\0",
        "a/" * 999 + "a",
        "__init__/a",
    ]
)


def due(cron, after):
    timetable = Timetable(cron, "", "Europe/Berlin")
    return next_due(timetable, datetime.fromisoformat(after).timestamp())


def test_a_time_that_the_clocks_repeat_is_due_once():
    tomorrow = datetime.fromisoformat("2037-10-26T02:30+01").timestamp()
    assert due("30 2 * * *", after="2037-10-25T02:30+02") == tomorrow
    assert due("30 2 * * *", after="2037-10-25T02:10+01") == tomorrow


@pytest.mark.parametrize(
    ("weekdays", "expected"),
    [
        ("fri-sun", "Fri Sat Sun"),
        ("MON-SUN", "Mon Tue Wed Thu Fri Sat Sun"),
        ("6-0", "Sat Sun"),
        ("sun-sun", "Sun"),
        ("sun-tue", "Mon Tue Sun"),
        ("wed,sat-mon", "Mon Wed Sat Sun"),
        ("fri-tue/2", "Tue Fri Sun"),
        ("7-1", "Mon Sun"),
    ],
)
def test_a_range_of_days_may_run_past_the_end_of_the_week(weekdays, expected):
    midnights = [f"2037-06-0{day}T00:00+02" for day in range(1, 8)]  # From a Monday.
    days = {datetime.fromisoformat(each): due(f"0 12 * * {weekdays}", after=each) for each in midnights}
    assert " ".join(f"{day:%a}" for day, then in days.items() if then - day.timestamp() < 86_400) == expected


@pytest.mark.parametrize(
    ("cron", "minutes_back", "follows"),
    [("* * * * *", 0.5, False), ("* * * * *", 60, True), ("0 20 * * *", 170, False), ("0 20 * * *", 190, True)],
)
def test_a_fixed_time_is_due_again_only_after_the_clock_was_far_wrong(cron, minutes_back, follows):
    timetable, ran = Timetable(cron, ""), datetime.fromisoformat("2037-06-01T20:00Z").timestamp()
    assert must_follow_clock(timetable, next_due(timetable, ran), now=ran - 60 * minutes_back) == follows


@given(st.lists(FIELDS, min_size=4, max_size=6).map(" ".join), NEAR_A_CHANGE)
def test_any_cron_expression_is_refused_or_due_later(cron, now):
    with suppress(Fault):
        assert next_due(Timetable(cron, "", "Europe/Berlin"), now) > now


@given(ZONES, st.lists(st.sampled_from([*DAYS, "Monday"]), max_size=3), CLOCKS, CLOCKS, NEAR_A_CHANGE)
def test_any_windows_are_refused_or_open_within_a_fortnight(zone, days, start, end, now):
    with suppress(msgspec.ValidationError):
        windows = msgspec.convert({"timezone": zone, "windows": [{"days": days, "start": start, "end": end}]}, Windows)
        opens, closes = next_open_period(windows, now)
        assert max(opens, now) < closes and opens < now + 15 * 86_400
