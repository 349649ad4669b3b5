"""Decodes the network's CTC output into characters.

At each time step the network gives a probability for each code and for the blank. A code that repeats with no blank in
between counts once. Greedy decoding, which takes the most probable code at every step, is nearly always right. A beam
search runs only on the words that are doubtful and are not in the lexicon.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ....formats.words.page import UNSPACED
from .lexicon import Lexicon
from .network import Float32Array
from .traineddata import TesseractModel

_CONFIDENT, _MIN_PROBABILITY = 0.95, 0.01
_BEAM_WIDTH = 6
_MAX_WORD_LENGTH = 32
_KNOWN_WORD_BONUS = 10
"""An unknown word must be this many times as probable to win against a word in the lexicon."""

Codes = tuple[int, ...]


class Character(NamedTuple):
    text: str
    """Empty if the codes spell no character."""
    first: int
    last: int
    """The time steps at which its first and its last code were emitted."""
    probability: float


class _Emission(NamedTuple):
    """A code, and the time step at which the network emitted it."""

    code: int
    step: int
    probability: float


class _Hypothesis(NamedTuple):
    """One entry of the beam: the codes that were decoded so far."""

    codes: Codes
    pending: Codes
    """The codes of the latest character, which may be incomplete."""
    last: int
    """The code of the latest time step, which may be the blank."""


_Emissions = dict[Codes, tuple[_Emission, ...]]


class CtcDecoder:
    def __init__(self, model: TesseractModel, lexicon: Lexicon) -> None:
        self._blank = model.blank
        self._lexicon = lexicon
        self._characters = dict(zip(model.codes, model.characters, strict=True))
        self._prefixes = {codes[:length] for codes in model.codes for length in range(1, len(codes))}
        self._longest = max(map(len, model.codes))

    def decode(self, probabilities: Float32Array) -> list[Character]:
        """Decodes a line. A confident space or Chinese character ends a word, which is searched if it is doubtful."""
        result: list[Character] = []
        start, word = 0, list[Character]()
        final_space = Character(" ", len(probabilities), 0, 1)
        for character in [*self._to_characters(self._greedy_decode(probabilities)), final_space]:
            if character.probability < _CONFIDENT or not (character.text == " " or UNSPACED.match(character.text)):
                word.append(character)
                continue
            is_doubtful = any(each.probability < _CONFIDENT for each in word)
            if is_doubtful and len(word) <= _MAX_WORD_LENGTH and not self._is_known(word):
                word = self._beam_search(probabilities, start, character.first) or word
            result += [*word, character]
            start, word = character.last + 1, []
        return result[:-1]

    def _greedy_decode(self, probabilities: Float32Array) -> list[_Emission]:
        best = probabilities.argmax(axis=1)
        begins = (best != self._blank) & (best != np.concatenate([[-1], best[:-1]]))
        steps = np.flatnonzero(begins)
        if not len(steps):
            return []
        codes = best[steps]
        # Uncertainty about when to emit a code is not uncertainty about the code. So at each step, the probability
        # of the blank and of the previous, current and next codes counts as explained. A code's confidence is that of
        # its least explained step, but at most the probability that it accumulates over its steps.
        every, begun = np.arange(len(best)), begins.cumsum()
        around = np.concatenate([[self._blank] * 2, codes, [self._blank]])
        before, latest, following = around[begun], around[begun + 1], around[begun + 2]
        explained = probabilities[:, self._blank].copy()
        for code, new in (
            (latest, True),
            (following, following != latest),
            (before, (before != latest) & (before != following)),
        ):
            explained += probabilities[every, code] * (new & (code != self._blank))
        accumulated = np.add.reduceat(probabilities[every, latest], steps) + probabilities[steps - 1, codes]
        confidence = np.minimum(np.minimum.reduceat(explained, np.maximum(0, steps - 1)), accumulated).clip(0, 1)
        return list(map(_Emission, codes.tolist(), steps.tolist(), confidence.tolist()))

    def _to_characters(self, emissions: Sequence[_Emission]) -> Iterator[Character]:
        """Groups the codes into characters, taking the longest match each time."""
        codes, start = tuple(emission.code for emission in emissions), 0
        while start < len(emissions):
            end = min(start + self._longest, len(emissions))
            while end > start + 1 and codes[start:end] not in self._characters:
                end -= 1
            text = self._characters.get(codes[start:end], "")
            probability = min([emission.probability for emission in emissions[start:end]]) if text else 0
            yield Character(text, emissions[start].step, emissions[end - 1].step, probability)
            start = end

    def _is_known(self, characters: Sequence[Character]) -> bool:
        texts = [character.text for character in characters]
        return all(texts) and self._lexicon.knows("".join(texts))

    def _beam_search(self, probabilities: Float32Array, start: int, end: int) -> list[Character]:
        """Decodes some time steps by a prefix beam search, which adds up all alignments of the same codes."""
        # The last code of the preceding character may still repeat.
        previous_code = int(probabilities[start - 1].argmax()) if start else self._blank
        beam = {_Hypothesis((), (), previous_code): 1.0}
        emissions: _Emissions = {(): ()}
        for step in range(start, end):
            beam = self._advance(beam, emissions, step, probabilities[step])
        totals: dict[Codes, float] = defaultdict(float)
        for hypothesis, probability in beam.items():
            if not hypothesis.pending or hypothesis.pending in self._characters:
                totals[hypothesis.codes] += probability
        candidates = [(list(self._to_characters(emissions[codes])), total) for codes, total in totals.items()]
        weighted = [(total * (_KNOWN_WORD_BONUS if self._is_known(word) else 1), word) for word, total in candidates]
        weight, best = max(weighted, default=(0, list[Character]()))
        share = weight and weight / sum(each for each, _ in weighted)
        return [each._replace(probability=min(share, max(each.probability, weight))) for each in best]

    def _advance(
        self, beam: dict[_Hypothesis, float], emissions: _Emissions, step: int, probabilities: Float32Array
    ) -> dict[_Hypothesis, float]:
        """Returns the beam after one more step, and records in `emissions` where each code was most probable."""
        possible = np.flatnonzero(probabilities > _MIN_PROBABILITY).tolist()
        options = nlargest(_BEAM_WIDTH, ((code, float(probabilities[code])) for code in possible), key=itemgetter(1))
        extended: dict[_Hypothesis, float] = defaultdict(float)
        for (hypothesis, probability), (code, step_probability) in product(beam.items(), options):
            if code in (self._blank, hypothesis.last):
                extended[_Hypothesis(hypothesis.codes, hypothesis.pending, code)] += probability * step_probability
            elif (pending := self._extend_character(hypothesis.pending, code)) is not None:
                codes = (*hypothesis.codes, code)
                extended[_Hypothesis(codes, pending, code)] += probability * step_probability
                if codes not in emissions or emissions[codes][-1].probability < step_probability:
                    emissions[codes] = (*emissions[hypothesis.codes], _Emission(code, step, step_probability))
        return dict(nlargest(_BEAM_WIDTH, extended.items(), key=itemgetter(1)))

    def _extend_character(self, begun: Codes, code: int) -> Codes | None:
        """Returns the latest character's codes after `code`, or None if no character is spelled that way."""
        for codes in ((*begun, code), (code,)) if begun in self._characters else ((*begun, code),):
            if codes in self._prefixes or codes in self._characters:
                return codes
        return None
