"""One model, ready to turn spans of a picture into words."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from PIL import Image

from ....formats.words.page import UNSPACED, Word, confidence_of
from . import traineddata
from .decode import Decoder, Glyph
from .layout import Span
from .lexicon import Lexicon
from .network import Network
from .strip import Strip, cut

_AT_ONCE = 256
"""Spans, so that a poster takes no more memory than a page."""
_TRUST_IN_NOTHING = 0.7
"""Where one language reads nothing, another must do better than this."""


class Language:
    def __init__(self, path: Path) -> None:
        model = traineddata.read(path)
        self._height = model.height
        self._network = Network(model)
        self._lexicon = Lexicon(model)
        self._decoder = Decoder(model, self._lexicon)

    def read(self, picture: Image.Image, spans: Sequence[Span]) -> dict[Span, list[Word]]:
        read: dict[Span, list[Word]] = {}
        for start in range(0, len(spans), _AT_ONCE):
            strips = [cut(picture, span, self._height) for span in spans[start : start + _AT_ONCE]]
            for index, likelihoods in self._network.run([strip.pixels for strip in strips]):
                read[strips[index].span] = _words(self._decoder.decode(likelihoods), strips[index])
        return read

    def may_know(self, word: str) -> bool:
        """False only if its word list would have the word, were it one of this language."""
        return self._lexicon.is_empty or bool(UNSPACED.match(word)) or self._lexicon.knows(word)

    def trust(self, words: Sequence[Word]) -> float:
        """Their confidence, less a little for each that it does not know: a model is often sure of a foreign word."""
        if not words:
            return _TRUST_IN_NOTHING
        return confidence_of(words) - 0.1 * sum(not self.may_know(word.text) for word in words) / len(words)


load = lru_cache(maxsize=8)(Language)


def _words(glyphs: Sequence[Glyph], strip: Strip) -> list[Word]:
    """Parts the glyphs at spaces and around Chinese characters."""
    groups: list[tuple[list[Glyph], bool]] = []
    for space, run in groupby((glyph for glyph in glyphs if glyph.text), lambda glyph: glyph.text == " "):
        if not space:
            parts = [list(part) for _, part in groupby(run, lambda glyph: UNSPACED.match(glyph.text) and glyph.first)]
            groups += [(part, part is not parts[-1]) for part in parts]
    boxes = strip.boxes([(part[0].first, part[-1].last) for part, _ in groups])
    return [
        Word("".join(glyph.text for glyph in part), box, _confidence(part), joined)
        for (part, joined), box in zip(groups, boxes, strict=True)
    ]


def _confidence(glyphs: Sequence[Glyph]) -> float:
    """The root brings a likelihood onto about the scale of Tesseract's confidences."""
    return round(min(glyph.likelihood for glyph in glyphs) ** 0.5, 2)
