# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The names in the font tables of .doc, .xls and .ppt files."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import olefile

# [MS-DOC]: the file's header (Fib) says where the font table (SttbfFfn) lies, and in which of two streams.
_FLAGS, _ENCRYPTED, _SECOND_TABLE = 0xB, 0x1, 0x2
_FONT_TABLE, _HEADER_END = 0x112, 0x11A
_NAME_OFFSET = 40
# [MS-XLS]: a Font record of normal or bold weight, up to the length of its name and whether that is in UTF-16.
_EXCEL_FONT = re.compile(rb"\x31\0.\0.{6}[\x90\xbc][\x01\x02].{6}([\x01-\x1f])([\0\x01])", re.DOTALL)
# [MS-PPT]: a FontEntityAtom and its name.
_POWERPOINT_FONT = re.compile(rb"\xb7\x0f\x44\0\0\0(.{64})", re.DOTALL)


def font_names(path: Path) -> Iterator[str]:
    with olefile.OleFileIO(str(path), raise_defects=olefile.DEFECT_FATAL) as storage:
        yield from _word_fonts(storage)
        yield from _excel_fonts(_read(storage, "Workbook", size=1 << 16))
        yield from map(_utf_16, _POWERPOINT_FONT.findall(_read(storage, "PowerPoint Document")))


def _word_fonts(storage: Any) -> Iterator[str]:
    header = _read(storage, "WordDocument", size=_HEADER_END)
    if len(header) < _HEADER_END or header[_FLAGS] & _ENCRYPTED:
        return
    start, length = struct.unpack_from("<II", header, _FONT_TABLE)
    table = _read(storage, "1Table" if header[_FLAGS] & _SECOND_TABLE else "0Table")[start : start + length]
    position = 4
    while position + _NAME_OFFSET < len(table):
        end = position + 1 + table[position]
        yield _utf_16(table[position + _NAME_OFFSET : end])
        position = end


def _excel_fonts(workbook: bytes) -> Iterator[str]:
    for record in _EXCEL_FONT.finditer(workbook):
        start, length, is_wide = record.end(), ord(record[1]), ord(record[2])
        if is_wide:
            yield _utf_16(workbook[start : start + 2 * length])
        else:
            yield workbook[start : start + length].decode("latin-1")


def _read(storage: Any, stream: str, size: int = 64 << 20) -> bytes:
    return storage.openstream(stream).read(size) if storage.exists(stream) else b""


def _utf_16(name: bytes) -> str:
    return name.decode("utf-16-le", "replace").partition("\0")[0]
