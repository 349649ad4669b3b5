"""Decides how each of Word's fields is handled. The rules are the same for .docx, .doc and RTF.

A field has an instruction, such as `DATE`, and the result that Word last computed from it. LibreOffice computes most
results again, from today's date, the name of its own copy or a bookmark that may be gone. So each such field is
replaced with its stored result before LibreOffice loads the file.
"""

import re
from dataclasses import dataclass

_PAGE_COUNTERS = {"PAGE", "NUMPAGES", "SECTIONPAGES", "SECTION"}
_NEVER_SHOWN = {"SET", "ASK"}
_LEFT_TO_LIBREOFFICE = {
    *("HYPERLINK", "TOC", "INDEX"),  # It shows the stored result, and keeps the links.
    *("FORMCHECKBOX", "FORMDROPDOWN", "EQ", "SYMBOL", "MACROBUTTON"),  # The instruction says what to draw.
    *("EMBED", "LINK", "SHAPE", "CONTROL", "HTMLCONTROL", "INCLUDEPICTURE"),  # The result is a picture or an object.
}
_COMPUTED_IF_EMPTY = {"DATE", "TIME", "SEQ", "PAGEREF"}
"""Programs that generate documents leave these results empty, for the word processor to fill in."""
_MAX_INSTRUCTION_LENGTH = 1000
"""Only the start of an instruction matters, and citation managers store whole records there."""


@dataclass(eq=False)
class WordField:
    parent: "WordField | None"
    """The field that holds this one."""
    in_header: bool
    """Whether it is in a header or a footer, which is stored once for many pages."""
    instruction: str = ""
    has_result: bool = False
    is_empty: bool = True
    uses_page_number: bool = False

    @property
    def keyword(self) -> str:
        found = re.match(r"\s*(=|\w*)", self.instruction)
        return found[1].upper() if found else ""

    @property
    def is_page_formula(self) -> bool:
        """Whether it is like `{ = { PAGE } - 1 }`, which LibreOffice cannot compute and which differs by page."""
        return self.in_header and self.uses_page_number and self.keyword == "="

    @property
    def shows_result(self) -> bool:
        """Whether the stored result belongs on the page. It does not where the result depends on the layout."""
        varies = self.keyword in _PAGE_COUNTERS or (self.in_header and self.keyword == "STYLEREF")
        return not (varies or self.is_page_formula or self.keyword in _NEVER_SHOWN)

    @property
    def is_replaced(self) -> bool:
        """Whether the field is replaced with its stored result."""
        keyword = self.keyword
        if not self.has_result:
            return keyword == "MERGEFIELD"  # LibreOffice would hide the whole paragraph.
        if keyword == "PAGEREF" and self._is_in_contents:
            return False  # LibreOffice keeps these itself, so an ordinary table of contents needs no repair.
        is_computed = self.is_empty and keyword in _COMPUTED_IF_EMPTY
        return self.shows_result and keyword not in _LEFT_TO_LIBREOFFICE and not is_computed

    @property
    def _is_in_contents(self) -> bool:
        holder = self.parent.parent if self.parent and self.parent.keyword == "HYPERLINK" else self.parent
        return holder is not None and holder.keyword == "TOC"

    def extend_instruction(self, text: str) -> None:
        if len(self.instruction) < _MAX_INSTRUCTION_LENGTH:
            self.instruction += text

    def end(self) -> None:
        """Updates the field around this one with what this one holds."""
        if self.parent and self.parent.has_result:
            self.parent.is_empty = False
        elif self.parent:
            self.parent.uses_page_number |= self.uses_page_number or self.keyword == "PAGE"
            if self.parent.keyword == "=":
                self.parent.extend_instruction(f" {self.keyword} ")
