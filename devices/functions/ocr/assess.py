"""How far the words of a page can be trusted: its confidence, and a finding for each way in which they may be wrong."""

import re
from collections.abc import Sequence
from pathlib import Path

from ....model.document import Finding
from ...formats.pdf.page_contents import PageContents
from ...formats.words.blank import is_blank
from ...formats.words.page import UNSPACED, Block, PageWords, confidence_of, words_of
from .fast.language import load
from .fast.traineddata import Unsupported
from .junk import LONG_LINE, letter_count
from .reading import Reading

_ILLEGIBLE = 0.7
"""A line in another script is read with about 0.55."""
_FEWEST_WORDS, _SAMPLE = 8, 30
_PLAIN_WORD = re.compile(r"\W*[^\W\d_]{4,10}\W*")


def assess(
    reading: Reading, page: PageWords, contents: PageContents, models: Sequence[Path], where: str
) -> tuple[float, list[Finding]]:
    """The page's confidence and findings. `page` is what is left of the reading without its junk."""
    language = "+".join(model.stem for model in models)
    expects_text = contents.is_garbled or not contents.has_text
    is_unread = expects_text and not page.blocks and not is_blank(reading.sheet.picture, reading.sheet.dpi)
    findings: list[Finding] = []
    if contents.is_garbled:
        message = f"{where} has a font that does not say what its characters are, and so was read by OCR."
        findings.append(Finding("text-undecodable", message))
    # A model makes something of any few characters, in one of the four ways up.
    is_guess = not reading.is_convincing and page.confidence <= 0.9
    if is_unread or is_guess or reading.is_poor or _has_illegible_line(page.blocks):
        message = f"{where} is partly illegible: a picture, handwriting, or in another language than {language}."
        findings.append(Finding("page-illegible", message))
    elif _is_foreign(page.blocks, models):
        message = f"{where} seems to be in another language than {language}, and accented letters may be wrong."
        findings.append(Finding("other-language", message))
    if is_unread:
        return 0.0, findings
    # The few sure words that are left of an illegible page must not vouch for it.
    return (reading.page if reading.is_mostly_illegible else page).confidence, findings


def _has_illegible_line(blocks: list[Block]) -> bool:
    """One long word that is in doubt, as where a rule touches a heading, is no such line."""
    lines = (line for block in blocks for line in block if len(line.words) > 1 and letter_count(line) >= LONG_LINE)
    return any(confidence_of(line.words) < _ILLEGIBLE for line in lines)


def _is_foreign(blocks: list[Block], models: Sequence[Path]) -> bool:
    """A model reads any language of its own script with confidence, so only its word list can tell.

    Names, codes, addresses, short words and long compounds say nothing of a language.
    """
    try:
        languages = [load(model) for model in models]
    except Unsupported:
        return False
    texts = (word.text for word in words_of(blocks))
    telling = [text for text in texts if UNSPACED.match(text) or (text.islower() and _PLAIN_WORD.fullmatch(text))]
    sample = telling[:: len(telling) // _SAMPLE + 1]
    known = sum(any(language.may_know(text) for language in languages) for text in sample)
    return len(sample) >= _FEWEST_WORDS and known < 0.55 * len(sample)
