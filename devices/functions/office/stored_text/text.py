"""Collects the text of an office file while it is read."""

from dataclasses import dataclass, field


@dataclass
class StoredText:
    shown: list[str] = field(default_factory=list[str])
    """The pieces of the text that the pages must show, with a line break after each paragraph.

    Text that may or may not be printed, such as a header for even pages, is left out.
    """
    has_hidden_text: bool = False

    def add(self, text: str, is_hidden: bool = False) -> None:
        # A space takes the place of hidden text, so that the words around it stay apart.
        self.shown.append(" " if is_hidden else text)
        self.has_hidden_text |= is_hidden and any(map(str.isalnum, text))


SYMBOL_FONTS = ("symbol", "wingdings", "webdings", "zapfdingbats", "zapf dingbats", "monotype sorts", "mt extra")
"""The fonts that draw a symbol in place of each letter, by the start of their names."""
