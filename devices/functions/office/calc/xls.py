# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Turns the formulas of an .xls file into their saved results. The format is described in [MS-XLS].

The file holds the offsets of its own records, so nothing may move. Each record is changed where it lies, and one that
is no longer wanted gets a type that no reader knows.
"""

import shutil
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import olefile

from .....model.failure import is_host_error

_HEADER = struct.Struct("<HH")
_FORMULAS = {0x0006, 0x0206, 0x0406}
"""Of Excel 5 and later, of Excel 3, and of Excel 4."""
_SHARED_FORMULA, _ARRAY_FORMULA, _DATA_TABLE, _STRING = 0x04BC, 0x0221, 0x0236, 0x0207
_BLANK, _NUMBER, _LABEL, _BOOLEAN_OR_ERROR = 0x0201, 0x0203, 0x0204, 0x0205
_PROTECTION, _PIVOT_TABLE, _ENCRYPTION, _UNKNOWN = 0x0012, 0x00B0, 0x002F, 0x7FFF
_FIRST_RECORDS = (b"\x09\x02", b"\x09\x04", b"\x09\x08")
"""How a workbook of Excel 3 or later starts. Excel 2 has other records."""
_EXCEL_97 = b"\0\x06"
"""The version in that first record, from which on each text says how it is encoded."""

_CELL_SIZE = 6
"""Every cell's record starts with its row, its column and its format."""
_TEXT, _BOOLEAN, _ERROR, _EMPTY_TEXT = range(4)
_CALCULATE_ON_LOAD, _IS_SHARED = 0x02, 0x08
_ENDS_IN_HYPERLINK = b"\x67\x01"


@dataclass
class _Formula:
    start: int
    data: bytes
    attached: dict[int, int] = field(default_factory=dict[int, int])
    """The records that follow it and belong to it: where each starts, by its type."""

    @property
    def result(self) -> bytes:
        return self.data[_CELL_SIZE : _CELL_SIZE + 8]

    @property
    def result_type(self) -> int | None:
        """None for a number."""
        return self.result[0] if self.result.endswith(b"\xff\xff") else None

    @property
    def flags(self) -> int:
        return self.data[_CELL_SIZE + 8]

    @property
    def is_zero(self) -> bool:
        """Libraries that cannot calculate write zero or an empty text as each result."""
        return not any(self.result) or self.result_type == _EMPTY_TEXT

    @property
    def stays(self) -> bool:
        return (
            (self.is_zero and bool(self.flags & _CALCULATE_ON_LOAD))
            or (self.result_type == _TEXT and _STRING not in self.attached)
            or self.data.endswith(_ENDS_IN_HYPERLINK)
        )


def copy_with_stored_values(path: Path, copy: Path) -> bool:
    """Gives False if nothing has to change, or if the file is too irregular for anything but LibreOffice to read."""
    try:
        return _copy_with_stored_values(path, copy)
    except (OSError, ValueError) as error:
        if is_host_error(error):
            raise
        return False


def _copy_with_stored_values(path: Path, copy: Path) -> bool:
    stream, original = _workbook(path)
    if not original.startswith(_FIRST_RECORDS) or (changed := _with_stored_values(original)) == original:
        return False
    if stream:
        shutil.copyfile(path, copy)
        with olefile.OleFileIO(str(copy), write_mode=True) as storage:
            storage.write_stream(stream, changed)
    else:
        copy.write_bytes(changed)
    return True


def _workbook(path: Path) -> tuple[str, bytes]:
    """The name of the stream that holds the records, and the records. Before Excel 5 they were the whole file."""
    if not olefile.isOleFile(str(path)):
        return "", path.read_bytes()
    with olefile.OleFileIO(str(path)) as storage:
        stream = "Workbook" if storage.exists("Workbook") else "Book"
        return stream, storage.openstream(stream).read() if storage.exists(stream) else b""


def _with_stored_values(original: bytes) -> bytes:
    workbook = bytearray(original)
    formulas: list[_Formula] = []
    follows_formula = False
    for kind, start, end in records(original):
        if kind == _ENCRYPTION:
            return original
        if follows_formula and kind in (_SHARED_FORMULA, _ARRAY_FORMULA, _DATA_TABLE, _STRING):
            formulas[-1].attached[kind] = start
        elif follows_formula := kind in _FORMULAS and end - start > _HEADER.size + _CELL_SIZE + 8:
            formulas.append(_Formula(start, original[start + _HEADER.size : end]))
        elif kind in (_PROTECTION, _PIVOT_TABLE):
            _set_type(workbook, start, _UNKNOWN)
    if not all(formula.is_zero for formula in formulas):
        # Only the first of the cells that share a formula holds it.
        still_shared = any(formula.stays and formula.flags & _IS_SHARED for formula in formulas)
        for formula in formulas:
            if not formula.stays and not (still_shared and _SHARED_FORMULA in formula.attached):
                _replace_with_result(workbook, formula)
    return bytes(workbook)


def records(workbook: bytes) -> Iterator[tuple[int, int, int]]:
    """Each record's type, start and end."""
    start = 0
    while start + _HEADER.size <= len(workbook):
        kind, size = _HEADER.unpack_from(workbook, start)
        if (end := start + _HEADER.size + size) <= len(workbook):
            yield kind, start, end
        start = end


def _replace_with_result(workbook: bytearray, formula: _Formula) -> None:
    """A value's record starts as a formula's does, and readers ignore the bytes that are left over."""
    value = formula.start + _HEADER.size + _CELL_SIZE
    for start in formula.attached.values():
        _set_type(workbook, start, _UNKNOWN)
    if formula.result_type is None:
        _set_type(workbook, formula.start, _NUMBER)
    elif formula.result_type == _ERROR:
        _set_type(workbook, formula.start, _BOOLEAN_OR_ERROR)
        workbook[value : value + 2] = (formula.result[2], True)
    elif formula.result_type == _BOOLEAN:  # It becomes a text, since LibreOffice would show 1 or 0.
        word = b"TRUE" if formula.result[2] else b"FALSE"
        encoding = b"\0" if workbook.startswith(_EXCEL_97, 4) else b""
        _set_type(workbook, formula.start, _LABEL)
        workbook[value : value + 2 + len(encoding + word)] = struct.pack("<H", len(word)) + encoding + word
    elif formula.result_type == _TEXT:
        _make_label(workbook, formula)
    else:
        _set_type(workbook, formula.start, _BLANK)


def _make_label(workbook: bytearray, formula: _Formula) -> None:
    """The text stays in its record, which starts a little earlier to take in the cell's position and format."""
    text = formula.attached[_STRING]
    _, size = _HEADER.unpack_from(workbook, text)
    label = text - _CELL_SIZE
    gap = label - formula.start - _HEADER.size
    if max(gap, size + _CELL_SIZE) <= 0xFFFF:
        _HEADER.pack_into(workbook, formula.start, _UNKNOWN, gap)
        workbook[label : text + _HEADER.size] = _HEADER.pack(_LABEL, size + _CELL_SIZE) + formula.data[:_CELL_SIZE]


def _set_type(workbook: bytearray, start: int, kind: int) -> None:
    struct.pack_into("<H", workbook, start, kind)
