"""Describes the times and the recurrence of an appointment in words, for both Outlook items and calendars."""

import re
from calendar import day_name, month_name
from collections.abc import Mapping
from datetime import date, datetime
from zoneinfo import ZoneInfo

WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_UNITS = {
    **{"SECONDLY": "second", "MINUTELY": "minute", "HOURLY": "hour", "DAILY": "day"},
    **{"WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"},
}
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "-1": "last"}
_MONTHS = {str(number): month_name[number] for number in range(1, 13)}


def find_time_zone(name: str) -> ZoneInfo | None:
    """Returns the time zone with this IANA or Windows name."""
    from babel.core import get_global

    try:
        return ZoneInfo(get_global("windows_zone_mapping").get(name, name))
    except (KeyError, ValueError, OSError):
        return None


def format_day(day: date) -> str:
    return f"{day:%A}, {day.day} {day:%B %Y}"


def format_time(time: datetime, zone_name: str = "") -> str:
    """Returns a text such as `Monday, 4 January 2027, 10:00 (Europe/Berlin, UTC+01:00)`."""
    offset = re.sub(r"^([+-]\d\d)(\d\d).*", r"UTC\1:\2", f"{time:%z}").removesuffix("+00:00")
    zone = ", ".join(dict.fromkeys(filter(None, (zone_name, offset))))
    clock = f"{time:%H:%M:%S}".removesuffix(":00")
    return f"{format_day(time)}, {clock} ({zone})" if zone else f"{format_day(time)}, {clock}"


def format_recurrence(rule: Mapping[str, str]) -> str:
    """Describes an RRULE (RFC 5545) whose UNTIL is already in words. Rare parts are shown as they are."""
    parts = {"INTERVAL": "1", **rule}
    parts.pop("WKST", None)
    frequency, interval = parts.pop("FREQ", ""), parts.pop("INTERVAL")
    unit = _UNITS.get(frequency, frequency)
    words = [f"Every {unit}" if interval == "1" else f"Every {interval} {unit}s"]
    if days := parts.pop("BYDAY", ""):
        position = f"the {_ORDINALS[parts.pop('BYSETPOS')]} " if parts.get("BYSETPOS") in _ORDINALS else ""
        words.append(f"on {position}{(' or ' if position else ', ').join(map(_weekday, days.split(',')))}")
    if days := parts.pop("BYMONTHDAY", ""):
        words.append("on the last day" if days == "-1" else f"on day {days.replace(',', ', ')}")
    if months := parts.pop("BYMONTH", ""):
        words.append(f"in {', '.join(_MONTHS.get(month, month) for month in months.split(','))}")
    endings = {"COUNT": "{} times", "UNTIL": "until {}"}
    rest = (endings[key].format(value) if key in endings else f"{key}={value}" for key, value in parts.items())
    return ", ".join([" ".join(words), *rest])


def _weekday(code: str) -> str:
    """Returns "Monday" for `MO`, and "the second Monday" for `2MO`."""
    position, day = code[:-2].strip(" +"), code[-2:]
    if day not in WEEKDAYS or (position and position not in _ORDINALS):
        return code
    name = day_name[WEEKDAYS.index(day)]
    return f"the {_ORDINALS[position]} {name}" if position else name
