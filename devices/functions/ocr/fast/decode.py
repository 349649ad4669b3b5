"""Turns the network's likelihoods into characters.

At each step the network names a code or the blank, and a code that repeats with no blank between counts once. Taking
the likeliest code at every step is nearly always right. Only where that is doubtful, and is no word that the lexicon
knows, are the other readings searched.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import product
from typing import NamedTuple

import numpy as np

from ....formats.words.page import UNSPACED
from .lexicon import Lexicon
from .network import Floats
from .traineddata import Model

_SURE, _POSSIBLE = 0.95, 0.01
_BEAM = 6
_LONGEST_WORD = 32
_KNOWN_WORD = 10
"""How many times likelier a reading must be to win against one that the lexicon knows."""

Codes = tuple[int, ...]


class Glyph(NamedTuple):
    text: str
    """Empty for a code that makes no character."""
    first: int
    last: int
    """The steps over which the network named it."""
    likelihood: float


class _Mark(NamedTuple):
    """A code, where the network named it."""

    code: int
    step: int
    likelihood: float


class _Path(NamedTuple):
    """A reading so far."""

    codes: Codes
    character: Codes
    """Those of its latest character, which may be incomplete."""
    last: int
    """What the latest step named, be it the blank."""


_Marks = dict[Codes, tuple[_Mark, ...]]


class Decoder:
    def __init__(self, model: Model, lexicon: Lexicon) -> None:
        self._blank = model.blank
        self._lexicon = lexicon
        self._characters = dict(zip(model.codes, model.characters, strict=True))
        self._beginnings = {codes[:length] for codes in model.codes for length in range(1, len(codes))}
        self._longest = max(map(len, model.codes))

    def decode(self, likelihoods: Floats) -> list[Glyph]:
        """A sure space or Chinese character ends a stretch, which is searched if it is doubtful."""
        result: list[Glyph] = []
        start, stretch = 0, list[Glyph]()
        final_space = Glyph(" ", len(likelihoods), 0, 1)
        for glyph in [*self._spell(self._likeliest(likelihoods)), final_space]:
            if glyph.likelihood < _SURE or not (glyph.text == " " or UNSPACED.match(glyph.text)):
                stretch.append(glyph)
                continue
            is_doubtful = any(each.likelihood < _SURE for each in stretch)
            if is_doubtful and len(stretch) <= _LONGEST_WORD and not self._known(stretch):
                stretch = self._search(likelihoods, start, glyph.first, follows=bool(result)) or stretch
            result += [*stretch, glyph]
            start, stretch = glyph.last + 1, []
        return result[:-1]

    def _likeliest(self, likelihoods: Floats) -> list[_Mark]:
        best = likelihoods.argmax(axis=1)
        begins = (best != self._blank) & (best != np.concatenate([[-1], best[:-1]]))
        steps = np.flatnonzero(begins)
        if not len(steps):
            return []
        codes = best[steps]
        # Hesitating over just when to name a code is no doubt about the code. So at each step the blank and the codes
        # before, at and after it count as explained. A code is as sure as its least explained step, and no surer
        # than the likelihood that it gathers over its steps.
        every, begun = np.arange(len(best)), begins.cumsum()
        around = np.concatenate([[self._blank] * 2, codes, [self._blank]])
        before, latest, coming = around[begun], around[begun + 1], around[begun + 2]
        explained = likelihoods[:, self._blank].copy()
        for code, new in (
            (latest, True),
            (coming, coming != latest),
            (before, (before != latest) & (before != coming)),
        ):
            explained += likelihoods[every, code] * (new & (code != self._blank))
        gathered = np.add.reduceat(likelihoods[every, latest], steps) + likelihoods[steps - 1, codes]
        sure = np.minimum(np.minimum.reduceat(explained, np.maximum(0, steps - 1)), gathered).clip(0, 1)
        return list(map(_Mark, codes.tolist(), steps.tolist(), sure.tolist()))

    def _spell(self, marks: Sequence[_Mark]) -> Iterator[Glyph]:
        """The characters that the codes make, each taking as many as it can."""
        codes, start = tuple(mark.code for mark in marks), 0
        while start < len(marks):
            end = min(start + self._longest, len(marks))
            while end > start + 1 and codes[start:end] not in self._characters:
                end -= 1
            text = self._characters.get(codes[start:end], "")
            likelihood = min([mark.likelihood for mark in marks[start:end]]) if text else 0
            yield Glyph(text, marks[start].step, marks[end - 1].step, likelihood)
            start = end

    def _known(self, glyphs: Sequence[Glyph]) -> bool:
        return all(glyph.text for glyph in glyphs) and self._lexicon.knows("".join(glyph.text for glyph in glyphs))

    def _search(self, likelihoods: Floats, start: int, end: int, *, follows: bool) -> list[Glyph]:
        """The best reading of some steps, by a beam search in which all the paths to one reading count together."""
        # The code that ended the sure character before may still be fading.
        fading = int(likelihoods[start - 1].argmax()) if follows else self._blank
        beam = {_Path((), (), fading): 1.0}
        marks: _Marks = {(): ()}
        for step in range(start, end):
            beam = self._advance(beam, marks, step, likelihoods[step])
        totals: dict[Codes, float] = defaultdict(float)
        for path, likelihood in beam.items():
            if not path.character or path.character in self._characters:
                totals[path.codes] += likelihood
        readings = [(list(self._spell(marks[codes])), total) for codes, total in totals.items()]
        weighed = [(total * (_KNOWN_WORD if self._known(glyphs) else 1), glyphs) for glyphs, total in readings]
        weight, glyphs = max(weighed, default=(0, list[Glyph]()))
        share = weight and weight / sum(each for each, _ in weighed)
        return [glyph._replace(likelihood=min(share, max(glyph.likelihood, weight))) for glyph in glyphs]

    def _advance(self, beam: dict[_Path, float], marks: _Marks, step: int, chances: Floats) -> dict[_Path, float]:
        """The likeliest paths after one more step. Notes in `marks` where each of their codes was named best."""
        possible = [(code, float(chances[code])) for code in np.flatnonzero(chances > _POSSIBLE).tolist()]
        options = nlargest(_BEAM, possible, key=lambda option: option[1])
        grown: dict[_Path, float] = defaultdict(float)
        for (path, likelihood), (code, chance) in product(beam.items(), options):
            if code in (self._blank, path.last):
                grown[_Path(path.codes, path.character, code)] += likelihood * chance
            elif (character := self._continue(path.character, code)) is not None:
                codes = (*path.codes, code)
                grown[_Path(codes, character, code)] += likelihood * chance
                if codes not in marks or marks[codes][-1].likelihood < chance:
                    marks[codes] = (*marks[path.codes], _Mark(code, step, chance))
        return {path: grown[path] for path in nlargest(_BEAM, grown, key=grown.__getitem__)}

    def _continue(self, begun: Codes, code: int) -> Codes | None:
        """The codes of the latest character once `code` has come, or None if no character goes on like that."""
        for codes in ((*begun, code), (code,)) if begun in self._characters else ((*begun, code),):
            if codes in self._beginnings or codes in self._characters:
                return codes
        return None
