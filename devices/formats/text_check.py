# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Checks that the text that went into a converter came out of it.

Layout reorders text, so the check compares counts and ignores order. It counts twice. Counting letters notices the
loss of a single one, but only if the pages add no text of their own, such as a header that repeats. Counting words
notices a loss in spite of such additions, but it has to recognise the words that layout has split or joined.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pymupdf

from ...model.document import Finding
from ...model.failure import Fault

STYLE_TOLERANCE = 0.02
"""The tolerance for formats whose styles and fields may replace a few letters. It never excuses a number."""

_MAX_TOLERATED = 2
"""However long a text is, a tolerance excuses no more than this many letters, so that it cannot hide a sentence."""
_MAX_SEARCHES = 300
"""At most this many different words are searched for within other words. The limit keeps the cost linear."""
_MAX_WORD_LENGTH = 64

_WORD = re.compile(r"[a-z\u00f8-\u02af\u03b1-\u03c9\u0430-\u045f]+|[0-9]+|[^\W_]")
"""A Latin, Greek or Cyrillic word, a number, or one letter of another script.

Other scripts may be written without spaces, and a PDF may hold their letters in another order than they are typed.
"""
_IGNORED = re.compile("[\u0300-\u036f\u00ad\u0627\u0640\u1780-\u17ff]")
"""Accents, soft hyphens, and letters that a PDF's text may lack although they are drawn: alef, tatweel and Khmer."""
_SIGNS = re.compile("[™℠℡№]")
"""Normalising would spell these out, and join them to the word beside them."""
_RARE_LETTER = re.compile("[\u0180-\u02af\u0460-\u052f\u1e00-\u1fff]")
"""Letters that many fonts lack, such as the Vietnamese ones. Another font draws them, apart from their words."""
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u064a\u0671-\u06d3]")
_NO_GLYPH = 0
RARE_CHARACTER = re.compile("[^\0-\u017f\u2010-\u2027€]")
"""Characters that some font may lack."""


@dataclass(frozen=True)
class Loss:
    expected: str
    is_blank: bool
    """Whether the pages have no text at all."""
    letters: int
    total: int
    """How many letters and digits were expected."""
    words: dict[str, float]
    """For each lost word, the share of its occurrences that are lost."""

    def touches(self, text: str) -> bool:
        return any(word in self.words for word in _words(text))


def text_of(pages: Iterable[pymupdf.Page]) -> str:
    return "".join(map(_page_text, pages))


def _page_text(page: pymupdf.Page) -> str:
    """Returns a page's text, with the Arabic and Hebrew letters that MuPDF drops if they carry vowel marks."""
    text = str(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP))
    if not _RIGHT_TO_LEFT.search(text):
        return text
    glyphs = str(page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_IGNORE_ACTUALTEXT))
    drawn, read = (Counter(_RIGHT_TO_LEFT.findall(unicodedata.normalize("NFKD", each))) for each in (glyphs, text))
    return text + "".join((drawn - read).elements())


def check_text(expected: str, shown: str, name: str, tolerance: float = 0) -> Iterator[Finding]:
    return check_loss(compare(expected, shown), name, tolerance)


def check_loss(loss: Loss, name: str, tolerance: float = 0) -> Iterator[Finding]:
    """Fails if the pages have no text at all, and reports any smaller loss that `tolerance` does not excuse."""
    if loss.is_blank and any(map(str.isalnum, loss.expected)):
        remedy = "Save it as PDF in the program that made it."
        raise Fault("text-lost", f"The text of '{name}' is not on its pages, which have no text at all.", remedy)
    if loss.letters > min(loss.total * tolerance, _MAX_TOLERATED) or any(map(str.isdigit, loss.words)):
        amount = f"{loss.letters:,} of the {loss.total:,} letters and digits in '{name}'"
        message = f"{amount} are not on its pages, such as '{_example(loss.expected, loss.words)}'"
        yield Finding("text-missing", f"{message}: they are hidden, cut off or outside the printed area.")


