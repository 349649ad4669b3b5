# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Checks that the text that went into a converter came out of it.

Letters and digits are counted, not words, because layout hyphenates, wraps and reorders.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import pymupdf

from ....model.document import Finding
from ....model.failure import Fault

RESTYLED = 0.02
"""The tolerance for formats whose styles and fields may replace a few letters."""

_NO_GLYPH = 0
_UNUSUAL = re.compile("[^\0-\u017f\u2010-\u2027€]")
"""Characters that some font may lack."""


def text_of(pages: Iterable[pymupdf.Page]) -> str:
    return "".join(str(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP)) for page in pages)


def check_text(expected: str, shown: str, name: str, tolerance: float = 0) -> Iterator[Finding]:
    """Fails if all the text is gone. Reports a smaller loss, past `tolerance`, which may be the author's doing."""
    expected, shown = _folded(expected), _folded(shown)
    total = _letters(Counter(expected))
    lost = _letters(Counter(expected) - Counter(shown))
    if lost <= total * tolerance:
        return
    message = f"{lost:,} of the {total:,} letters and digits in '{name}' are not on its pages"
    if not shown.strip():
        raise Fault("text-lost", f"{message}.", "Save it as PDF in the program that made it.")
    words = set(re.findall(r"\w+", shown))
    example = next((f", such as '{word[:40]}'" for word in re.findall(r"\w{3,}", expected) if word not in words), "")
    yield Finding("text-missing", f"{message}{example}: they are hidden, cut off or outside the printed area.")


def check_glyphs(expected: str, pdf: pymupdf.Document, name: str) -> Iterator[Finding]:
    if not _UNUSUAL.search(expected):
        return
    for number, page in enumerate(pdf.pages(), 1):
        # Colour emoji come as Type 3 fonts, whose first glyph is one like any other.
        type_3 = {font for _, _, kind, font, *_ in page.get_fonts() if kind == "Type3"}
        spans = (span for span in page.get_texttrace() if span["font"] not in type_3)
        if any(glyph == _NO_GLYPH for span in spans for _, glyph, _, _ in span["chars"]):
            message = f"No installed font has some characters on page {number} of '{name}'."
            yield Finding("glyph-missing", message)  # Of the whole document, since later pages may lack them too.
            return


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text).casefold()


def _letters(characters: Counter[str]) -> int:
    return sum(count for character, count in characters.items() if character.isalnum())
