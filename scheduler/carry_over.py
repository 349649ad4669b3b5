"""Carries a job's results over into its retry, so that none of them is lost or renamed.

Results are named in the order of their `number`. The results of an earlier run keep their numbers, and new results are
numbered after them, so a retry only adds names.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from itertools import count
from operator import attrgetter

from msgspec.structs import replace

from ..model.document import Document

_MatchKey = Callable[[Document], Hashable]
"""A new result stands for an earlier one if such a function gives the same value for both."""

_IDENTICAL: _MatchKey = attrgetter("origin", "name", "file")
_REMADE: _MatchKey = attrgetter("origin", "name")
_MOVED: _MatchKey = attrgetter("file")
"""If a stage numbers its results across all inputs, an additional input shifts the later names and origins."""
_SUCCESSOR: _MatchKey = attrgetter("media_type")
"""A merged result is named after its first input, which changes when an input that had failed succeeds."""


def numbered(batch: list[Document]) -> list[Document]:
    """Returns the batch with the next free number on each document that has none and has not failed."""
    numbers = count(max((each.number for each in batch), default=0) + 1)
    return [each if each.number or each.failure else replace(each, number=next(numbers)) for each in batch]


def unnumbered(batch: list[Document]) -> list[Document]:
    return [replace(each, number=0) if each.number else each for each in batch]


def carry_over(earlier: list[Document], batch: list[Document], merged: bool) -> list[Document]:
    """Numbers a batch so that it agrees with what an earlier run had at the same point of the flow.

    If a result was made twice, the first version is kept, because a caller may have it already. The new version is
    used only if it may contain more: if a stage has `merged` inputs, or if fewer parts of its own input have failed.
    It then inherits the earlier version's name and number.
    """
    if not earlier or earlier is batch:
        return numbered(batch)
    unmatched = {each.number: each for each in numbered(earlier) if not each.failure}
    failed_before, failed = _count_failures(earlier), _count_failures(batch)
    repaired = failed_before - failed

    def match(match_key: _MatchKey) -> None:
        """Pairs each result that has no number yet with an unmatched earlier result that has the same key."""
        unpaired = [(index, each) for index, each in enumerate(results) if not (each.number or each.failure)]
        candidates = defaultdict[Hashable, deque[int]](deque)
        for number, document in unmatched.items() if unpaired else ():
            candidates[match_key(document)].append(number)
        for index, new in unpaired:
            if numbers := candidates.get(match_key(new)):
                old = unmatched.pop(numbers.popleft())
                may_contain_more = merged or new.origin[:1] in repaired
                results[index] = replace(new, name=old.name, number=old.number) if may_contain_more else old

    if merged:
        results = unnumbered(batch)
        for match_key in _IDENTICAL, _MOVED, _REMADE:
            match(match_key)
        kept = [unmatched.pop(number) for number, each in list(unmatched.items()) if each.origin[:1] in failed]
        match(_SUCCESSOR)
    else:
        complete = {each.origin[:1] for each in earlier} - failed_before.keys()
        results = unnumbered([each for each in batch if each.origin[:1] not in complete])
        for match_key in _IDENTICAL, _REMADE:
            match(match_key)
        kept = list(unmatched.values())
    if kept:
        positions = {each.origin[:1]: index for index, each in enumerate(batch)}
        results = sorted(kept + results, key=lambda each: positions.get(each.origin[:1], len(batch)))
    return numbered(results)


def _count_failures(batch: list[Document]) -> Counter[tuple[str, ...]]:
    """Counts the failed documents of each input."""
    return Counter(each.origin[:1] for each in batch if each.failure)
