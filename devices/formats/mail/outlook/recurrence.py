"""Reads how an Outlook appointment or task repeats. See RecurrencePattern in [MS-OXOCAL]."""

import io
import struct
from datetime import timedelta

from ...appointment_times import WEEKDAYS, format_day, format_recurrence
from .mapi import EPOCH

_YEARLY = 0x200D
_DAY, _WEEK, _MONTH, _NTH_WEEKDAY, _MONTH_END = range(5)
_ENDS_ON_DATE, _ENDS_AFTER_COUNT = 0x2021, 0x2022
_GREGORIAN = (0, 1, 2)
_LAST_WEEK = 5


def recurrence_fields(pattern: bytes | None) -> dict[str, str]:
    """Returns no fields for an invalid pattern or another calendar, so that Outlook's own description is printed."""
    try:
        return _fields(io.BytesIO(pattern or b""))
    except (struct.error, OverflowError):
        return {}


def _fields(stream: io.BytesIO) -> dict[str, str]:
    def number() -> int:
        return struct.unpack("<I", stream.read(4))[0]

    frequency, kind, calendar, period = struct.unpack("<4x3H4xI4x", stream.read(22))
    if kind > _MONTH_END or calendar not in _GREGORIAN:
        return {}
    rule: dict[str, str] = {}
    if kind in (_WEEK, _NTH_WEEKDAY):
        days = number()  # One bit for each day, from Sunday on.
        rule["BYDAY"] = ",".join(day for index, day in enumerate(WEEKDAYS, 1) if days >> index % 7 & 1)
    if kind == _NTH_WEEKDAY:
        rule["BYSETPOS"] = str(-1 if (week := number()) == _LAST_WEEK else week)
    elif kind in (_MONTH, _MONTH_END):
        day = number()
        rule["BYMONTHDAY"] = str(day if kind == _MONTH else -1)
    ending, count, _first_weekday = number(), number(), number()
    removed = [number() for _ in range(number())]
    changed = {number() for _ in range(number())}
    start, end = (EPOCH + timedelta(minutes=number()) for _ in range(2))
    if frequency == _YEARLY:
        rule |= {"FREQ": "YEARLY", "INTERVAL": str(period // 12), "BYMONTH": str(start.month)}
    elif kind == _DAY:
        rule |= {"FREQ": "DAILY", "INTERVAL": str(period // (24 * 60))}
    else:
        rule |= {"FREQ": "WEEKLY" if kind == _WEEK else "MONTHLY", "INTERVAL": str(period)}
    rule |= {_ENDS_ON_DATE: {"UNTIL": format_day(end)}, _ENDS_AFTER_COUNT: {"COUNT": str(count)}}.get(ending, {})
    exceptions = (format_day(EPOCH + timedelta(minutes=day)) for day in removed if day not in changed)
    return {"Repeats": format_recurrence(rule), "Except on": "; ".join(exceptions)}
