"""Computes when a timetable is due."""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from ....model.failure import Fault
from ....model.schedules import DAYS, Timetable, time_zone

CRON_REMEDY = "Give the minute, hour, day of the month, month and day of the week, as in '0 20 * * mon-fri'."
SMALL_STEP = 60
"""The clock may be set back by this many seconds without any timetable becoming due a second time."""
_CORRECTION = 3 * 3600
"""As in Debian's cron, a longer step back is a correction of a wrong clock, after which fixed times are due again."""

_WEEKDAYS = {name: number % 7 for number, name in enumerate(DAYS, 1)} | {str(number): number for number in range(8)}
_RANGE = re.compile(r"(\w+)-(\w+)(?:/([1-7]))?")


def next_due(timetable: Timetable, after: float) -> float:
    fields = timetable.cron.lower().split()
    if fields:
        fields[-1] = ",".join(map(_expand_wrapping_range, fields[-1].split(",")))
    try:
        times = CronSim(" ".join(fields), datetime.fromtimestamp(after, time_zone(timetable.timezone)))
        # In the second pass of a repeated hour, cronsim begins with times of the first.
        return next(due.timestamp() for due in times if due.timestamp() > after)
    except (CronSimError, StopIteration):
        message = f"'{timetable.cron}' is not a cron expression, or names a date that does not exist."
        raise Fault("bad-request", message, CRON_REMEDY) from None


def must_follow_clock(timetable: Timetable, due: float, now: float) -> bool:
    """Whether the clock has been set back so far since `due` was computed that it must be computed again."""
    fields = timetable.cron.split()
    has_fixed_times = len(fields) == 5 and not any(field.startswith("*") for field in fields[:2])
    return next_due(timetable, now + (_CORRECTION if has_fixed_times else SMALL_STEP)) < due


def _expand_wrapping_range(weekdays: str) -> str:
    """Turns a range that wraps past Saturday, such as `fri-sun`, into a list. cronsim would reject the range."""
    match = _RANGE.fullmatch(weekdays)
    if not match or not (first := _WEEKDAYS.get(match[1])) or (last := _WEEKDAYS.get(match[2], 7)) >= first:
        return weekdays
    return ",".join(str(day % 7) for day in range(first, last + 8, int(match[3] or 1)))
