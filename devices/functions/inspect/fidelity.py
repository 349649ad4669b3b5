# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Checks that the text that went into a converter came out of it.

Letters and digits are counted, not words, because layout hyphenates, wraps and reorders.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pymupdf

from ....model.document import Finding
from ....model.failure import Fault

_NO_GLYPH = 0
_UNUSUAL = re.compile("[^\0-\u017f\u2010-\u2027€]")
"""Characters that some font may lack."""


def text_of(path: Path, pages: Sequence[int] = ()) -> str:
    with pymupdf.open(path, filetype="pdf") as pdf:
        chosen = (pdf[number - 1] for number in pages) if pages else pdf
        return "".join(str(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP)) for page in chosen)


def check_text(
    expected: str, made: Path, name: str, tolerance: float = 0, glyphs: bool = True, shown: str = ""
) -> Iterator[Finding]:
    """Fails if all the text is gone. Reports a smaller loss, past `tolerance`, which may be the author's doing.

    `shown` is the text of `made`, if the caller has it already.
    """
    if not expected:
        return
    if glyphs and _UNUSUAL.search(expected):
        yield from _missing_glyphs(made, name)
    wanted, found = _folded(expected), _folded(shown or text_of(made))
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


def _missing_glyphs(made: Path, name: str) -> Iterator[Finding]:
    with pymupdf.open(made, filetype="pdf") as pdf:
        for number, page in enumerate(pdf.pages(), 1):
            if any(character[1] == _NO_GLYPH for span in page.get_texttrace() for character in span["chars"]):
                yield Finding("glyph-missing", f"No installed font has some characters on page {number} of '{name}'.")
                return
