# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads the properties in a winmail.dat, the format (TNEF) in which Outlook sends rich text. See [MS-OXTNEF].

tnefparse parses its records and property lists. Its class `TNEF` is not used, because that strips the zero bytes from
the end of an attached file, and does not say when a file is cut short.
"""

import struct
from contextlib import suppress
from datetime import datetime
from typing import Any

from tnefparse import TNEF, TNEFObject
from tnefparse.mapi import decode_mapi

from ...faults import damaged
from .mapi import ATTACHMENT_DATA, BINARY, MESSAGE_CODE_PAGE, OBJECT, STRING, STRING_8, MapiItem

_FILE_HEADER, _RECORD_FRAME, _INTERFACE_ID = 6, 11, 16  # Sizes in bytes.
_PROPERTIES = {
    TNEF.ATTSUBJECT: (0x0037, STRING_8),
    TNEF.ATTMESSAGECLASS: (0x001A, STRING_8),
    TNEF.ATTBODY: (0x1000, STRING_8),
    TNEF.ATTOEMCODEPAGE: (MESSAGE_CODE_PAGE, 0x03),
    TNEF.ATTATTACHTITLE: (0x3704, STRING_8),
    TNEF.ATTATTACHDATA: (ATTACHMENT_DATA, BINARY),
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
_TIMES = {TNEF.ATTDATESENT: 0x0039, TNEF.ATTDATESTART: 0x0060, TNEF.ATTDATEEND: 0x0061}


def read_tnef(data: bytes, name: str) -> MapiItem:
    message = MapiItem()
    view, start = memoryview(data), _FILE_HEADER
    try:
        while len(data) - start >= _RECORD_FRAME and data[start] in (TNEF.LVL_MESSAGE, TNEF.LVL_ATTACHMENT):
            record = TNEFObject(view[start:])
            message.is_incomplete |= record.length < _RECORD_FRAME + struct.unpack_from("<I", data, start + 5)[0]
            _read_record(record, message)
            start += record.length
    except (struct.error, ValueError):
        raise damaged(name, "winmail.dat", "one of its records is broken") from None
    message.is_incomplete |= bool(data[start:].strip(b"\0\r\n"))
    if message.is_incomplete and not message.attachments:
        raise damaged(name, "winmail.dat", "it is cut short, or one of its records is broken")
    return message


def _read_record(record: Any, message: MapiItem) -> None:
    data = bytes(record.data)
    if record.name == TNEF.ATTMESSAGECLASS:
        data = _CLASSES.get(data.rstrip(b"\0"), data)
    is_for_attachment = record.level == TNEF.LVL_ATTACHMENT
    if record.name == TNEF.ATTATTACHRENDDATA or (is_for_attachment and not message.attachments):
        message.attachments.append(MapiItem())
    item = message.attachments[-1] if is_for_attachment else message
    if record.name in (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT):
        message.is_incomplete |= any(data[_read_properties(data, 0, item) :])
    elif record.name == TNEF.ATTRECIPTABLE:
        start = 4
        while start < len(data):
            message.recipients.append(MapiItem())
            start = _read_properties(data, start, message.recipients[-1])
    elif record.name in _PROPERTIES and _PROPERTIES[record.name][0] not in item.values:
        item.add(*_PROPERTIES[record.name], data)
    elif record.name in _TIMES:
        with suppress(ValueError):
            item.values.setdefault(_TIMES[record.name], [datetime(*struct.unpack_from("<6H", data))])
    elif record.name == TNEF.ATTFROM:
        sender, _, address = data[8:].partition(b"\0")
        item.add(0x0C1A, STRING_8, sender)
        item.add(0x0C1F, STRING_8, address.partition(b":")[2])


def _read_properties(data: bytes, start: int, item: MapiItem) -> int:
    """Reads one list of properties into the item, and returns where the list ends."""
    end, properties = decode_mapi(data, "latin-1", start)  # Latin-1 keeps the bytes until their code page is known.
    listed = MapiItem()
    for each in properties:
        key = (each.guid, each.guid_name or each.guid_prop) if each.guid else each.name
        for value in each.raw_data if isinstance(each.raw_data, list) else [each.raw_data]:
            if isinstance(value, str):
                value = value.encode("utf-16-le" if each.attr_type == STRING else "latin-1")
            listed.add(key, each.attr_type, value[_INTERFACE_ID:] if each.attr_type == OBJECT else value)
    item.values |= listed.values
    return end
