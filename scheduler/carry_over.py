"""Carries a job's results over into its retry, so that none of them is lost or renamed.

Results are named in the order of their `number`. Those of an earlier run keep their numbers and new ones are numbered
after them, so a retry only adds names.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from itertools import count
from operator import attrgetter

from msgspec.structs import replace

from ..model.document import Document

_Likeness = Callable[[Document], Hashable]

_IDENTICAL: _Likeness = attrgetter("origin", "name", "file")
_REMADE: _Likeness = attrgetter("origin", "name")
_MOVED: _Likeness = attrgetter("file")
"""Where a stage counts its results through all inputs, one more input shifts the later names and origins."""
_SUCCESSOR: _Likeness = attrgetter("media_type")
"""A merged result is named after its first input, and that may be one which had failed before."""


def numbered(batch: list[Document]) -> list[Document]:
    """The batch, in which each good document that had no number has the next one."""
    numbers = count(max((each.number for each in batch), default=0) + 1)
    return [each if each.number or each.failure else replace(each, number=next(numbers)) for each in batch]


def unnumbered(batch: list[Document]) -> list[Document]:
    return [replace(each, number=0) if each.number else each for each in batch]


def carry_over(earlier: list[Document], batch: list[Document], merged: bool) -> list[Document]:
    """The numbered batch, given what an earlier run had at the same point of the flow.

    A result that was made again stays as it was the first time, since somebody may have it already. The new one counts
    only if it may hold more: if a stage has `merged` inputs, or if fewer parts of its own input have failed. It then
    inherits the earlier one's name and number.
    """
    if not earlier or earlier is batch:
        return numbered(batch)
    left = {each.number: each for each in numbered(earlier) if not each.failure}
    failed_before, failed = _failures(earlier), _failures(batch)
    repaired = failed_before - failed

    def match(likeness: _Likeness) -> None:
        """Pair the results that have no number yet with earlier ones that are like them."""
        unpaired = [(place, each) for place, each in enumerate(results) if not (each.number or each.failure)]
        alike = defaultdict[Hashable, deque[int]](deque)
        for number, document in left.items() if unpaired else ():
            alike[likeness(document)].append(number)
        for place, new in unpaired:
            if numbers := alike.get(likeness(new)):
                old = left.pop(numbers.popleft())
                may_hold_more = merged or new.origin[:1] in repaired
                results[place] = replace(new, name=old.name, number=old.number) if may_hold_more else old

    if merged:
        results = unnumbered(batch)
        for likeness in _IDENTICAL, _MOVED, _REMADE:
            match(likeness)
        kept = [left.pop(number) for number, each in list(left.items()) if each.origin[:1] in failed]
        match(_SUCCESSOR)
    else:
        complete = {each.origin[:1] for each in earlier} - failed_before.keys()
        results = unnumbered([each for each in batch if each.origin[:1] not in complete])
        for likeness in _IDENTICAL, _REMADE:
            match(likeness)
        kept = list(left.values())
    if kept:
        places = {each.origin[:1]: place for place, each in enumerate(batch)}
        results = sorted(kept + results, key=lambda each: places.get(each.origin[:1], len(batch)))
    return numbered(results)


def _failures(batch: list[Document]) -> Counter[tuple[str, ...]]:
    """How many documents of each input have failed."""
    return Counter(each.origin[:1] for each in batch if each.failure)
