# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Checks that the text that went into a converter came out of it.

Letters and digits are counted, not words, because layout hyphenates, wraps and reorders.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pymupdf

from ....model.document import Finding
from ....model.failure import Fault

_NO_GLYPH = 0


def check_text(expected: str, made: Path, name: str, tolerance: float = 0) -> Iterator[Finding]:
    """Fails if all the text is gone. Reports a smaller loss, past `tolerance`, which may be the author's doing."""
    wanted = _folded(expected)
    with pymupdf.open(made, filetype="pdf") as pdf:
        found = _folded("".join(str(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP)) for page in pdf))
        yield from _missing_glyphs(pdf, name) if not expected.isascii() else ()
    total = sum(count for character, count in Counter(wanted).items() if character.isalnum())
    lost = sum(count for character, count in (Counter(wanted) - Counter(found)).items() if character.isalnum())
    if lost <= total * tolerance:
        return
    message = f"{lost:,} of the {total:,} letters and digits in '{name}' are not on its pages"
    if not found.strip():
        raise Fault("text-lost", f"{message}.", "Save it as PDF in the program that made it.")
    words = set(re.findall(r"\w+", found))
    example = next((f", such as '{word[:40]}'" for word in re.findall(r"\w{3,}", wanted) if word not in words), "")
    yield Finding("text-missing", f"{message}{example}: they are hidden, cut off or outside the printed area.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text).casefold()


def _missing_glyphs(pdf: pymupdf.Document, name: str) -> Iterator[Finding]:
    for number, page in enumerate(pdf, 1):
        if any(character[1] == _NO_GLYPH for span in page.get_texttrace() for character in span["chars"]):
            yield Finding(
                "glyph-missing", f"No installed font has some characters of '{name}', first on page {number}."
            )
            return