def compare(expected: str, shown: str) -> Loss:
    """Finds the lost text. `expected` should have a line for each paragraph or cell, so that one can be quoted."""
    if (unspaced := "".join(shown.split())) == "".join(expected.split()):  # The usual case needs no counting.
        return Loss(expected, not unspaced, 0, len(unspaced), {})
    wanted, found = _WordCounts(expected), _WordCounts(shown)
    absent, extra = wanted.counts - found.counts, found.counts - wanted.counts
    if not absent:
        return Loss(expected, not shown.strip(), 0, len(wanted.letters), {})
    words = _without_joined_words(_without_split_words(absent, extra, found), wanted, found)
    letters = max(_length(words), (_letters(absent) - _letters(extra)).total())
    shares = {word: count / wanted.counts[word] for word, count in (words or absent).items()}
    return Loss(expected, not shown.strip(), letters, len(wanted.letters), shares if letters else {})


def check_glyphs(expected: str, pdf: pymupdf.Document, name: str) -> Iterator[Finding]:
    if not RARE_CHARACTER.search(expected):
        return
    for number, page in enumerate(pdf.pages(), 1):
        fonts = {
            span["font"] for span in page.get_texttrace() for _, glyph, _, _ in span["chars"] if glyph == _NO_GLYPH
        }
        # Colour emoji come as Type 3 fonts, whose first glyph is one like any other.
        if fonts and fonts - {font for _, _, kind, font, *_ in page.get_fonts() if kind == "Type3"}:
            message = f"No installed font has some characters on page {number} of '{name}'."
            yield Finding("glyph-missing", message)  # It has no page, since later pages may lack them too.
            return


def _words(text: str) -> list[str]:
    """Returns the words without what styles and fonts change: case, accents, ligatures and presentation forms."""
    separated = _RARE_LETTER.sub(r" \g<0> ", unicodedata.normalize("NFC", _SIGNS.sub(" ", text)))
    folded = unicodedata.normalize("NFKD", separated).upper().casefold()
    return _WORD.findall(_IGNORED.sub("", folded))


class _WordCounts:
    def __init__(self, text: str) -> None:
        words = _words(text)
        self.counts = Counter(words)
        self.letters = "".join(words)


def _without_split_words(absent: Counter[str], extra: Counter[str], found: _WordCounts) -> Counter[str]:
    """Leaves out the words that are on the pages in two pieces, between which a footer and a header may stand."""

    def times_split(word: str) -> int:
        if word.isdigit():  # Page numbers would spell any number.
            return 0
        pieces = ((word[:at], word[at:]) for at in range(1, min(len(word), _MAX_WORD_LENGTH)))
        counts = found.counts
        return sum(min(counts[head], counts[tail]) for head, tail in pieces if head in extra or tail in extra)

    return +Counter({word: count - times_split(word) for word, count in absent.items()})


def _without_joined_words(absent: Counter[str], wanted: _WordCounts, found: _WordCounts) -> Counter[str]:
    """Leaves out the words that are on the pages once all spaces are ignored."""

    def shortfall(word: str) -> int:
        return wanted.letters.count(word[:_MAX_WORD_LENGTH]) - found.letters.count(word[:_MAX_WORD_LENGTH])

    return +Counter({word: min(count, shortfall(word)) for word, count in islice(absent.items(), _MAX_SEARCHES)})


def _example(expected: str, lost: dict[str, float]) -> str:
    """Returns the passage that is most likely lost. A word that also occurs elsewhere counts for less."""

    def weight(text: str) -> float:
        return sum(len(word) * lost[word] for word in _words(text) if word in lost)

    passage = max(expected.splitlines(), key=weight).split()
    weights = [weight(word) for word in passage]
    start = end = weights.index(max(weights))
    while start > 0 and weights[start - 1]:
        start -= 1
    while end < len(passage) and weights[end]:
        end += 1
    return " ".join(passage[start:end])[:60]


def _length(words: Counter[str]) -> int:
    return sum(len(word) * count for word, count in words.items())


def _letters(words: Counter[str]) -> Counter[str]:
    return Counter("".join(words.elements()))
