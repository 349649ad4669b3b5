"""Finds the file inside an OLE object, which is how Microsoft's programs embed one document in another [MS-OLEDS].

The page shows an object either as an icon or in place. Behind an icon there is always a file. An object in place can be
a document, such as a workbook, of which the page may show only a part. It can also be a picture that happens to be
editable, such as an equation, a chart or a drawing, and then it does not count as a file.
"""

import io
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from .....model.limits import Limits
from ..compound_file import BROKEN_OLE, CompoundFile, is_stream
from ..records import read_wide_string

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
class OfficeObjectFile:
    name: str
    """Only an extension, such as `.xlsx`, if the file has no name of its own."""
    read: Callable[[], bytes]
    in_place: bool = False
    """Whether the page shows its content, or a part of it, instead of an icon."""


def is_picture(program: str) -> bool:
    """Returns whether the objects of a program, such as `Equation.3`, hold nothing but what their picture shows."""
    return bool(_PICTURE_PROGRAMS.search(program))


def file_in_object(content: bytes, as_icon: bool = False) -> OfficeObjectFile | None:
    """Returns the file in an object that is a compound file. A damaged object is returned unchanged, as `.bin`."""
    try:
        ole = CompoundFile(content)
        return file_in_storage(ole, ole.root, as_icon)
    except BROKEN_OLE:
        return OfficeObjectFile(".bin", lambda: content, in_place=not as_icon) if content else None


def file_in_storage(ole: CompoundFile, storage: Any, as_icon: bool = False) -> OfficeObjectFile | None:
    """Returns the file in an object that is a storage of an open compound file."""

    def has(stream: str) -> bool:
        return is_stream(storage.kids_dict.get(stream.lower()))

    read = partial(ole.read_stream, storage=storage)
    class_id = storage.clsid[:8]
    program = read(_PROGRAM).decode("latin-1")
    as_icon = as_icon or any(flags & _WORD_SHOWS_ICON for flags in read(_WORD_OPTIONS)[:1])
    if has(_NATIVE) and (class_id in _PACKAGER_CLASSES or "\0Package\0" in program):
        return file_in_packager(read(_NATIVE)[4:])
    if has("\3LinkInfo") or (not as_icon and (class_id in _PICTURE_CLASSES or is_picture(program))):
        return None
    if extension := next((extension for stream, extension in _DOCUMENT_STREAMS.items() if has(stream)), None):
        return OfficeObjectFile(extension, partial(ole.extract, storage), in_place=not as_icon)
    for content in map(read, _FILE_STREAMS):
        if content.startswith((b"PK", b"%PDF-")):
            return OfficeObjectFile(_extension_of(content), partial(bytes, content), in_place=not as_icon)
    if not as_icon:
        return None
    if has(_NATIVE):
        return OfficeObjectFile(".bin", lambda: read(_NATIVE)[4:])
    return OfficeObjectFile(".vsd" if has("VisioDocument") else ".bin", partial(ole.extract, storage))


def decompress_object(compressed: bytes, limits: Limits) -> bytes:
    """Decompresses an object that is stored after its size. A damaged object is returned unchanged."""
    size = int.from_bytes(compressed[:4], "little")
    limits.enforce("file_bytes", size, "An embedded file")
    try:
        return zlib.decompressobj().decompress(compressed[4:], size + 1)
    except zlib.error:
        return compressed


def file_in_packager(native: bytes) -> OfficeObjectFile | None:
    """Returns the file in a Packager object, in which Windows wraps any other file. A mere link gives None."""
    from oletools.oleobj import OleNativeStream

    stream = io.BytesIO(native)
    try:
        package: Any = OleNativeStream(stream, package=True)
    except BROKEN_OLE:
        return OfficeObjectFile(".bin", lambda: native)
    if package.is_link or package.unknown_long_1 >> 16 == 1:
        return None
    content = stream.read(package.actual_size)
    # The names before the content are in an unknown code page. Since Windows XP they are repeated after it, in UTF-16.
    _temporary_path, label, path = read_wide_string(stream), read_wide_string(stream), read_wide_string(stream)
    names = [PureWindowsPath(name) for name in (label or package.filename, path or package.src_path)]
    return OfficeObjectFile(next((name.name for name in names if name.suffix), names[0].name), lambda: content)


def _extension_of(content: bytes) -> str:
    # A zip archive lists its members at its end, and OpenDocument states its type at its start.
    ends = content[:100] + content[-(1 << 16) :]
    return next((extension for mark, extension in _EXTENSIONS.items() if mark in ends), ".zip")
