# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Finds the file inside an OLE object, which is how Microsoft's programs embed one document in another [MS-OLEDS].

The page shows an object either as an icon or in place. Behind an icon there is always a file. An object in place can be
a document, such as a workbook, of which the page may show only a part. It can also be a picture that happens to be
editable, such as an equation, a chart or a drawing, and then it does not count as a file.
"""

import io
import re
import struct
import uuid
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import olefile

from ....model.limits import Limits

BROKEN_OLE = (OSError, ValueError, IndexError, OverflowError, RecursionError, TypeError, struct.error)
"""All that `olefile` and `oletools` raise for a damaged file."""

_PICTURE_PROGRAMS = re.compile(r"Equation|Chart|Graph|Picture|PBrush|PowerPoint\.Slide\.|Visio|Draw")
_PICTURE_CLASSES = {"00020801", "00020803", "00020811", "00020821", "00020907", "64818D11"}
"""The start of the class identifiers of Graph's and Excel's charts, Word's pictures and PowerPoint's single slides."""
_PACKAGER_CLASSES = {"0003000C", "F20DA720"}
_DOCUMENT_STREAMS = {"WordDocument": ".doc", "Workbook": ".xls", "Book": ".xls", "PowerPoint Document": ".ppt"}
_FILE_STREAMS = ("Package", "package_stream", "EmbeddedOdf", "CONTENTS")
"""Streams that hold a whole file: Office Open XML, OpenDocument (two kinds) and PDF."""
_NATIVE, _PROGRAM, _WORD_OPTIONS = "\1Ole10Native", "\1CompObj", "\3ObjInfo"
_WORD_SHOWS_ICON = 0x40
_EXTENSIONS = {
    b"%PDF-": ".pdf",
    b"word/document": ".docx",
    b"xl/workbook.xml": ".xlsx",
    b"xl/workbook.bin": ".xlsb",
    b"ppt/presentation": ".pptx",
    b"visio/document": ".vsdx",
    b"opendocument.text": ".odt",
    b"opendocument.spreadsheet": ".ods",
    b"opendocument.presentation": ".odp",
}


@dataclass(frozen=True)
class EmbeddedFile:
    name: str
    """Only an extension, such as `.xlsx`, if the file has no name of its own."""
    read: Callable[[], bytes]
    in_place: bool = False
    """The page shows its content, or a part of it, and not an icon."""


def is_picture(program: str) -> bool:
    """Whether the objects of a program, such as `Equation.3`, have nothing that their picture does not show."""
    return bool(_PICTURE_PROGRAMS.search(program))


def file_in_object(content: bytes, as_icon: bool = False) -> EmbeddedFile | None:
    """Takes an object that is stored on its own. One that is too damaged to be opened is given as it is."""
    try:
        storage = olefile.OleFileIO(io.BytesIO(content))
        return file_in_storage(storage, [], as_icon)
    except BROKEN_OLE:
        return EmbeddedFile(".bin", lambda: content, in_place=not as_icon) if content else None


def file_in_storage(ole: Any, folder: list[str], as_icon: bool = False) -> EmbeddedFile | None:
    """Takes an object that is a folder of an open OLE file."""

    def has(stream: str) -> bool:
        return ole.get_type([*folder, stream]) == olefile.STGTY_STREAM

    def read(stream: str) -> bytes:
        return ole.openstream([*folder, stream]).read() if has(stream) else b""

    class_id = _entry(ole, folder).clsid[:8]
    program = read(_PROGRAM).decode("latin-1")
    as_icon = as_icon or any(flags & _WORD_SHOWS_ICON for flags in read(_WORD_OPTIONS)[:1])
    if has(_NATIVE) and (class_id in _PACKAGER_CLASSES or "\0Package\0" in program):
        return packaged_file(read(_NATIVE)[4:])
    if has("\3LinkInfo") or (not as_icon and (class_id in _PICTURE_CLASSES or is_picture(program))):
        return None
    if extension := next((extension for stream, extension in _DOCUMENT_STREAMS.items() if has(stream)), None):
        return EmbeddedFile(extension, partial(_as_own_file, ole, folder), in_place=not as_icon)
    for content in map(read, _FILE_STREAMS):
        if content.startswith((b"PK", b"%PDF-")):
            return EmbeddedFile(_extension_of(content), partial(bytes, content), in_place=not as_icon)
    if not as_icon:
        return None
    if has(_NATIVE):
        return EmbeddedFile(".bin", lambda: read(_NATIVE)[4:])
    return EmbeddedFile(".vsd" if has("VisioDocument") else ".bin", partial(_as_own_file, ole, folder))


def inflated(compressed: bytes, limits: Limits) -> bytes:
    """Office stores a compressed object after its size. One that is damaged is given as it is."""
    size = int.from_bytes(compressed[:4], "little")
    limits.enforce("file_bytes", size, "An embedded file")
    try:
        return zlib.decompressobj().decompress(compressed[4:], size + 1)
    except zlib.error:
        return compressed


def packaged_file(native: bytes) -> EmbeddedFile | None:
    """Windows wraps any file that has no OLE program in a "package". Gives None for one that only links to a file."""
    from oletools.oleobj import OleNativeStream

    stream = io.BytesIO(native)
    try:
        package: Any = OleNativeStream(stream, package=True)
    except BROKEN_OLE:
        return EmbeddedFile(".bin", lambda: native)
    if package.is_link or package.unknown_long_1 >> 16 == 1:
        return None
    content = stream.read(package.actual_size)
    # The names before the content are in an unknown code page. Since Windows XP they are repeated after it, in UTF-16.
    _temporary_path, label, path = _read_utf_16(stream), _read_utf_16(stream), _read_utf_16(stream)
    names = [PureWindowsPath(name) for name in (label or package.filename, path or package.src_path)]
    return EmbeddedFile(next((name.name for name in names if name.suffix), names[0].name), lambda: content)


def _read_utf_16(stream: io.BytesIO) -> str:
    length = int.from_bytes(stream.read(4), "little")
    return stream.read(2 * length).decode("utf-16-le", "replace")


def _extension_of(content: bytes) -> str:
    """A zip archive lists its members at its end, and OpenDocument states its type at its start."""
    ends = content[:100] + content[-(1 << 16) :]
    return next((extension for mark, extension in _EXTENSIONS.items() if mark in ends), ".zip")


def _entry(ole: Any, folder: list[str]) -> Any:
    entry = ole.root
    for name in folder:
        entry = entry.kids_dict[name.lower()]
    return entry


def _as_own_file(ole: Any, folder: list[str]) -> bytes:
    """`OleWriter.fromOleFile` cannot do this, since it also copies the neighbours of the folder."""
    from extract_msg import OleWriter

    def class_id(entry: Any) -> bytes:
        return uuid.UUID(entry.clsid).bytes_le if entry.clsid else bytes(16)

    def copy(parent: Any, path: list[str]) -> None:
        for entry in parent.kids:
            if entry.entry_type == olefile.STGTY_STREAM:
                writer.addEntry([*path, entry.name], ole.openstream([*folder, *path, entry.name]).read())
            else:
                writer.addEntry([*path, entry.name], storage=True, clsid=class_id(entry))
                copy(entry, [*path, entry.name])

    root = _entry(ole, folder)
    writer = OleWriter(class_id(root))
    copy(root, [])
    writer.write(saved := io.BytesIO())
    return saved.getvalue()
