"""Reads the properties in a winmail.dat, the format (TNEF) in which Outlook sends rich text. See [MS-OXTNEF].

The library tnefparse is not used. It changes the end of an attached file, by stripping zero bytes or by keeping the
padding. It does not say when a file is cut short. And it runs for hours on a damaged count of values, which cannot be
checked beforehand, because only parsing a list of properties shows where its counts are.
"""

import io
import struct
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from ...faults import damaged
from .mapi import ATTACHMENT_DATA, BINARY, MESSAGE_CODE_PAGE, MULTIPLE, OBJECT, STRING_8, MapiItem, PropertyKey

_FILE_HEADER, _CHECKSUM, _INTERFACE_ID = 6, 2, 16  # Sizes in bytes.
_RECORD_HEADER = struct.Struct("<BH2xI")
"""The level of a record, its name and the size of its data."""
_MESSAGE_LEVEL, _ATTACHMENT_LEVEL = 1, 2
_FROM, _MESSAGE_CLASS, _ATTACHMENT_START, _RECIPIENTS = 0x8000, 0x8008, 0x9002, 0x9004
_PROPERTY_LISTS = (0x9003, 0x9005)
_VALUE_SIZES = dict.fromkeys((0x02, 0x03, 0x04, 0x0A, 0x0B), 4) | dict.fromkeys((5, 6, 7, 0x14, 0x40), 8) | {0x48: 16}
"""The stored size of each type of property that has a fixed size."""
_PROPERTIES = {
    0x8004: (0x0037, STRING_8),  # The subject.
    _MESSAGE_CLASS: (0x001A, STRING_8),
    0x800C: (0x1000, STRING_8),  # The body.
    0x9007: (MESSAGE_CODE_PAGE, 0x03),
    0x8010: (0x3704, STRING_8),  # An attachment's short file name.
    0x800F: (ATTACHMENT_DATA, BINARY),
}
"""The records that stand for one property each, with its number and type. A property list overrules them."""
_CLASSES = {
    b"IPM.Microsoft Mail.Note": b"IPM.Note",
    b"IPM.Microsoft Schedule.MtgReq": b"IPM.Schedule.Meeting.Request",
    b"IPM.Microsoft Schedule.MtgCncl": b"IPM.Schedule.Meeting.Canceled",
    b"IPM.Microsoft Schedule.MtgRespP": b"IPM.Schedule.Meeting.Resp.Pos",
    b"IPM.Microsoft Schedule.MtgRespA": b"IPM.Schedule.Meeting.Resp.Tent",
    b"IPM.Microsoft Schedule.MtgRespN": b"IPM.Schedule.Meeting.Resp.Neg",
}
"""The record of the message class has older names for these classes."""
_TIMES = {0x8005: 0x0039, 0x0006: 0x0060, 0x0007: 0x0061}
"""The records and properties for when the message was sent, and for the start and the end of an appointment."""


def read_tnef(data: bytes, name: str) -> MapiItem:
    message, end = MapiItem(), _FILE_HEADER
    try:
        while len(data) - end >= _RECORD_HEADER.size + _CHECKSUM and data[end] in (_MESSAGE_LEVEL, _ATTACHMENT_LEVEL):
            level, record, size = _RECORD_HEADER.unpack_from(data, end)
            start, end = end + _RECORD_HEADER.size, end + _RECORD_HEADER.size + size + _CHECKSUM
            _read_record(message, level, record, data[start : start + size])
    except (struct.error, ValueError):
        raise damaged(name, "winmail.dat", "one of its records is broken") from None
    # If only the last checksum is missing, nothing is lost.
    message.is_incomplete |= end - _CHECKSUM > len(data) or bool(data[end:].strip(b"\0\r\n"))
    if message.is_incomplete and not message.attachments:
        raise damaged(name, "winmail.dat", "it is cut short, or one of its records is broken")
    return message


def _read_record(message: MapiItem, level: int, record: int, data: bytes) -> None:
    if record == _MESSAGE_CLASS:
        data = _CLASSES.get(data.rstrip(b"\0"), data)
    if record == _ATTACHMENT_START or (level == _ATTACHMENT_LEVEL and not message.attachments):
        message.attachments.append(MapiItem())
    item, stream = message.attachments[-1] if level == _ATTACHMENT_LEVEL else message, io.BytesIO(data)
    if record in _PROPERTY_LISTS:
        message.is_incomplete |= not _read_properties(stream, item) or any(stream.read())
    elif record == _RECIPIENTS:
        stream.seek(4)
        while stream.tell() < len(data):
            message.recipients.append(MapiItem())
            message.is_incomplete |= not _read_properties(stream, message.recipients[-1])
    elif record in _PROPERTIES and _PROPERTIES[record][0] not in item.values:
        item.add(*_PROPERTIES[record], data)
    elif record in _TIMES:
        with suppress(ValueError):
            item.values.setdefault(_TIMES[record], [datetime(*struct.unpack_from("<6H", data))])
    elif record == _FROM:
        sender, _, address = data[8:].partition(b"\0")
        item.add(0x0C1A, STRING_8, sender)
        item.add(0x0C1F, STRING_8, address.partition(b":")[2])


def _read_properties(stream: io.BytesIO, item: MapiItem) -> bool:
    """Reads one list of properties into the item. Returns False if the list is damaged."""
    listed, is_complete = MapiItem(), True
    try:
        for _ in range(_read_number(stream)):
            kind, number = struct.unpack("<HH", stream.read(4))
            key = _read_property_name(stream) if number >= 0x8000 else number
            size = _VALUE_SIZES.get(kind & ~MULTIPLE)
            for _ in range(1 if size and not kind & MULTIPLE else _read_number(stream)):
                value = struct.unpack(f"{size}s", stream.read(size))[0] if size else _read_sized(stream)
                listed.add(key, kind & ~MULTIPLE, value[_INTERFACE_ID:] if kind == OBJECT else value)
    except (struct.error, ValueError):
        is_complete = False
    item.values |= listed.values
    return is_complete


def _read_property_name(stream: io.BytesIO) -> PropertyKey:
    property_set, is_string = UUID(bytes_le=stream.read(16)), _read_number(stream)
    return property_set, _read_sized(stream).decode("utf-16-le").rstrip("\0") if is_string else _read_number(stream)


def _read_sized(stream: io.BytesIO) -> bytes:
    """Reads a value that starts with its size, and is padded to a multiple of four bytes."""
    value = stream.read(_read_number(stream))
    stream.read(-len(value) % 4)
    return value


def _read_number(stream: io.BytesIO) -> int:
    return struct.unpack("<I", stream.read(4))[0]
