"""Turns the formulas of a sheet of an .xlsb file into their saved results. The format is described in [MS-XLSB]."""

from collections.abc import Iterator

_VALUE_FOR_FORMULA = {8: 6, 9: 5, 10: 4, 11: 3}
"""The record types of formulas and of values, for text, number, boolean and error. Both records start alike."""
_ARRAY_FORMULA, _SHARED_FORMULA, _DATA_TABLE, _PROTECTION, _ISO_PROTECTION = 426, 427, 428, 535, 678
_LEFT_OUT = {_ARRAY_FORMULA, _SHARED_FORMULA, _DATA_TABLE, _PROTECTION, _ISO_PROTECTION}
_ENDS_IN_HYPERLINK = b"\x67\x01\0\0\0\0"


def with_stored_values(sheet: bytes) -> bytes:
    records: list[bytes] = []
    try:
        for kind, record in _records(sheet):
            if kind in _VALUE_FOR_FORMULA and not record.endswith(_ENDS_IN_HYPERLINK):
                records.append(bytes([_VALUE_FOR_FORMULA[kind]]) + record[1:])
            elif kind not in _LEFT_OUT:
                records.append(record)
    except IndexError:  # The sheet is cut short, or encoded in another way. It is left to LibreOffice.
        return sheet
    return b"".join(records)


def _records(sheet: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the type of each record, and its bytes including the header."""
    start = 0
    while start < len(sheet):
        kind, position = _read_varint(sheet, start)
        size, position = _read_varint(sheet, position)
        yield kind, sheet[start : position + size]
        start = position + size


def _read_varint(sheet: bytes, position: int) -> tuple[int, int]:
    """Reads up to four bytes, of which each holds seven bits and says whether another follows."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte = sheet[position]
        number |= (byte & 0x7F) << shift
        position += 1
        if byte < 0x80:
            break
    return number, position
