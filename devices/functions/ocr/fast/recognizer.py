"""Recognises the words in segments of a page image, with the model of one language."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from PIL import Image

from ....formats.words.page import UNSPACED, Word, mean_confidence
from . import traineddata
from .ctc import Character, CtcDecoder
from .layout import Segment
from .lexicon import Lexicon
from .line_image import LineImage, extract_line_image
from .network import LstmNetwork

_MAX_SEGMENTS = 256
"""The number of line images that are in memory at once, so that a poster needs no more memory than a page."""
_EMPTY_SCORE = 0.7
"""Where one language finds no words, the words of another must score more than this to be kept."""


class LineRecognizer:
    def __init__(self, path: Path) -> None:
        model = traineddata.read_model(path)
        self._height = model.height
        self._network = LstmNetwork(model)
        self._lexicon = Lexicon(model)
        self._decoder = CtcDecoder(model, self._lexicon)

    def recognize(self, image: Image.Image, segments: Sequence[Segment]) -> dict[Segment, list[Word]]:
        words: dict[Segment, list[Word]] = {}
        for start in range(0, len(segments), _MAX_SEGMENTS):
            lines = [extract_line_image(image, each, self._height) for each in segments[start : start + _MAX_SEGMENTS]]
            for index, probabilities in self._network.run([line.pixels for line in lines]):
                words[lines[index].segment] = _split_words(self._decoder.decode(probabilities), lines[index])
        return words

    def may_know(self, word: str) -> bool:
        """Returns False only if the word list can tell, and does not have the word."""
        return self._lexicon.is_empty or bool(UNSPACED.match(word)) or self._lexicon.knows(word)

    def score(self, words: Sequence[Word]) -> float:
        """Returns the confidence minus a penalty for unknown words, as a model is often confident in foreign ones."""
        if not words:
            return _EMPTY_SCORE
        return mean_confidence(words) - 0.1 * sum(not self.may_know(word.text) for word in words) / len(words)


load_recognizer = lru_cache(maxsize=8)(LineRecognizer)


def _split_words(characters: Sequence[Character], line: LineImage) -> list[Word]:
    """Splits the characters into words at spaces and around each Chinese character."""
    groups: list[tuple[list[Character], bool]] = []
    for is_space, run in groupby((each for each in characters if each.text), lambda each: each.text == " "):
        if not is_space:
            parts = [list(part) for _, part in groupby(run, lambda each: UNSPACED.match(each.text) and each.first)]
            groups += [(part, part is not parts[-1]) for part in parts]
    boxes = line.word_boxes([(part[0].first, part[-1].last) for part, _ in groups])
    return [
        Word("".join(character.text for character in part), box, _confidence(part), joined)
        for (part, joined), box in zip(groups, boxes, strict=True)
    ]


def _confidence(characters: Sequence[Character]) -> float:
    """Returns the square root of the lowest probability, which is on about the same scale as Tesseract's confidence."""
    return round(min(character.probability for character in characters) ** 0.5, 2)
