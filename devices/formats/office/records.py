"""Reads the records and strings of Microsoft's binary formats."""

import io
import struct
from collections.abc import Iterator

BIFF_HEADER = struct.Struct("<HH")
"""The type and the size of a record in an .xls file. See [MS-XLS]."""
_PPT_HEADER = struct.Struct("<HHI")


def biff_records(workbook: bytes) -> Iterator[tuple[int, int, int]]:
    """Yields the type, the start and the end of each record in the workbook stream of an .xls file."""
    start = 0
    while start + BIFF_HEADER.size <= len(workbook):
        kind, size = BIFF_HEADER.unpack_from(workbook, start)
        if (end := start + BIFF_HEADER.size + size) <= len(workbook):
            yield kind, start, end
        start = end


def ppt_records(stream: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yields the top-level records in a stream of a .ppt file."""
    position = 0
    while position + _PPT_HEADER.size <= len(stream):
        yield (record := ppt_record_at(stream, position))
        position += _PPT_HEADER.size + len(record[2])


def ppt_record_at(stream: bytes, position: int) -> tuple[int, int, bytes]:
    """Returns the instance number, the type and the body of a record. See [MS-PPT]."""
    options, kind, length = _PPT_HEADER.unpack_from(stream, position)
    start = position + _PPT_HEADER.size
    return options >> 4, kind, stream[start : start + length]


def read_wide_string(stream: io.BytesIO, max_length: int = 1 << 20) -> str:
    """Reads a UTF-16 string that starts with its length in characters."""
    length = int.from_bytes(stream.read(4), "little")
    return stream.read(2 * min(length, max_length)).decode("utf-16-le", "replace")
