"""Reads an RTF file's text and finds its fields, in one pass (Rich Text Format Specification 1.9.1)."""

import dataclasses
import re
from dataclasses import dataclass

from ....formats.encodings import code_page_label
from ....formats.faults import damaged
from ....formats.rtf import FONT_ENCODINGS, TOKEN, unescape_text
from ..stored_text.text import SYMBOL_FONTS, StoredText
from .fields import WordField

_SKIPPED = re.compile(rb"(?:[^\\{}]++|\\(?!bin\d).)*+", re.DOTALL)
"""Matches everything up to the next brace or binary data. Most of a file from Word is settings, which are skipped."""

_TEXT_DESTINATIONS = {b"footnote", b"shpinst", b"shptxt", b"fldinst", b"moMath", b"nesttableprops"}
"""Groups that begin with `\\*` are skipped, except for these."""
_OTHER_DESTINATIONS = set(
    b"""colortbl stylesheet info pict object listtext pntext pntxta pntxtb sp shprslt nonesttables nonshppict revtbl
    listtable listoverridetable filetbl xe tc txe annotation bkmkstart bkmkend ftnsep ftnsepc ftncn aftnsep aftnsepc
    aftncn template private upr mmath""".split()
)
_HEADERS = {kind + page for kind in (b"header", b"footer") for page in (b"", b"l", b"r", b"f")}
_PARAGRAPH_ENDS = {b"par", b"cell", b"nestcell", b"row", b"page", b"line", b"\\\n", b"\\\r"}
_SPACES = set(b"tab emdash endash emspace enspace bullet lquote rquote ldblquote rdblquote chftn \\~ \\_".split())
_CHARACTER_SETS = {b"mac": "mac_roman", b"pc": "cp437", b"pca": "cp850"}


@dataclass(eq=False)
class _RtfField(WordField):
    markup: list[tuple[int, int]] = dataclasses.field(default_factory=list[tuple[int, int]])
    """The start and end of each piece of the field that is not its result."""


@dataclass
class _GroupState:
    start: int = 0
    destination: str = "text"
    """Where its text goes: `text`, `fonts`, `instruction`, or `nowhere`."""
    header: bytes = b""
    field: _RtfField | None = None
    font: int = -1
    is_hidden: bool = False
    is_deleted: bool = False
    fallback_length: int = 1
    """How many characters follow a Unicode character, for readers that know no Unicode."""


