"""Recognises a page in several languages.

The first language gets every segment, and each further one gets the segments that still have a doubtful word. The best
candidate is then chosen for each word.
"""

from collections.abc import Iterator, Sequence

from PIL import Image

from ....formats.words.page import Word
from .layout import Segment
from .recognizer import LineRecognizer

_GOOD_ENOUGH = 0.93
_MAIN_LANGUAGE_BONUS = 0.02
"""The bonus for the language that scores best on the whole segment. It decides between "fur" and "für"."""

_Candidates = dict[LineRecognizer, list[Word]]


def recognize_multilingual(
    image: Image.Image, segments: Sequence[Segment], languages: Sequence[LineRecognizer]
) -> dict[Segment, list[Word]]:
    if len(languages) == 1:
        return languages[0].recognize(image, segments)
    candidates: dict[Segment, _Candidates] = {segment: {} for segment in segments}
    for language in languages:
        recognized = language.recognize(image, segments)
        for segment, words in recognized.items():
            candidates[segment][language] = words
        worst = {each: min((language.score([word]) for word in recognized[each]), default=0) for each in segments}
        segments = [each for each in segments if worst[each] < _GOOD_ENOUGH]
    return {segment: list(_best_words(each)) for segment, each in candidates.items()}


def _best_words(candidates: _Candidates) -> Iterator[Word]:
    main = max(candidates, key=lambda language: language.score(candidates[language]))
    for part in _split_at_common_gaps(candidates):
        scores = {each: each.score(words) + _MAIN_LANGUAGE_BONUS * (each is main) for each, words in part.items()}
        yield from part[max(scores, key=scores.__getitem__)]


def _split_at_common_gaps(candidates: _Candidates) -> list[_Candidates]:
    """Splits a segment's candidates wherever all the languages found a gap between words."""
    parts: list[_Candidates] = []
    right_end = 0
    found = [(word, language) for language, words in candidates.items() for word in words]
    for word, language in sorted(found, key=lambda each: each[0].box[0]):
        left, top, right, bottom = word.box
        if not parts or left > right_end - 0.15 * (bottom - top):
            parts.append({each: [] for each in candidates})
        parts[-1][language].append(word)
        right_end = max(right_end, right)
    return parts
