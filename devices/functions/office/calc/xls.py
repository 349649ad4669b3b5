# pyright: reportUnknownMemberType=false
"""Turns the formulas of an .xls file into their saved results. The format is described in [MS-XLS].

The file holds the offsets of its own records, so nothing may move. Each record is changed in place, and one that
is no longer wanted gets a type that no reader knows.
"""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import olefile

from .....model.failure import is_host_error
from ....formats.office.compound_file import CompoundFile
from ....formats.office.records import BIFF_HEADER, biff_records
from ..office_file import OfficeFile

_FORMULAS = {0x0006, 0x0206, 0x0406}
"""The types of a formula's record in Excel 5 and later, in Excel 3, and in Excel 4."""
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
    """The start of each record that follows the formula and belongs to it, by the record's type."""

    @property
    def result(self) -> bytes:
        return self.data[_CELL_SIZE : _CELL_SIZE + 8]

    @property
    def result_type(self) -> int | None:
        """The type of the result, or None for a number."""
        return self.result[0] if self.result.endswith(b"\xff\xff") else None

    @property
    def flags(self) -> int:
        return self.data[_CELL_SIZE + 8]

    @property
    def is_zero(self) -> bool:
        """Whether the result is zero or an empty text, which is what libraries that cannot calculate write."""
        return not any(self.result) or self.result_type == _EMPTY_TEXT

    @property
    def must_stay(self) -> bool:
        return (
            (self.is_zero and bool(self.flags & _CALCULATE_ON_LOAD))
            or (self.result_type == _TEXT and _STRING not in self.attached)
            or self.data.endswith(_ENDS_IN_HYPERLINK)
        )


def keep_stored_values(file: OfficeFile) -> None:
    try:
        stream, original = _read_workbook(file.path)
        if not original.startswith(_FIRST_RECORDS) or (changed := _with_stored_values(original)) == original:
            return
        if stream:
            file.rewrite_stream(stream, changed)
        else:
            file.rewrite(changed)
    except (OSError, ValueError) as error:  # A file that is too irregular for olefile is left to LibreOffice.
        if is_host_error(error):
            raise


def _read_workbook(path: Path) -> tuple[str, bytes]:
    """Returns the name of the stream with the records, and the records. Before Excel 5 they were the whole file."""
    if not olefile.isOleFile(str(path)):
        return "", path.read_bytes()
    with CompoundFile(path) as storage:
        stream = "Workbook" if storage.exists("Workbook") else "Book"
        return stream, storage.read_stream(stream)


def _with_stored_values(original: bytes) -> bytes:
    workbook = bytearray(original)
    formulas: list[_Formula] = []
    follows_formula = False
    for kind, start, end in biff_records(original):
        if kind == _ENCRYPTION:
            return original
        if follows_formula and kind in (_SHARED_FORMULA, _ARRAY_FORMULA, _DATA_TABLE, _STRING):
            formulas[-1].attached[kind] = start
        elif follows_formula := kind in _FORMULAS and end - start > BIFF_HEADER.size + _CELL_SIZE + 8:
            formulas.append(_Formula(start, original[start + BIFF_HEADER.size : end]))
        elif kind in (_PROTECTION, _PIVOT_TABLE):
            _set_type(workbook, start, _UNKNOWN)
    if not all(formula.is_zero for formula in formulas):
        # Only the first of the cells that share a formula holds it.
        still_shared = any(formula.must_stay and formula.flags & _IS_SHARED for formula in formulas)
        for formula in formulas:
            if not formula.must_stay and not (still_shared and _SHARED_FORMULA in formula.attached):
                _replace_with_result(workbook, formula)
    return bytes(workbook)


def _replace_with_result(workbook: bytearray, formula: _Formula) -> None:
    # A value's record starts as a formula's does, and readers ignore the bytes that are left over.
    value = formula.start + BIFF_HEADER.size + _CELL_SIZE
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
    # The text stays in its record, which starts a little earlier to take in the cell's position and format.
    text = formula.attached[_STRING]
    _, size = BIFF_HEADER.unpack_from(workbook, text)
    label = text - _CELL_SIZE
    gap = label - formula.start - BIFF_HEADER.size
    if max(gap, size + _CELL_SIZE) <= 0xFFFF:
        BIFF_HEADER.pack_into(workbook, formula.start, _UNKNOWN, gap)
        workbook[label : text + BIFF_HEADER.size] = (
            BIFF_HEADER.pack(_LABEL, size + _CELL_SIZE) + formula.data[:_CELL_SIZE]
        )


def _set_type(workbook: bytearray, start: int, kind: int) -> None:
    struct.pack_into("<H", workbook, start, kind)
