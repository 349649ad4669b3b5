"""When a timetable's cron expression comes due."""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from ....model.failure import Fault
from ....model.schedules import DAYS, Timetable, time_zone

SMALL_STEP = 60
"""Seconds by which the clock may be set back without any timetable coming due a second time."""
_CORRECTION = 3 * 3600
"""As in Debian's cron, a longer step back is a correction of a wrong clock, after which fixed times are due again."""

_WEEKDAYS = {name: number % 7 for number, name in enumerate(DAYS, 1)} | {str(number): number for number in range(8)}
_RANGE = re.compile(r"(\w+)-(\w+)(?:/([1-7]))?")


def next_due(timetable: Timetable, after: float) -> float:
    fields = timetable.cron.lower().split()
    if fields:
        fields[-1] = ",".join(map(_unwrapped, fields[-1].split(",")))
    try:
        times = CronSim(" ".join(fields), datetime.fromtimestamp(after, time_zone(timetable.timezone)))
        # In the second pass of a repeated hour, cronsim begins with times of the first.
        return next(due.timestamp() for due in times if due.timestamp() > after)
    except (CronSimError, StopIteration) as error:
        message = f"'{timetable.cron}' is not a cron expression that comes due: {str(error) or 'no such day'}."
        raise Fault("bad-request", message, "Write it like '0 20 * * mon-fri'.") from None


def is_left_ahead(timetable: Timetable, due: float, now: float) -> bool:
    """Whether the clock has been set back so far, since `due` was worked out, that the timetable must follow it."""
    fields = timetable.cron.split()
    has_fixed_times = len(fields) == 5 and not any(field.startswith("*") for field in fields[:2])
    return next_due(timetable, now + (_CORRECTION if has_fixed_times else SMALL_STEP)) < due


def _unwrapped(weekdays: str) -> str:
    """cronsim's week begins on Sunday, and it refuses a range that runs past its end, such as `fri-sun`."""
    match = _RANGE.fullmatch(weekdays)
    if not match or not (first := _WEEKDAYS.get(match[1])) or (last := _WEEKDAYS.get(match[2], 7)) >= first:
        return weekdays
    return ",".join(str(day % 7) for day in range(first, last + 8, int(match[3] or 1)))
