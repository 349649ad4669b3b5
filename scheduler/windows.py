"""Execution windows, which follow the clock on the wall.

When the clocks go back, a window opens at the first pass of its start and closes at the second pass of its end. A time
that the clocks skip is read as the one that long after the change.
"""

from datetime import datetime, time, timedelta
from functools import lru_cache

from ..model.schedules import DAYS, Windows, time_zone


def next_open_period(windows: Windows, now: float) -> tuple[float, float]:
    """The opening and closing of the stretch that holds `now`, or else of the next one. Touching windows are one."""
    return next(span for span in _spans(windows, int(now // 86_400)) if span[1] > now)


@lru_cache(maxsize=1024)
def _spans(windows: Windows, day_number: int) -> list[tuple[float, float]]:
    place = time_zone(windows.timezone)
    today = datetime.fromtimestamp(day_number * 86_400, place).date()
    single: list[tuple[float, float]] = []
    for day in (today + timedelta(offset) for offset in range(-2, 17)):
        midnight = datetime.combine(day, time(), place)
        for window in windows.windows:
            if DAYS[day.weekday()] in window.days:
                start, end = midnight + _since_midnight(window.start), midnight + _since_midnight(window.end)
                end += timedelta(days=end <= start)
                single.append((start.timestamp(), max(end.timestamp(), end.replace(fold=1).timestamp())))
    spans: list[tuple[float, float]] = []
    for opens, closes in sorted(single):
        if spans and opens <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(closes, spans[-1][1])
        elif opens < closes:
            spans.append((opens, closes))
    return spans


def _since_midnight(clock: str) -> timedelta:
    hours, minutes = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))
