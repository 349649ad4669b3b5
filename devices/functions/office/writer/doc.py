"""Reads the text of a .doc file, and makes its fields keep their stored results.

The names in comments are those of the specification [MS-DOC]. The stream `WordDocument` holds a header (Fib), the
characters and their formats. The header says where the other structures are in a second stream, the table stream.
"""

import dataclasses
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from ....formats.office.compound_file import BROKEN_OLE, CompoundFile
from ..office_file import OfficeFile
from ..stored_text.text import StoredText
from .fields import WordField

# Offsets in the header, and the numbers of the structures that it lists.
_VERSION, _FLAGS = 0x2, 0xB
_STORY_LENGTHS, _STRUCTURES = 0x4C, 0x9A
_STORY_LENGTHS_IN_WORD_6, _STRUCTURES_IN_WORD_6 = 0x34, 0x58
_WORD_6, _WORD_97, _ENCRYPTED, _SECOND_TABLE = 0x65, 0xC0, 0x1, 0x2
_SECTIONS, _HEADER_STORIES, _CHARACTER_FORMATS, _PIECES = 6, 11, 12, 33

# The document's characters are divided into stories, in this order.
_BODY, _FOOTNOTES, _HEADERS, _, _COMMENTS, _ENDNOTES, _TEXT_BOXES, _HEADER_TEXT_BOXES = range(8)
_FIELD_LISTS = {_BODY: 16, _HEADERS: 17, _FOOTNOTES: 18, _ENDNOTES: 48, _TEXT_BOXES: 57, _HEADER_TEXT_BOXES: 59}

_BEGIN, _SEPARATOR, _END, _OPTIONAL_HYPHEN = "\x13", "\x14", "\x15", "\x1f"
_PAGE, _AUTOTEXT = 33, 79
"""Types of field. LibreOffice shows the result of the second as it is, even with other fields in it."""
_KEYWORDS = {
    **{6: "SET", 8: "INDEX", 10: "STYLEREF", 12: "SEQ", 13: "TOC", 26: "NUMPAGES", 31: "DATE", 32: "TIME", 33: "PAGE"},
    **{34: "=", 37: "PAGEREF", 38: "ASK", 49: "EQ", 51: "MACROBUTTON", 56: "LINK", 57: "SYMBOL", 58: "EMBED"},
    **{59: "MERGEFIELD", 65: "SECTION", 66: "SECTIONPAGES", 67: "INCLUDEPICTURE", 71: "FORMCHECKBOX"},
    **{83: "FORMDROPDOWN", 87: "CONTROL", 88: "HYPERLINK", 91: "HTMLCONTROL", 95: "SHAPE", 55: "INCLUDEPICTURE"},
}
"""The keyword for each type of field that matters here (flt). Some versions of Word translate the instruction."""
_INDEX_ENTRY = re.compile("\x13[^\x13-\x15]*\x15")
"""Entries for an index or a table of contents are the only fields that are not listed."""

_IS_DELETED, _IS_HIDDEN, _HAS_TITLE_PAGE = 0x0800, 0x083C, 0x300A  # sprmCFRMarkDel, sprmCFVanish, sprmSFTitlePage
_SHOWN, _HIDDEN, _ABSENT = range(3)


def read_text(path: Path) -> StoredText:
    """Returns no text for a file that is damaged or older than Word 97. LibreOffice is then asked for the text."""
    with suppress(*BROKEN_OLE):
        if (file := _open_doc(path)) and not file.is_word_6:
            return file.text()
    return StoredText()


def repair(file: OfficeFile) -> None:
    """Changes only the type of each field, so that no stream changes its length."""
    if (doc := _open_doc(file.path)) and (types := dict(doc.new_field_types())):
        table = bytearray(doc.table)
        for position, field_type in types.items():
            table[position] = field_type
        file.rewrite_stream(doc.table_name, bytes(table))


