"""Chooses the fields that are printed above the text of an Outlook item: the mail headers, and those of its type."""

from datetime import datetime, timedelta
from email.utils import format_datetime

from ...appointment_times import find_time_zone, format_day, format_time
from ...encodings import Decoder
from ..mime_decoding import MimeMail
from .mapi import PUBLIC_STRINGS, MapiItem, PropertyKey, property_set
from .recurrence import recurrence_fields

_APPOINTMENT, _TASK, _ADDRESS, _COMMON, _JOURNAL = map(property_set, (0x62002, 0x62003, 0x62004, 0x62008, 0x6200A))
_CLASS, _SUBJECT, _TRANSPORT_HEADERS, _IMPORTANCE = 0x001A, 0x0037, 0x007D, 0x0017
_SENT, _RECEIVED = 0x0039, 0x0E06
_AUTHOR, _SENDER, _RECIPIENT = (0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F), (0x3001, 0x39FE, 0x3003)
"""The properties for a person's name, Internet address, and address in the sender's own mail system."""
_RECIPIENT_TYPE = 0x0C15
_RECIPIENT_LISTS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}
"""The type of these recipients, and the property that lists their names."""
_MEETING_LABELS = {"From": "Organizer", "To": "Required", "Cc": "Optional", "Bcc": "Resources"}

_KINDS = {
    "ipm.appointment": "Appointment",
    "ipm.schedule.meeting.request": "Meeting request",
    "ipm.schedule.meeting.canceled": "Meeting canceled",
    "ipm.schedule.meeting.resp.pos": "Meeting accepted",
    "ipm.schedule.meeting.resp.tent": "Meeting tentatively accepted",
    "ipm.schedule.meeting.resp.neg": "Meeting declined",
    "ipm.contact": "Contact",
    "ipm.distlist": "Contact group",
    "ipm.taskrequest": "Task request",
    "ipm.task": "Task",
    "ipm.stickynote": "Note",
    "ipm.post": "Post",
    "ipm.activity": "Journal entry",
}
"""The name of each type of item, by the start of its message class."""
_IMPORTANCES: dict[int | None, str] = {0: "Low", 2: "High"}
_TASK_STATES = dict(enumerate(("Not started", "In progress", "Completed", "Waiting for someone else", "Deferred")))
_CONTACT: dict[str, PropertyKey] = {
    "Name": 0x3001,
    "Title": 0x3A45,
    "First name": 0x3A06,
    "Middle name": 0x3A44,
    "Last name": 0x3A11,
    "Suffix": 0x3A05,
    "Nickname": 0x3A4F,
    "Job title": 0x3A17,
    "Department": 0x3A18,
    "Company": 0x3A16,
    "Office": 0x3A19,
    "Profession": 0x3A46,
    "Manager": 0x3A4E,
    "Assistant": 0x3A30,
    "Email": (_ADDRESS, 0x8083),
    "Email 2": (_ADDRESS, 0x8093),
    "Email 3": (_ADDRESS, 0x80A3),
    "Business phone": 0x3A08,
    "Business phone 2": 0x3A1B,
    "Company phone": 0x3A57,
    "Mobile phone": 0x3A1C,
    "Home phone": 0x3A09,
    "Home phone 2": 0x3A2F,
    "Primary phone": 0x3A1A,
    "Other phone": 0x3A1F,
    "Assistant's phone": 0x3A2E,
    "Callback": 0x3A02,
    "Car phone": 0x3A1E,
    "Radio": 0x3A1D,
    "Pager": 0x3A21,
    "ISDN": 0x3A2D,
    "Telex": 0x3A2C,
    "Text phone": 0x3A4B,
    "Business fax": 0x3A24,
    "Home fax": 0x3A25,
    "Other fax": 0x3A23,
    "Business address": (_ADDRESS, 0x801B),
    "Home address": (_ADDRESS, 0x801A),
    "Other address": (_ADDRESS, 0x801C),
    "Web page": 0x3A51,
    "Personal web page": 0x3A50,
    "Messenger": (_ADDRESS, 0x8062),
    "Partner": 0x3A48,
    "Children": 0x3A58,
    "Hobbies": 0x3A43,
    "Account": 0x3A00,
    "Customer number": 0x3A4A,
    **{f"User field {number + 1}": (_ADDRESS, 0x804F + number) for number in range(4)},
}
_ADDRESS_PARTS: dict[str, list[PropertyKey]] = {
    "Business address": [(_ADDRESS, number) for number in range(0x8045, 0x804B)],
    "Home address": [0x3A5D, 0x3A59, 0x3A5C, 0x3A5B, 0x3A5A, 0x3A5E],
    "Other address": [0x3A63, 0x3A5F, 0x3A62, 0x3A61, 0x3A60, 0x3A64],
}
"""Street, city, state, postal code, country and post office box, for programs that store no whole address."""


def printed_fields(item: MapiItem, decoder: Decoder) -> dict[str, str]:
    message_class = item.text(_CLASS).lower()
    kind = next((kind for start, kind in _KINDS.items() if message_class.startswith(start)), "")
    headers = _headers(item, decoder)
    if kind == "Appointment":
        headers = {_MEETING_LABELS.get(label, label): value for label, value in headers.items()}
    fields = {"Type": kind} | headers
    if kind.startswith("Contact"):
        fields = {"Type": kind} | _contact(item)
    elif kind.startswith("Task"):
        fields |= _task(item)
    elif not message_class.startswith("ipm.note"):
        fields |= _appointment(item)
    fields["Importance"] = _IMPORTANCES.get(item.get(int, _IMPORTANCE), "")
    fields["Categories"] = item.text((PUBLIC_STRINGS, "Keywords"))
    return {label: value for label, value in fields.items() if value}


