"""Computes when execution windows open and close, in local wall-clock time.

When the clocks go back, a window opens at the first occurrence of its start time and closes at the second occurrence of
its end time. A time that is skipped when the clocks go forward moves with them, so 02:30 becomes 03:30.
"""

from datetime import datetime, time, timedelta
from functools import lru_cache

from ..model.schedules import DAYS, Windows, time_zone


def next_open_period(windows: Windows, now: float) -> tuple[float, float]:
    """Returns the start and end of the current open period, or of the next one. Adjacent windows form one period."""
    return next(period for period in _open_periods(windows, int(now // 86_400)) if period[1] > now)


@lru_cache(maxsize=1024)
def _open_periods(windows: Windows, day_number: int) -> list[tuple[float, float]]:
    zone = time_zone(windows.timezone)
    today = datetime.fromtimestamp(day_number * 86_400, zone).date()
    separate: list[tuple[float, float]] = []
    for day in (today + timedelta(offset) for offset in range(-2, 17)):
        midnight = datetime.combine(day, time(), zone)
        for window in windows.windows:
            if DAYS[day.weekday()] in window.days:
                start, end = midnight + _since_midnight(window.start), midnight + _since_midnight(window.end)
                end += timedelta(days=end <= start)
                separate.append((start.timestamp(), max(end.timestamp(), end.replace(fold=1).timestamp())))
    periods: list[tuple[float, float]] = []
    for opens, closes in sorted(separate):
        if periods and opens <= periods[-1][1]:
            periods[-1] = periods[-1][0], max(closes, periods[-1][1])
        elif opens < closes:
            periods.append((opens, closes))
    return periods


def _since_midnight(clock: str) -> timedelta:
    hours, minutes = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))
