"""Looks words up in a model's word list, which is a DAWG (directed acyclic word graph).

A node is the index of its first edge. Each edge is a 64-bit number that holds, from its lowest bit up, a character,
three flags and the next node.
"""

import re
from functools import lru_cache

from .traineddata import TesseractModel

_LAST_EDGE, _ENDS_WORD, _FLAG_BITS = 1, 4, 3
_PUNCTUATION = re.compile(r"^\W+|(['’]s)?\W*$")
_WORD_SEPARATOR = re.compile(r"(?<=\w)[-—](?=\w)| ")
_NUMBER = re.compile(r"\d+([.,:/]\d+)*")


class Lexicon:
    def __init__(self, model: TesseractModel) -> None:
        self.is_empty = not len(model.dawg)
        self._edges = model.dawg
        self._characters = model.characters
        self._letter_bits = model.letter_bits
        self._cached_edges = lru_cache(maxsize=20_000)(self._read_edges)

    def knows(self, text: str) -> bool:
        """Returns whether the text consists of known words and numbers, ignoring the punctuation around them."""
        words = (_PUNCTUATION.sub("", part) for part in _WORD_SEPARATOR.split(text.strip()))
        return all(self._contains(word) or _NUMBER.fullmatch(word) for word in words)

    def _contains(self, word: str) -> bool:
        node, ends = 0, False
        for letter in word:
            if node is None or letter not in (edges := self._cached_edges(node)):
                return False
            node, ends = edges[letter]
        return ends

    def _read_edges(self, node: int) -> dict[str, tuple[int | None, bool]]:
        """Maps each letter that may follow a node to the next node, and to whether a word may end with that letter."""
        edges: dict[str, tuple[int | None, bool]] = {}
        for edge in map(int, self._edges[node:]):
            rest, letter = divmod(edge, 1 << self._letter_bits)
            edges[self._characters[letter]] = (rest >> _FLAG_BITS or None, bool(rest & _ENDS_WORD))
            if rest & _LAST_EDGE:
                break
        return edges
