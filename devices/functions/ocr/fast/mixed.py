"""Reads in several languages: all in the first, what that doubts in the next, and of each word the better reading."""

from collections.abc import Iterator, Sequence

from PIL import Image

from ....formats.words.page import Word
from .language import Language
from .layout import Span

_SETTLED = 0.93
_HEAD_START = 0.02
"""For the language that reads the whole line best. It settles whether a word is "fur" or "für"."""

Readings = dict[Language, list[Word]]


def read_mixed(picture: Image.Image, spans: Sequence[Span], languages: Sequence[Language]) -> dict[Span, list[Word]]:
    if len(languages) == 1:
        return languages[0].read(picture, spans)
    readings: dict[Span, Readings] = {span: {} for span in spans}
    for language in languages:
        read = language.read(picture, spans)
        for span, words in read.items():
            readings[span][language] = words
        spans = [span for span in spans if min((language.trust([w]) for w in read[span]), default=0) < _SETTLED]
    return {span: list(_best_of(each)) for span, each in readings.items()}


def _best_of(readings: Readings) -> Iterator[Word]:
    main = max(readings, key=lambda language: language.trust(readings[language]))
    for part in _parts(readings):
        scores = {
            language: language.trust(words) + _HEAD_START * (language is main) for language, words in part.items()
        }
        yield from part[max(scores, key=scores.__getitem__)]


def _parts(readings: Readings) -> list[Readings]:
    """Parted wherever all the languages see a gap."""
    parts: list[Readings] = []
    reached = 0
    found = [(word, language) for language, words in readings.items() for word in words]
    for word, language in sorted(found, key=lambda each: each[0].box[0]):
        left, top, right, bottom = word.box
        if not parts or left > reached - 0.15 * (bottom - top):
            parts.append({each: [] for each in readings})
        parts[-1][language].append(word)
        reached = max(reached, right)
    return parts
