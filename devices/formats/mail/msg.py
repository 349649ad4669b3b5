# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Reads the properties of an Outlook .msg file, which has a stream for each long one. See [MS-OXMSG].

olefile opens the streams. extract-msg is not used to read them, because it refuses a whole file for one broken
character or one odd stream, and takes ten times as long.
"""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

import olefile

from ..faults import damaged
from ..office.compound_file import CompoundFile
from ..office.ole import BROKEN_OLE
from .mapi import BINARY, MULTIPLE, OBJECT, PUBLIC_STRINGS, STRING, STRING_8, Item, Key, property_set

_PROPERTIES, _NAMES = "__properties_version1.0", "__nameid_version1.0"
_VALUE = re.compile(r"__substg1\.0_([0-9a-f]{4})([0-9a-f]{4})(-[0-9a-f]{8})?")
_FILE_HEADER, _EMBEDDED_HEADER, _ROW_HEADER = 32, 24, 8
"""The number of bytes before the first short property: of the file, of an attached message, and of anything else."""
_FIRST_NAMED = 0x8000


def read(path: Path, name: str) -> Item:
    try:
        with CompoundFile(str(path)) as file:
            reader = _Reader(file)
            return replace(reader.item(file.root, _FILE_HEADER), is_incomplete=reader.is_incomplete)
    except (*BROKEN_OLE, RecursionError) as error:
        raise damaged(name, "Outlook message", error) from None


class _Reader:
    def __init__(self, file: Any) -> None:
        self._file = file
        self.is_incomplete = False
        self._names = file.root.kids_dict.get(_NAMES)
        self._keys = dict(self._named_properties()) if self._names else {}

    def item(self, storage: Any, header_size: int) -> Item:
        item = Item()
        rows = self._stream(storage, _PROPERTIES)[header_size:]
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

    def _stream(self, storage: Any, name: str) -> bytes:
        return self._content(storage.kids_dict[name]) if name in storage.kids_dict else b""

    def _content(self, entry: Any) -> bytes:
        if entry.entry_type == olefile.STGTY_STORAGE:
            return self._as_file(entry)
        data = self._file.read_entry(entry)
        self.is_incomplete |= len(data) < entry.size
        return data

    def _named_properties(self) -> Iterator[tuple[int, Key]]:
        """Each file gives numbers of its own to the named properties that it uses."""
        guids, entries, strings = (self._stream(self._names, f"__substg1.0_000{each}0102") for each in "234")
        sets = {1: property_set(0x20328), 2: PUBLIC_STRINGS}
        sets |= {index: UUID(bytes_le=guid) for index, (guid,) in enumerate(struct.iter_unpack("16s", guids), 3)}
        for name, flags, index in struct.iter_unpack("<IHH", entries):
            if flags & 1:  # The name is a string, and the number says where that is.
                size = min(int.from_bytes(strings[name : name + 4], "little"), 256)
                name = strings[name + 4 : name + 4 + size].decode("utf-16-le", "replace")
            if flags >> 1 in sets:
                yield _FIRST_NAMED + index, (sets[flags >> 1], name)

    def _as_file(self, storage: Any) -> bytes:
        """An attached message or OLE object, as a file of its own."""
        from extract_msg import OleWriter

        streams = dict(self._streams(storage, ()))
        if properties := streams.get((_PROPERTIES,)):
            padding = bytes(_FILE_HEADER - _EMBEDDED_HEADER)
            streams[_PROPERTIES,] = properties[:_EMBEDDED_HEADER] + padding + properties[_EMBEDDED_HEADER:]
            streams.update(self._streams(self._names, (_NAMES,)) if self._names else ())
        writer = OleWriter()
        for path, data in streams.items():
            writer.addEntry(list(path), data)
        writer.write(file := io.BytesIO())
        return file.getvalue()

    def _streams(self, storage: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], bytes]]:
        for entry in storage.kids:
            if entry.entry_type == olefile.STGTY_STORAGE:
                yield from self._streams(entry, (*path, entry.name))
            else:
                yield (*path, entry.name), self._content(entry)
