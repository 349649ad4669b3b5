"""A model's word list, which its file holds as a graph with an edge for each next letter."""

import re
from functools import lru_cache

from .traineddata import Model

_LAST_EDGE, _ENDS_WORD, _FLAG_BITS = 1, 4, 3
_AROUND = re.compile(r"^\W+|(['’]s)?\W*$")
_BETWEEN = re.compile(r"(?<=\w)[-—](?=\w)| ")
_NUMBER = re.compile(r"\d+([.,:/]\d+)*")


class Lexicon:
    def __init__(self, model: Model) -> None:
        self.is_empty = not len(model.word_graph)
        self._edges = model.word_graph
        self._characters = model.characters
        self._letter_bits = model.letter_bits
        self._next = lru_cache(maxsize=20_000)(self._edges_of)

    def knows(self, text: str) -> bool:
        """Whether this is all words and numbers, whatever punctuation stands around them."""
        cores = (_AROUND.sub("", part) for part in _BETWEEN.split(text.strip()))
        return all(self._lists(core) or _NUMBER.fullmatch(core) for core in cores)

    def _lists(self, word: str) -> bool:
        node, ends = 0, False
        for letter in word:
            if node is None or letter not in (edges := self._next(node)):
                return False
            node, ends = edges[letter]
        return ends

    def _edges_of(self, node: int) -> dict[str, tuple[int | None, bool]]:
        """For each letter that may follow, the node to which it leads and whether a word may end with it."""
        edges: dict[str, tuple[int | None, bool]] = {}
        for edge in map(int, self._edges[node:]):
            rest, letter = divmod(edge, 1 << self._letter_bits)
            edges[self._characters[letter]] = (rest >> _FLAG_BITS or None, bool(rest & _ENDS_WORD))
            if rest & _LAST_EDGE:
                break
        return edges
