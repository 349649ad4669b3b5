"""Judges how far a page's words can be trusted, and makes a finding for each way in which they may be wrong."""

import re
from collections.abc import Sequence
from pathlib import Path

from ....model.document import Finding
from ...formats.pdf.page_contents import PageContents
from ...formats.words.blank import is_blank
from ...formats.words.page import UNSPACED, Block, PageWords, iter_words, mean_confidence
from .fast.recognizer import load_recognizer
from .fast.traineddata import UnsupportedModel
from .noise import LONG_LINE_LETTERS, letter_count
from .result import OcrResult

_ILLEGIBLE_CONFIDENCE = 0.7
"""A line in a script that the model does not know gets a confidence of about 0.55."""
_MIN_WORDS, _SAMPLE_SIZE = 8, 30
_PLAIN_WORD = re.compile(r"\W*[^\W\d_]{4,10}\W*")


def assess_quality(
    result: OcrResult, page: PageWords, contents: PageContents, models: Sequence[Path], where: str
) -> tuple[float, list[Finding]]:
    """Returns the page's confidence and findings. `page` holds the words of `result` without the noise lines."""
    language = "+".join(model.stem for model in models)
    expects_text = contents.is_garbled or not contents.has_text
    is_unread = expects_text and not page.blocks and not is_blank(result.page_image.image, result.page_image.dpi)
    findings: list[Finding] = []
    if contents.is_garbled:
        message = f"{where} has a font that does not say what its characters are, so it was read by OCR."
        findings.append(Finding("text-undecodable", message))
    # In one of the four orientations, a model finds some text in any few marks.
    is_guess = not result.is_convincing and page.confidence <= 0.9
    if is_unread or is_guess or result.is_poor or _has_illegible_line(page.blocks):
        message = f"{where} is partly illegible. It may be a picture, handwriting, or not in the language {language}."
        findings.append(Finding("page-illegible", message))
    elif _is_other_language(page.blocks, models):
        message = f"{where} seems to be in a language other than {language}, so accented letters may be wrong."
        findings.append(Finding("other-language", message))
    if is_unread:
        return 0.0, findings
    # An illegible page must not get the high confidence of the few words that survived the noise filter.
    return (result.page if result.is_mostly_illegible else page).confidence, findings


def _has_illegible_line(blocks: list[Block]) -> bool:
    """Looks for a long line of several doubtful words. One such word may be a heading that touches a rule."""
    lines = (line for block in blocks for line in block if letter_count(line) >= LONG_LINE_LETTERS)
    return any(len(line.words) > 1 and mean_confidence(line.words) < _ILLEGIBLE_CONFIDENCE for line in lines)


def _is_other_language(blocks: list[Block], models: Sequence[Path]) -> bool:
    """Returns whether about half of the page's ordinary words, or more, are missing from the models' word lists.

    Confidence does not show this, because a model is confident in any language of its own script. Names, codes,
    addresses, short words and long compounds are ignored, because they say nothing about the language.
    """
    try:
        recognizers = [load_recognizer(model) for model in models]
    except UnsupportedModel:
        return False
    texts = (word.text for word in iter_words(blocks))
    ordinary = [text for text in texts if UNSPACED.match(text) or (text.islower() and _PLAIN_WORD.fullmatch(text))]
    sample = ordinary[:: len(ordinary) // _SAMPLE_SIZE + 1]
    known = sum(any(recognizer.may_know(text) for recognizer in recognizers) for text in sample)
    return len(sample) >= _MIN_WORDS and known < 0.55 * len(sample)
