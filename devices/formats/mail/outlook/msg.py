"""Reads the properties of an Outlook .msg file, which has a stream for each long property. See [MS-OXMSG].

extract-msg is not used to read them, because it refuses a whole file for one invalid character or stream, and takes ten
times as long.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

from ...faults import damaged
from ...office.compound_file import BROKEN_OLE, CompoundFile, is_stream
from .mapi import BINARY, MULTIPLE, OBJECT, PUBLIC_STRINGS, STRING, STRING_8, MapiItem, PropertyKey, property_set

_PROPERTIES, _NAMES = "__properties_version1.0", "__nameid_version1.0"
_VALUE = re.compile(r"__substg1\.0_([0-9a-f]{4})([0-9a-f]{4})(-[0-9a-f]{8})?")
_FILE_HEADER, _EMBEDDED_HEADER, _ROW_HEADER = 32, 24, 8
"""The number of bytes before the first short property: of the file, of an attached message, and of anything else."""
_FIRST_NAMED = 0x8000
_MESSAGE_CLASS_ID = "00020D0B-0000-0000-C000-000000000046"


def read_msg(path: Path, name: str) -> MapiItem:
    try:
        with CompoundFile(path) as file:
            item = _MsgReader(file).item(file.root, _FILE_HEADER)
            return replace(item, is_incomplete=file.has_truncated_stream)
    except BROKEN_OLE:
        raise damaged(name, "Outlook message", "its structure is broken") from None


class _MsgReader:
    def __init__(self, file: CompoundFile) -> None:
        self._file = file
        self._names = file.root.kids_dict.get(_NAMES)
        self._keys = dict(self._named_properties()) if self._names else {}

    def item(self, storage: Any, header_size: int) -> MapiItem:
        item = MapiItem()
        rows = self._file.read_stream(_PROPERTIES, storage)[header_size:]
        for kind, number, data in struct.iter_unpack("<HH4x8s", rows[: len(rows) // 16 * 16]):
            if kind not in (OBJECT, STRING_8, STRING, BINARY):
                item.add(self._keys.get(number, number), kind, data)
        for name, entry in sorted(storage.kids_dict.items()):
            if name.startswith("__recip"):
                item.recipients.append(self.item(entry, _ROW_HEADER))
            elif name.startswith("__attach"):
                item.attachments.append(self.item(entry, _ROW_HEADER))
            elif match := _VALUE.fullmatch(name):
                number, kind = int(match[1], 16), int(match[2], 16)
                if match[3] or not kind & MULTIPLE:  # A list has a stream for each value, and one for their lengths.
                    item.add(self._keys.get(number, number), kind & ~MULTIPLE, self._content(entry))
        return item

    def _content(self, entry: Any) -> bytes:
        """Returns the content of a stream, or an attached message or OLE object as a file of its own."""
        if is_stream(entry):
            return self._file.read_entry(entry)
        if not (properties := self._file.read_stream(_PROPERTIES, entry)):
            return self._file.extract(entry)
        entry.clsid = _MESSAGE_CLASS_ID
        header = properties[:_EMBEDDED_HEADER].ljust(_FILE_HEADER, b"\0")
        names = {_NAMES: self._names} if self._names else {}
        return self._file.extract(entry, {_PROPERTIES: header + properties[_EMBEDDED_HEADER:]} | names)

    def _named_properties(self) -> Iterator[tuple[int, PropertyKey]]:
        """Yields the number that this file assigns to each named property that it uses."""
        guids, entries, strings = (self._file.read_stream(f"__substg1.0_000{n}0102", self._names) for n in "234")
        sets = {1: property_set(0x20328), 2: PUBLIC_STRINGS}
        sets |= {index: UUID(bytes_le=guid) for index, (guid,) in enumerate(struct.iter_unpack("16s", guids), 3)}
        for name, flags, index in struct.iter_unpack("<IHH", entries):
            if flags & 1:  # The name is a string, and the number says where that is.
                size = min(int.from_bytes(strings[name : name + 4], "little"), 256)
                name = strings[name + 4 : name + 4 + size].decode("utf-16-le", "replace")
            if flags >> 1 in sets:
                yield _FIRST_NAMED + index, (sets[flags >> 1], name)
