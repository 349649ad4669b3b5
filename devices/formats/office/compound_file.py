# pyright: reportUnknownMemberType=false
"""Reads OLE compound files, the container format of .doc, .xls, .ppt and .msg files.

A compound file is a tree of entries: storages, which are like folders, and streams, which are like files.

olefile searches a list each time it loads or opens a stream, which takes quadratic time in all: a second for a .msg
file with 1,000 recipients. `CompoundFile` avoids both searches by means of two private methods. So olefile has an upper
bound in the requirements, and a test fails if either method changes.
"""

import io
import struct
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import olefile

BROKEN_OLE = (OSError, ValueError, IndexError, OverflowError, RecursionError, TypeError, struct.error)
"""The exceptions that `olefile` and `oletools` raise for a damaged file."""


class CompoundFile(olefile.OleFileIO):  # pyright: ignore[reportMissingTypeArgument]
    root: Any
    has_truncated_stream = False

    def __init__(self, source: Path | bytes, write_mode: bool = False) -> None:
        super().__init__(io.BytesIO(source) if isinstance(source, bytes) else str(source), write_mode=write_mode)

    def read_stream(self, name: str, storage: Any = None) -> bytes:
        """Returns a stream of `storage`, or of the root. The result is empty if there is no such stream."""
        entry = (storage or self.root).kids_dict.get(name.lower())
        return self.read_entry(entry) if is_stream(entry) else b""

    def read_entry(self, entry: Any) -> bytes:
        data = self._open(entry.isectStart, entry.size).read()
        self.has_truncated_stream |= len(data) < entry.size
        return data

    def extract(self, storage: Any, overrides: Mapping[str, Any] | None = None) -> bytes:
        """Returns a storage as a file of its own. `overrides` adds or replaces its children, as bytes or entries."""
        from extract_msg import OleWriter  # Its `fromOleFile` would also copy the siblings of the storage.

        def copy(children: Mapping[str, Any], path: list[str]) -> None:
            for name, child in children.items():
                if isinstance(child, bytes) or is_stream(child):
                    writer.addEntry([*path, name], child if isinstance(child, bytes) else self.read_entry(child))
                else:
                    writer.addEntry([*path, name], storage=True, clsid=_class_id(child))
                    copy({each.name: each for each in child.kids}, [*path, name])

        writer = OleWriter(_class_id(storage))
        copy({each.name: each for each in storage.kids} | dict(overrides or {}), [])
        writer.write(saved := io.BytesIO())
        return saved.getvalue()

    def _check_duplicate_stream(self, first_sect: int, minifat: bool = False) -> None:
        """Skips olefile's search for streams that share a sector, whose result it would only log."""


def is_stream(entry: Any) -> bool:
    return entry is not None and entry.entry_type == olefile.STGTY_STREAM


def _class_id(entry: Any) -> bytes:
    return uuid.UUID(entry.clsid).bytes_le if entry.clsid else bytes(16)
