"""Finds the objects in .doc, .xls, .ppt and RTF files.

The functions yield None for an object that is only a picture.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import olefile

from .....model.limits import Limits
from ..compound_file import BROKEN_OLE, CompoundFile
from ..records import ppt_record_at, ppt_records
from .ole_objects import (
    OfficeObjectFile,
    decompress_object,
    file_in_object,
    file_in_packager,
    file_in_storage,
    is_picture,
)

# [MS-XLS]: the options of an object (FtPioGrbit), and the length of the record that ends with the object's number.
_EXCEL_OBJECT = re.compile(rb"\x08\0\x02\0(.).\x09\0(..)", re.DOTALL)
_EXCEL_SHOWS_ICON = 0x08
_EXCEL_SHEET = re.compile(rb"\x85\0.\0(.{4})([\0\1\2])[\0\1\2\6].[\0\1]", re.DOTALL)
"""A BoundSheet8 record, with the position of the sheet and whether it is hidden."""

# [MS-PPT]: the types of three records, and a whole ExOleObjAtom with its aspect, its number and that of its storage.
_SLIDE, _PERSIST_DIRECTORY, _OBJECT_STORAGE = 0x03EE, 0x1772, 0x1011
_POWERPOINT_OBJECT = re.compile(rb"\x01\0\xc3\x0f\x18\0\0\0(.)\0{7}(.{4}).{4}(.{4})", re.DOTALL)
_POWERPOINT_ICON = b"\4"
_OBJECT_ON_SLIDE = re.compile(rb"\0\0\xc1\x0b\x04\0\0\0(.{4})", re.DOTALL)
_SLIDE_OPTIONS = re.compile(rb"\0\0\xf9\x03\x10\0\0\0.{10}(.)", re.DOTALL)
_SLIDE_IS_HIDDEN = 0x04

_RTF_OBJECT = re.compile(rb"\\objdata\b([\s0-9a-fA-F]+)(?=(?:.{0,1000}?\\pict\b(.{0,20000}))?)", re.DOTALL)
"""An object's data, and the start of the picture that the page shows for it."""
_ICON_MARKS = ["IconOnly".encode(encoding).hex().encode() for encoding in ("ascii", "utf-16-le")]
"""Windows writes this comment into the picture of an icon. RTF itself does not say that an object is one."""


def objects_in_compound_file(path: Path, limits: Limits) -> Iterator[OfficeObjectFile | None]:
    with suppress(*BROKEN_OLE), CompoundFile(path) as ole:
        if word_objects := ole.root.kids_dict.get("objectpool"):
            yield from (file_in_storage(ole, entry) for entry in word_objects.kids)
        yield from _objects_in_xls(ole)
        yield from _objects_in_ppt(ole, limits)


def objects_in_rtf(path: Path) -> Iterator[OfficeObjectFile | None]:
    for digits, picture in _RTF_OBJECT.findall(path.read_bytes()):
        from oletools.oleobj import OleObject

        try:
            found: Any = OleObject(bytes.fromhex("".join(digits.decode().split())))
        except (*BROKEN_OLE, AssertionError):
            continue  # A damaged object may be just an equation, and the page shows its picture anyway.
        program = found.class_name.decode("latin-1")
        picture = b"".join(picture.partition(b"\\objdata")[0].lower().split())
        as_icon = any(mark in picture for mark in _ICON_MARKS)
        if program == "Package" and found.data:
            yield file_in_packager(found.data)
        elif found.data and found.data.startswith(olefile.MAGIC) and (as_icon or not is_picture(program)):
            yield file_in_object(found.data, as_icon)


def _objects_in_xls(ole: CompoundFile) -> Iterator[OfficeObjectFile | None]:
    if not (storages := [entry for entry in ole.root.kids if entry.name.startswith("MBD")]):
        return
    workbook = ole.read_stream("Workbook")
    sheets = {int.from_bytes(start, "little"): ord(hidden) for start, hidden in _EXCEL_SHEET.findall(workbook)}
    sheets = {start: hidden for start, hidden in sheets.items() if workbook.startswith(b"\x09\x08", start)}
    icons, on_hidden = set[str](), set[str]()
    for found in _EXCEL_OBJECT.finditer(workbook):
        end = found.end() + int.from_bytes(found[2], "little")
        name = f"MBD{int.from_bytes(workbook[end - 4 : end], 'little'):08X}"
        if sheets.get(max((start for start in sheets if start < end), default=0)):
            on_hidden.add(name)
        elif ord(found[1]) & _EXCEL_SHOWS_ICON:
            icons.add(name)
    yield from (file_in_storage(ole, each, each.name in icons) for each in storages if each.name not in on_hidden)


def _objects_in_ppt(ole: CompoundFile, limits: Limits) -> Iterator[OfficeObjectFile | None]:
    stream = ole.read_stream("PowerPoint Document")
    if not _POWERPOINT_OBJECT.search(stream):
        return
    positions = dict(_persisted_positions(stream))
    current = (ppt_record_at(stream, position) for position in set(positions.values()) if position < len(stream))
    hidden_slides = (body for _, kind, body in current if kind == _SLIDE and _is_hidden(body))
    hidden = {number for slide in hidden_slides for number in _OBJECT_ON_SLIDE.findall(slide)}
    # The first of these records is the current version of the document. Older versions may still be in the stream.
    _, _, document = ppt_record_at(stream, positions.get(1, 0))
    for aspect, number, storage in _POWERPOINT_OBJECT.findall(document):
        instance, kind, body = ppt_record_at(stream, positions.get(int.from_bytes(storage, "little"), 0))
        if kind == _OBJECT_STORAGE and number not in hidden:
            yield file_in_object(decompress_object(body, limits) if instance else body, aspect == _POWERPOINT_ICON)


def _is_hidden(slide: bytes) -> bool:
    return any(ord(options) & _SLIDE_IS_HIDDEN for options in _SLIDE_OPTIONS.findall(slide))


def _persisted_positions(stream: bytes) -> Iterator[tuple[int, int]]:
    """Yields the identifier and the position of each top-level record. A later entry replaces an earlier one."""
    for body in (body for _, kind, body in ppt_records(stream) if kind == _PERSIST_DIRECTORY):
        numbers = iter(struct.unpack_from(f"<{len(body) // 4}I", body))
        for entry in numbers:
            first, count = entry & 0xFFFFF, entry >> 20
            yield from zip(range(first, first + count), numbers, strict=False)
