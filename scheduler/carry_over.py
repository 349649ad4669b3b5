"""Carries a job's results over into its retry, so that none of them is lost or renamed.

Results are named in the order of their `number`. Those of an earlier run keep their numbers and new ones are numbered
after them, so a retry only adds names.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from itertools import count

from msgspec.structs import replace

from ..model.document import Document

_Likeness = Callable[[Document], Hashable]

_SAME: tuple[_Likeness, ...] = (lambda each: (each.origin, each.name, each.file), lambda each: (each.origin, each.name))
"""How a result is recognised when it is made again, surest first."""
_SUCCESSOR: tuple[_Likeness, ...] = (lambda each: each.file, lambda each: each.media_type)
"""A merged result may get another origin and name once an input joins it that had failed before."""


def numbered(batch: list[Document]) -> list[Document]:
    """The batch, in which each good document that had no number has the next one."""
    numbers = count(max((each.number for each in batch), default=0) + 1)
    return [each if each.number or each.failure else replace(each, number=next(numbers)) for each in batch]


def unnumbered(batch: list[Document]) -> list[Document]:
    return [replace(each, number=0) if each.number else each for each in batch]


def carry_over(earlier: list[Document], batch: list[Document], merged: bool) -> list[Document]:
    """The numbered batch, given what an earlier run had at the same point of the flow.

    A result that was made again stays as it was the first time, since somebody may have it already. Only if a stage
    has `merged` inputs does the new result count, as it may hold more of them. It then inherits the earlier one's name.
    """
    left = {each.number: each for each in numbered(earlier) if not each.failure}
    complete = set[tuple[str, ...]]() if merged else _inputs(earlier) - _failed_inputs(earlier)
    results = unnumbered([each for each in batch if each.origin[:1] not in complete])
    for likeness in _SAME:
        _match(left, results, likeness, merged)
    failed = _failed_inputs(batch)
    kept = [left.pop(number) for number, each in list(left.items()) if not merged or each.origin[:1] in failed]
    for likeness in _SUCCESSOR:
        _match(left, results, likeness, merged)
    if kept:
        places = {each.origin[:1]: place for place, each in enumerate(batch)}
        results = sorted(kept + results, key=lambda each: places.get(each.origin[:1], len(batch)))
    return numbered(results)


def _match(left: dict[int, Document], results: list[Document], likeness: _Likeness, merged: bool) -> None:
    """Pair the results that have no number yet with earlier ones that are like them, and take those out of `left`."""
    alike = defaultdict[Hashable, deque[int]](deque)
    for number, document in left.items():
        alike[likeness(document)].append(number)
    for place, document in enumerate(results):
        if not (document.number or document.failure) and (numbers := alike.get(likeness(document))):
            earlier = left.pop(numbers.popleft())
            results[place] = replace(document, name=earlier.name, number=earlier.number) if merged else earlier


def _inputs(batch: list[Document]) -> set[tuple[str, ...]]:
    return {each.origin[:1] for each in batch}


def _failed_inputs(batch: list[Document]) -> set[tuple[str, ...]]:
    return {each.origin[:1] for each in batch if each.failure}