class RtfFile:
    def __init__(self, content: bytes, name: str) -> None:
        self.text = StoredText()
        self._content = content
        self._groups = [_GroupState()]
        self._edits: list[tuple[int, int, bytes]] = []
        """The start and end of each piece that is to be replaced, and its replacement."""
        self._code_page, self._default_font = "cp1252", 0
        self._font_code_pages: dict[int, str] = {}
        self._symbol_fonts: set[int] = set()
        self._printed_headers = {b"", b"header", b"footer", b"headerr", b"footerr"}
        self._has_paragraph = False
        self._to_skip = 0
        self._end = self._read()
        if not self._end:
            raise damaged(name, "RTF file", "it is cut short")
        # Nothing after the end is shown. Stray bytes there do not matter, but paragraphs are a loss.
        if rb"\par" in (rest := content[self._end :]):
            pieces = (token[3] for token in TOKEN.finditer(rest) if token[3])
            self.text.add(b" ".join(pieces).decode("cp1252", "replace"))

    def repaired_content(self) -> bytes | None:
        """Returns the file with its fields replaced by their results, or None if the file needs no repair.

        LibreOffice shows no header on a page without a paragraph, so one is added to a document that has none.
        """
        if not self._edits and self._has_paragraph:
            return None
        pieces: list[bytes] = []
        position = 0
        for start, end, replacement in sorted(self._edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= position:  # Otherwise it is in a piece that is already replaced.
                pieces += self._content[position:start], replacement
                position = end
        return b"".join([*pieces, self._content[position : self._end - 1], b"}" if self._has_paragraph else rb"\par}"])

    def _read(self) -> int:
        """Returns the position after the brace that ends the document, or 0 if there is none."""
        position, is_optional = max(0, self._content.find(b"{")), False
        while token := TOKEN.match(self._content, position):
            position = token.end()
            word, number, text = token.groups()
            if word == b"bin":
                position += max(0, int(number or 0))
            elif word and is_optional and word not in _TEXT_DESTINATIONS:
                self._groups[-1].destination = "nowhere"
            elif text:
                self._on_text(text)
            elif token[0] == b"{":
                self._groups.append(dataclasses.replace(self._groups[-1], start=token.start()))
            elif token[0] == b"}":
                self._on_group_end(position)
                if len(self._groups) == 1:
                    return position
            else:
                self._on_control(word or token[0], int(number or 1), token.span())
            is_optional = token[0] == b"\\*"
            if self._groups[-1].destination == "nowhere" and (skipped := _SKIPPED.match(self._content, position)):
                position = skipped.end()
        return 0

    def _on_control(self, word: bytes, number: int, span: tuple[int, int]) -> None:
        group = self._groups[-1]
        if word in _OTHER_DESTINATIONS:
            group.destination = "nowhere"
        elif word in _PARAGRAPH_ENDS:
            self._has_paragraph |= not group.header
            self._add("\n")
        elif word in _SPACES:
            self._add(" ")
        elif word in _HEADERS:
            group.header = word
        elif word == b"u":
            self._add(chr(number % 0x10000))
            self._to_skip = group.fallback_length
        elif word in (b"field", b"fldinst", b"fldrslt"):
            self._on_field(word, span)
        else:
            self._on_setting(word, number)

    def _on_setting(self, word: bytes, number: int) -> None:
        group = self._groups[-1]
        match word:
            case b"fonttbl":
                group.destination = "fonts"
            case b"f":
                group.font = number
            case b"plain":
                group.font, group.is_hidden, group.is_deleted = self._default_font, False, False
            case b"v":
                group.is_hidden = bool(number)
            case b"deleted":
                group.is_deleted = bool(number)
            case b"uc":
                group.fallback_length = number
            case b"deff":
                group.font = self._default_font = number
            case b"mac" | b"pc" | b"pca":
                self._code_page = _CHARACTER_SETS[word]
            case b"ansicpg":
                self._code_page = code_page_label(number) or self._code_page
            case b"cpg" if label := code_page_label(number):
                self._font_code_pages[group.font] = label
            case b"fcharset" if number in FONT_ENCODINGS:
                self._font_code_pages[group.font] = FONT_ENCODINGS[number]
            case b"fcharset" if number == 2:
                self._symbol_fonts.add(group.font)
            case b"titlepg" | b"sect":  # Which of the later headers are printed depends on where the pages break.
                self._printed_headers = {b""}
                self._add("\n")
            case _:
                pass

    def _on_field(self, word: bytes, span: tuple[int, int]) -> None:
        group = self._groups[-1]
        if word == b"field":
            group.field = _RtfField(group.field, in_header=bool(group.header), markup=[span])
        elif group.field and word == b"fldinst":
            group.destination = "instruction"
        elif group.field:
            group.field.markup.append(span)
            group.field.has_result = True
            if not group.field.shows_result:
                group.destination = "nowhere"

    def _on_group_end(self, end: int) -> None:
        group, outer = self._groups.pop(), self._groups[-1]
        self._to_skip = 0
        if group.header != outer.header:
            self._add("\n")
        if field := group.field:
            if field is not outer.field:
                self._on_field_end(field, group.start, end)
            elif group.destination == "instruction" and not field.has_result:
                field.markup.append((group.start, end))

    def _on_field_end(self, field: _RtfField, start: int, end: int) -> None:
        # An empty group takes the place of what is removed, so that it ends a control word before it.
        field.end()
        if field.is_page_formula:
            self._edits.append((start, end, rb"{\field{\*\fldinst PAGE}{\fldrslt 1}}"))
        elif field.is_replaced:
            self._edits += [(*span, b"{}") for span in field.markup]

    def _on_text(self, escaped: bytes) -> None:
        group = self._groups[-1]
        data = unescape_text(escaped)
        data, self._to_skip = data[self._to_skip :], max(0, self._to_skip - len(data))
        text = data.decode(self._font_code_pages.get(group.font, self._code_page), "replace")
        if group.destination == "fonts":
            if text.strip().lower().startswith(SYMBOL_FONTS):
                self._symbol_fonts.add(group.font)
        elif text:
            self._add(" " if group.font in self._symbol_fonts else text)

    def _add(self, text: str) -> None:
        group = self._groups[-1]
        if group.destination == "instruction" and group.field:
            group.field.extend_instruction(text)
        elif group.destination == "text":
            if group.field:
                group.field.is_empty = False
            if group.header in self._printed_headers:
                self.text.add(" " if group.is_deleted else text, group.is_hidden)
