"""Turns the entries of a calendar (RFC 5545) and contacts (RFC 6350) into labelled fields.

A property that is not known here is shown under its own name, unless it is one that only programs use.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from html import unescape

from ....formats.appointment_times import find_time_zone, format_day, format_recurrence, format_time
from .content_lines import CardComponent, CardProperty, unescape_value

_KINDS = {
    "VEVENT": "Appointment",
    "VTODO": "Task",
    "VJOURNAL": "Journal entry",
    "VFREEBUSY": "Free and busy times",
    "VCARD": "Contact",
    "VCALENDAR": "Calendar",
}
_METHODS = {"REQUEST": "Invitation", "REPLY": "Reply", "CANCEL": "Cancellation", "COUNTER": "New time proposed"}
_LABELS = {
    "DTSTART": "Start",
    "DTEND": "End",
    "DUE": "Due",
    "DURATION": "Duration",
    "COMPLETED": "Completed on",
    "RECURRENCE-ID": "In place of",
    "RRULE": "Repeats",
    "RDATE": "Also on",
    "EXDATE": "Except on",
    "LOCATION": "Location",
    "ORGANIZER": "Organizer",
    "ATTENDEE": "Attendee",
    "STATUS": "Status",
    "N": "Name",
    "NICKNAME": "Nickname",
    "TITLE": "Job title",
    "ROLE": "Role",
    "ORG": "Company",
    "EMAIL": "Email",
    "TEL": "Phone",
    "ADR": "Address",
    "LABEL": "Address",
    "IMPP": "Messenger",
    "BDAY": "Birthday",
    "URL": "Web page",
    "GEO": "Position",
    "TZ": "Time zone",
    "ATTACH": "Attachment",
    "PERCENT-COMPLETE": "Percent complete",
    "X-WR-CALNAME": "Name",
    "X-WR-CALDESC": "Description",
}
"""The properties are shown in this order. Other properties follow, and long texts come last."""
_ORDER = {name: place for place, name in enumerate(_LABELS)} | dict.fromkeys(("DESCRIPTION", "X-ALT-DESC", "NOTE"), 999)
_TIMES = ("DTSTART", "DTEND", "DUE", "COMPLETED", "RECURRENCE-ID", "RDATE", "EXDATE", "BDAY", "ANNIVERSARY")
_FOR_PROGRAMS = re.compile(
    r"VERSION|PRODID|CALSCALE|METHOD|UID|DTSTAMP|CREATED|LAST-MODIFIED|REV|SEQUENCE|TRANSP|CLASS|CLIENTPIDMAP"
    r"|X-(MICROSOFT-(?!SKYPETEAMSMEETINGURL)|MS-OL|MOZ-|APPLE-|LIC-|LOTUS-|WR-(?!CALNAME|CALDESC)|AB(LABEL|UID|ADR)).*"
)
_HIDDEN_TYPES = ("", "pref", "voice", "internet")
_ATTENDANCE = {
    "OPT-PARTICIPANT": "optional",
    "CHAIR": "chair",
    "NON-PARTICIPANT": "for information",
    "ROOM": "room",
} | {each: each.lower() for each in ("RESOURCE", "ACCEPTED", "DECLINED", "TENTATIVE", "DELEGATED")}
_UNITS = {"W": "week", "D": "day", "H": "hour", "M": "minute", "S": "second"}


@dataclass(frozen=True)
class Card:
    title: str
    fields: list[tuple[str, str]]
    files: list[tuple[str, bytes]]


def cards_of(outermost: CardComponent) -> Iterator[Card]:
    zones = {each.text("TZID"): _describe_offsets(each) for each in outermost.children if each.name == "VTIMEZONE"}
    method = _METHODS.get(outermost.text("METHOD").upper(), "")
    for component in _entries(outermost):
        card = _card(component, zones, method)
        if card.fields or card.files or component.name != "VCALENDAR":
            yield card


def _entries(component: CardComponent) -> Iterator[CardComponent]:
    if component.name not in ("VTIMEZONE", "VALARM"):
        yield component
        for child in component.children:
            yield from _entries(child)


def _describe_offsets(zone: CardComponent) -> str:
    """Describes a time zone that has no standard name by the latest offsets of its winter and summer time."""
    offsets = {
        each.name: each.text("TZOFFSETTO") for each in sorted(zone.children, key=lambda each: each.text("DTSTART"))
    }
    winter, summer = (
        f"UTC{offsets[key][:3]}:{offsets[key][3:5]}" if key in offsets else "" for key in ("STANDARD", "DAYLIGHT")
    )
    return f"{winter}, or {summer} in summer" if winter and summer and winter != summer else winter or summer


def _card(component: CardComponent, zones: Mapping[str, str], method: str) -> Card:
    kind = (method if component.name == "VEVENT" else "") or _KINDS.get(component.name, component.name.capitalize())
    name = component.text("SUMMARY") or component.text("FN")
    card = Card(f"{kind}: {name}" if name else kind, [], [])
    # Apple gives a property a label of the user's own through a second property in the same group.
    own_labels = {each.group: each.text.strip("_$!<>") for each in component.properties if each.name == "X-ABLABEL"}
    start, description = component.text("DTSTART"), component.text("DESCRIPTION")
    for each in sorted(component.properties, key=lambda each: _ORDER.get(each.name, len(_LABELS))):
        repeats_title = each.name in ("SUMMARY", "FN") and each.text == name
        if repeats_title or (each.name == "X-ALT-DESC" and description) or _FOR_PROGRAMS.fullmatch(each.name):
            continue
        if content := each.content:
            names = (each.parameters.get(key) for key in ("FILENAME", "X-FILENAME", "X-APPLE-FILENAME"))
            card.files.append((next(filter(None, names), each.name.lower()), content))
        elif value := _value(each, zones, start):
            card.fields.append((_label(each, own_labels.get(each.group, "") if each.group else ""), value))
    return card


def _label(each: CardProperty, own_label: str) -> str:
    label = _LABELS.get(each.name) or each.name.removeprefix("X-").replace("-", " ").capitalize()
    types = [kind for kind in each.parameters.get("TYPE", "").lower().split(",") if kind not in _HIDDEN_TYPES]
    details = own_label or ", ".join(types)
    return f"{label} ({details})" if details else label


def _value(each: CardProperty, zones: Mapping[str, str], start: str) -> str:
    if each.name in _TIMES:
        zone = each.parameters.get("TZID", "")
        # An entry that lasts whole days ends before the day that it names.
        is_exclusive = each.name == "DTEND" and each.text != start
        return "\n".join(_describe_time(time, zone, zones.get(zone, ""), is_exclusive) for time in each.text.split(","))
    match each.name:
        case "RRULE" if "FREQ=" in each.text:
            rule = {key: value for key, _, value in (part.partition("=") for part in each.text.split(";")) if key}
            return format_recurrence(rule | ({"UNTIL": _describe_time(rule["UNTIL"])} if "UNTIL" in rule else {}))
        case "DURATION" if amounts := re.findall(r"(\d{1,9})([WDHMS])", each.text):
            return " ".join(f"{count} {_UNITS[unit]}{'s' * (count != '1')}" for count, unit in amounts if int(count))
        case "ORGANIZER" | "ATTENDEE":
            return _person(each)
        case "N":
            last, first, middle, title, *rest = [*_split_value(each.value), "", "", "", ""]
            return " ".join(filter(None, (title, first, middle, last, *rest)))
        case "ADR" | "ORG":
            return "\n".join(filter(None, _split_value(each.value))) or unescape_value(each.parameters.get("LABEL", ""))
        case "X-ALT-DESC":
            return " ".join(unescape(re.sub(r"<[^<>]*>", " ", each.text)).split())
        case "STATUS":
            return each.text.replace("-", " ").capitalize()
        case _:
            return each.text.removeprefix("tel:")


def _describe_time(value: str, zone_name: str = "", offsets: str = "", is_exclusive: bool = False) -> str:
    """Formats a day or a time. Any other value, such as a period, is returned as it is."""
    try:
        if re.fullmatch(r"\d{8}", value):
            return format_day(datetime.fromisoformat(value) - timedelta(days=is_exclusive))
        time = datetime.strptime(value.removesuffix("Z"), "%Y%m%dT%H%M%S")
    except (ValueError, OverflowError):
        return f"{value} ({zone_name})" if zone_name else value
    if value.endswith("Z"):
        return format_time(time.replace(tzinfo=UTC))
    if zone_name and (zone := find_time_zone(zone_name)):
        return format_time(time.replace(tzinfo=zone), zone_name)
    return format_time(time, ", ".join(filter(None, (zone_name, offsets))))


def _person(each: CardProperty) -> str:
    name, address = unescape_value(each.parameters.get("CN", "")), re.sub(r"(?i)^mailto:", "", each.text)
    address = each.parameters.get("EMAIL", address)
    person = f"{name} <{address}>" if name and address and name != address else address or name
    stated = (each.parameters.get(key, "").upper() for key in ("ROLE", "CUTYPE", "PARTSTAT"))
    details = ", ".join(_ATTENDANCE[value] for value in stated if value in _ATTENDANCE)
    return f"{person} ({details})" if details else person


def _split_value(value: str) -> list[str]:
    """Splits a value at its unescaped semicolons."""
    return [unescape_value(piece) for piece in re.findall(r"((?:\\.?|[^\\;])*+)(?:;|\Z)", value)]