def _headers(item: MapiItem, decoder: Decoder) -> dict[str, str]:
    """Returns the mail headers. The original Internet headers come first, since they have the sender's time zone."""
    original = MimeMail(
        item.text(_TRANSPORT_HEADERS).removeprefix("Microsoft Mail Internet Headers Version 2.0").encode(), decoder
    )
    headers = {"From": original.header("From") or _person(item, *_AUTHOR) or _person(item, *_SENDER)}
    headers["Reply-To"] = original.header("Reply-To")
    for label, (kind, names) in _RECIPIENT_LISTS.items():
        listed = (each for each in item.recipients if ((each.get(int, _RECIPIENT_TYPE) or 0) & 3 or 1) == kind)
        people = ", ".join(filter(None, (_person(each, *_RECIPIENT) for each in listed)))
        headers[label] = people or original.header(label) or item.text(names)
    date = item.get(datetime, _SENT, _RECEIVED)
    headers["Date"] = original.header("Date") or (format_datetime(date) if date else "")
    return headers | {"Subject": item.text(_SUBJECT) or original.header("Subject")}


def _person(item: MapiItem, name_key: PropertyKey, *address_keys: PropertyKey) -> str:
    name = item.text(name_key)
    address = next((item.text(key) for key in address_keys if "@" in item.text(key)), "")
    if name and address and name.strip("'") != address:
        return f"{name} <{address}>"
    return address or name or item.text(*address_keys)


def _appointment(item: MapiItem) -> dict[str, str]:
    start = item.get(datetime, (_APPOINTMENT, 0x820D), (_JOURNAL, 0x8706), 0x0060)
    end = item.get(datetime, (_APPOINTMENT, 0x820E), (_JOURNAL, 0x8708), 0x0061)
    if start and end and item.get(bool, (_APPOINTMENT, 0x8215)):  # It lasts all day, and ends at the next midnight.
        fields = {"Start": _day(start), "End": _day(end - timedelta(days=1))}
    else:
        fields = {"Start": _time(start, item), "End": _time(end, item)}
    if item.get(bool, (_APPOINTMENT, 0x8257)):  # The reply proposes another time.
        fields["Proposed start"] = _time(item.get(datetime, (_APPOINTMENT, 0x8250)), item)
        fields["Proposed end"] = _time(item.get(datetime, (_APPOINTMENT, 0x8251)), item)
    fields["Repeats"] = item.text((_APPOINTMENT, 0x8232))
    fields |= recurrence_fields(item.get(bytes, (_APPOINTMENT, 0x8216)))
    return fields | {"Location": item.text((_APPOINTMENT, 0x8208))}


def _task(item: MapiItem) -> dict[str, str]:
    state, done = item.get(int, (_TASK, 0x8101)), item.get(float, (_TASK, 0x8102))
    total, actual = item.get(int, (_TASK, 0x8111)), item.get(int, (_TASK, 0x8110))
    return {
        "Start": _day(item.get(datetime, (_TASK, 0x8104))),
        "Due": _day(item.get(datetime, (_TASK, 0x8105))),
        **recurrence_fields(item.get(bytes, (_TASK, 0x8116))),
        "Status": "" if state is None else _TASK_STATES.get(state, ""),
        "Complete": "" if done is None else f"{done:.0%}",
        "Completed on": _day(item.get(datetime, (_TASK, 0x810F))),
        "Owner": item.text((_TASK, 0x811F)),
        "Total work": f"{total / 60:g} hours" if total else "",
        "Actual work": f"{actual / 60:g} hours" if actual else "",
        "Companies": item.text((_COMMON, 0x8539)),
        "Billing": item.text((_COMMON, 0x8535)),
        "Mileage": item.text((_COMMON, 0x8534)),
    }


def _contact(item: MapiItem) -> dict[str, str]:
    fields = {label: item.text(key) for label, key in _CONTACT.items()}
    fields["Name"] = fields["Name"] or item.text(_SUBJECT)
    for label, keys in _ADDRESS_PARTS.items():
        fields[label] = fields[label] or ", ".join(filter(None, map(item.text, keys)))
    return fields | {
        "Birthday": _day(item.get(datetime, (_ADDRESS, 0x80DE), 0x3A42)),
        "Anniversary": _day(item.get(datetime, (_ADDRESS, 0x80DF), 0x3A41)),
        "Members": ", ".join(map(_member, item.all((_ADDRESS, 0x8054), bytes))),
    }


def _member(entry: bytes) -> str:
    """Formats a "one-off entry ID", which has flags in its 24th byte, then a name, an address type and an address."""
    is_unicode = entry[23:24] >= b"\x80"
    name, _, address, *_ = (entry[24:].decode("utf-16-le" if is_unicode else "cp1252", "replace") + "\0\0").split("\0")
    return f"{name} <{address}>" if "@" in address and address not in name else name


def _day(midnight: datetime | None) -> str:
    """Formats the nearest day, because Outlook stores a day as its midnight in a time zone that it may not name."""
    if midnight is None:
        return ""
    is_the_day_itself = (midnight.hour, midnight.minute) == (11, 59)  # This is how Exchange stores a birthday.
    return format_day(midnight if is_the_day_itself else midnight + timedelta(hours=13))


def _time(time: datetime | None, appointment: MapiItem) -> str:
    """Formats a time in the appointment's time zone, whose definition starts with its name, or else in UTC."""
    if time is None:
        return ""
    definition = appointment.get(bytes, (_APPOINTMENT, 0x825E), (_APPOINTMENT, 0x8260)) or b""
    name = definition[8 : 8 + 2 * int.from_bytes(definition[6:8], "little")].decode("utf-16-le", "replace")
    zone = find_time_zone(name) if name and time.tzinfo else None
    return format_time(time.astimezone(zone), name) if zone else format_time(time)