def _open_doc(path: Path) -> "_DocFile | None":
    """Returns None for a file that is encrypted, damaged, or older than Word 6."""
    with suppress(*BROKEN_OLE), CompoundFile(path) as storage:
        stream = storage.read_stream("WordDocument")
        (version,) = struct.unpack_from("<H", stream, _VERSION)
        if version >= _WORD_6 and not stream[_FLAGS] & _ENCRYPTED:
            table_name = "1Table" if stream[_FLAGS] & _SECOND_TABLE else "0Table"
            table_name = "WordDocument" if version < _WORD_97 else table_name
            return _DocFile(stream, storage.read_stream(table_name), table_name)
    return None


@dataclass(eq=False)
class _DocField(WordField):
    type_position: int = 0
    """The position of its type in the table stream."""
    marks: list[int] = dataclasses.field(default_factory=list[int])
    """The positions of its `begin` mark, its separator if it has a result, and its `end` mark."""


class _DocFile:
    def __init__(self, stream: bytes, table: bytes, table_name: str) -> None:
        self.table, self.table_name = table, table_name
        self._stream = stream
        self.is_word_6 = table_name == "WordDocument"
        self._structures = _STRUCTURES_IN_WORD_6 if self.is_word_6 else _STRUCTURES
        lengths = struct.unpack_from("<8I", stream, _STORY_LENGTHS_IN_WORD_6 if self.is_word_6 else _STORY_LENGTHS)
        self._stories = list(pairwise(accumulate(lengths, initial=0)))
        stories = (_BODY, _FOOTNOTES, _HEADERS) if self.is_word_6 else _FIELD_LISTS
        self._fields = [field for story in stories for field in self._read_fields(story)]

    def new_field_types(self) -> Iterator[tuple[int, int]]:
        for field in self._fields:
            if field.is_replaced or field.is_page_formula:
                yield field.type_position, _PAGE if field.is_page_formula else _AUTOTEXT

    def text(self) -> StoredText:
        characters, visibility = self._read_pieces()
        for field in self._fields:
            _fill(visibility, field.marks[0], field.marks[1 if field.shows_result else -1], _ABSENT)
        for entry in _INDEX_ENTRY.finditer("".join(map(chr, memoryview(characters).cast("H")))):
            _fill(visibility, *entry.span(), _ABSENT)
        text = StoredText()
        stories = [self._stories[story] for story in (_BODY, _FOOTNOTES, _ENDNOTES, _TEXT_BOXES)]
        for start, end in (*stories, *self._first_page_headers()):
            for run in re.compile(rb"\0+|\x01+").finditer(visibility, start, end):
                words = characters[2 * run.start() : 2 * run.end()].decode("utf-16-le", "replace")
                words = re.sub("[\0-\x1e]", "\n", words.replace(_OPTIONAL_HYPHEN, ""))
                text.add(f"{words} ", is_hidden=run[0][0] == _HIDDEN)
        return text

    def _structure(self, number: int) -> tuple[int, bytes]:
        start, length = struct.unpack_from("<II", self._stream, self._structures + 8 * number)
        return start, self.table[start : start + length]

    def _read_pieces(self) -> tuple[bytearray, bytearray]:
        """Returns the whole text in UTF-16, and for each character whether it is shown, hidden or absent.

        The text is stored in pieces, each in UTF-16 or in cp1252 (Clx, PlcPcd, FcCompressed).
        """
        characters, visibility = bytearray(), bytearray()
        _, data = self._structure(_PIECES)
        position = 0
        while data[position] == 1:
            position += 3 + struct.unpack_from("<H", data, position + 1)[0]
        visibility_of_bytes = self._read_visibility()
        for start, end, piece in _entries(data[position + 5 :], size=8):
            (offset,) = struct.unpack_from("<I", piece, 2)
            width = 1 if offset & 1 << 30 else 2
            offset = (offset & ~(1 << 30)) // 2 if width == 1 else offset
            stop = offset + width * (end - start)
            if not offset <= stop <= len(self._stream) or end > len(self._stream):
                raise ValueError("A piece of text is outside its stream.")
            stored = self._stream[offset:stop]
            characters += stored.decode("cp1252", "replace").encode("utf-16-le") if width == 1 else stored
            visibility += visibility_of_bytes[offset:stop:width]
        return characters, visibility

    def _read_visibility(self) -> bytearray:
        """Returns the visibility of each byte. Formats are stored in pages of 512 bytes (PlcBteChpx, ChpxFkp)."""
        visibility = bytearray(len(self._stream))
        for _, _, entry in _entries(self._structure(_CHARACTER_FORMATS)[1], size=4):
            start = 512 * (int.from_bytes(entry, "little") & 0x3FFFFF)
            page = self._stream[start : start + 512]
            for first, end, (half_offset,) in _entries(page[: 4 + 5 * page[511]], size=1):
                formats = page[2 * half_offset + 1 :][: page[2 * half_offset]] if half_offset else b""
                if switches := _switched_on(formats) & {_IS_DELETED, _IS_HIDDEN}:
                    _fill(visibility, first, end, _ABSENT if _IS_DELETED in switches else _HIDDEN)
        return visibility

    def _read_fields(self, story: int) -> Iterator[_DocField]:
        # A story lists the positions of its field marks, and with each `begin` mark the field's type (Plcfld).
        start, data = self._structure(_FIELD_LISTS[story])
        marks = _entries(data, size=2)
        in_header = story in (_HEADERS, _HEADER_TEXT_BOXES)
        unfinished: list[_DocField] = []
        for index, (position, _, entry) in enumerate(marks):
            position += self._stories[story][0]
            mark = chr(entry[0] & 0x1F)
            if mark == _BEGIN:
                parent, keyword = unfinished[-1] if unfinished else None, _KEYWORDS.get(entry[1], "")
                type_position = start + 4 * (len(marks) + 1) + 2 * index + 1
                unfinished.append(_DocField(parent, in_header, keyword, type_position=type_position, marks=[position]))
            elif unfinished:
                field = unfinished[-1]
                field.is_empty = position == field.marks[-1] + 1
                field.marks.append(position)
                field.has_result |= mark == _SEPARATOR
                if mark == _END:
                    unfinished.pop().end()
                    yield field

    def _first_page_headers(self) -> list[tuple[int, int]]:
        # Six separators of notes come first, and then six headers and footers for each section (Plcfhdd).
        has_title_page = False
        for _, _, section in _entries(self._structure(_SECTIONS)[1], size=12)[:1]:
            if (start := struct.unpack_from("<i", section, 2)[0]) >= 0:
                (length,) = struct.unpack_from("<H", self._stream, start)
                has_title_page = _HAS_TITLE_PAGE in _switched_on(self._stream[start + 2 : start + 2 + length])
        stories = _entries(self._structure(_HEADER_STORIES)[1], size=0)
        first = self._stories[_HEADERS][0]
        chosen = stories[10:12] if has_title_page else stories[7:10:2]
        return [(first + start, first + end) for start, end, _ in chosen]


def _entries(data: bytes, size: int) -> list[tuple[int, int, bytes]]:
    """Splits a list of ranges with `size` bytes of data for each. All the limits come before all the data (PLC)."""
    if (count := (len(data) - 4) // (4 + size)) <= 0:
        return []
    limits, rest = struct.unpack_from(f"<{count + 1}I", data), data[4 * (count + 1) :]
    return [(*pair, rest[index * size : (index + 1) * size]) for index, pair in enumerate(pairwise(limits))]


def _switched_on(formats: bytes) -> set[int]:
    """Returns the properties that a list of formats turns on. A property's top bits give its value's size (Sprm)."""
    found: set[int] = set()
    position = 0
    while position + 2 < len(formats):
        code, value = struct.unpack_from("<HB", formats, position)
        if value & 1:
            found.add(code)
        position += 2 + (1, 1, 2, 4, 2, 2, 1 + value, 3)[code >> 13]
    return found


def _fill(data: bytearray, start: int, end: int, value: int) -> None:
    data[start:end] = bytes([value]) * len(data[start:end])
