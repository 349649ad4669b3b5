from datetime import datetime

import pytest

from oakgall.model.schedules import DAYS, Window, Windows
from oakgall.scheduler.windows import next_open_period


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("window", "now", "opens", "closes"),
    [
        ((("mon",), "20:00", "06:00"), "2027-01-04T12:00+01", "2027-01-04T20:00+01", "2027-01-05T06:00+01"),
        ((("mon",), "20:00", "06:00"), "2027-01-05T05:59+01", "2027-01-04T20:00+01", "2027-01-05T06:00+01"),
        ((("mon",), "20:00", "06:00"), "2027-01-05T06:00+01", "2027-01-11T20:00+01", "2027-01-12T06:00+01"),
        ((("sat", "sun"), "0:00", "24:00"), "2027-01-04T12:00+01", "2027-01-09T00:00+01", "2027-01-11T00:00+01"),
        # The clocks go forward on 28 March, and back on 31 October.
        ((("sat",), "20:00", "06:00"), "2027-03-27T12:00+01", "2027-03-27T20:00+01", "2027-03-28T06:00+02"),
        ((("sun",), "02:30", "05:00"), "2027-03-27T12:00+01", "2027-03-28T03:30+02", "2027-03-28T05:00+02"),
        ((("sat",), "20:00", "06:00"), "2027-10-30T12:00+02", "2027-10-30T20:00+02", "2027-10-31T06:00+01"),
        ((("sun",), "02:15", "02:45"), "2027-10-30T12:00+02", "2027-10-31T02:15+02", "2027-10-31T02:45+01"),
    ],
)
def test_windows_follow_the_wall_clock(window, now, opens, closes):
    assert next_open_period(Windows("Europe/Berlin", (Window(*window),)), at(now)) == (at(opens), at(closes))


def test_a_window_for_the_whole_week_does_not_close_at_midnight():
    now = at("2027-01-04T23:59Z")
    opens, closes = next_open_period(Windows("Pacific/Auckland", (Window(DAYS, "00:00", "00:00"),)), now)
    assert opens < now < closes - 7 * 86_400
