"""Splits a batch of documents into shards, one for each task, and joins their results. No file is opened."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from ..model.document import Document, Finding, Value
from ..model.flow import Merge, Per, Stage

_Origin = tuple[str, ...]

_MERGES: dict[Merge, Callable[[list[Any]], Value]] = {
    "any": any,
    "all": all,
    "min": min,
    "max": max,
    "sum": sum,
    "first": itemgetter(0),
}


def split(documents: list[Document], per: Per | None) -> Iterator[list[Document]]:
    """Yields the shards of the size `per`. Without a size, the whole batch is one shard."""
    if per is None or not documents:
        yield documents
    elif per.unit == "page":
        yield from ([part] for document in documents for part in _page_ranges(document, per.size))
    elif per.unit == "document":
        yield from (documents[at : at + per.size] for at in range(0, len(documents), per.size))
    else:
        inputs = [list(parts) for _, parts in groupby(documents, lambda document: document.origin[:1])]
        for at in range(0, len(inputs), per.size):
            yield [document for parts in inputs[at : at + per.size] for document in parts]


def split_for_retry(documents: list[Document], stage: Stage) -> list[list[Document]]:
    """Splits a shard into the next smaller units that its stage allows. If there are none, it stays whole."""
    if stage.per and stage.per.unit == "page":
        return list(split(documents, Per(1, "page")))
    if not stage.alone:
        return [documents]
    inputs = list(split(documents, Per(1, "input")))
    return inputs if len(inputs) > 1 else list(split(documents, Per(1, stage.alone)))


def join(results: Iterable[Document], stage: Stage) -> Iterator[Document]:
    """Yields the results in order, with consecutive page ranges joined into documents again.

    If several results of one document report the same finding, such as a missing font, only the first keeps it.
    """
    reported: set[tuple[_Origin, Finding]] = set()
    for group in _group_ranges(results):
        document = _join_ranges(group, stage) if group[0].pages else group[0]
        if document.findings:
            new = dict.fromkeys(each for each in document.findings if (document.origin, each) not in reported)
            reported.update((document.origin, each) for each in new)
            document = replace(document, findings=tuple(new))
        yield document


def with_kept_facts(inputs: list[Document], results: list[Document], stage: Stage) -> list[Document]:
    """Gives each result the facts that the stage keeps, if all the documents that it came from agree on them."""
    by_origin: dict[_Origin, list[Document]] = {(): inputs}
    for document in inputs if stage.alone else ():  # A stage that merges may put any input into any result.
        by_origin.setdefault(document.origin, []).append(document)
        if len(document.origin) > 1:
            by_origin.setdefault(document.origin[:1], []).append(document)
    kept = {origin: _common_facts(sources, stage.keeps) for origin, sources in by_origin.items()}

    def facts_for(origin: _Origin) -> dict[str, Value]:
        return kept[origin] if origin in kept else facts_for(origin[:-1])

    return [replace(each, facts=facts_for(each.origin) | each.facts) for each in results]


def replace_selected(batch: list[Document], chosen: list[bool], results: list[Document]) -> list[Document]:
    """Returns the batch with its chosen documents replaced by the results, each at the position of its origin."""
    positions = [position for position, taken in enumerate(chosen) if taken]
    if [batch[position].origin for position in positions] != [result.origin for result in results]:
        first: dict[_Origin, int] = {}
        for position in reversed(positions):
            first[batch[position].origin] = first[batch[position].origin[:1]] = position

        def position_of(origin: _Origin) -> int:
            return first[origin] if origin in first else position_of(origin[:-1]) if origin else positions[0]

        positions = list(accumulate((position_of(result.origin) for result in results), max))
    passed = [(position, document) for position, document in enumerate(batch) if not chosen[position]]
    return [document for _, document in sorted([*passed, *zip(positions, results, strict=True)], key=itemgetter(0))]


def _page_ranges(document: Document, size: int) -> Iterable[Document]:
    numbers = document.page_numbers
    if len(numbers) <= size:
        return [document]
    return document.page_ranges(numbers[at : at + size] for at in range(0, len(numbers), size))


def _group_ranges(results: Iterable[Document]) -> Iterator[list[Document]]:
    """Groups the results that are consecutive page ranges of one document."""
    group: list[Document] = []
    for document in results:
        if group and not _continues(group[-1], document):
            yield group
            group = []
        group.append(document)
    if group:
        yield group


def _continues(earlier: Document, later: Document) -> bool:
    if not (earlier.pages and later.pages and earlier.pages[1] + 1 == later.pages[0]):
        return False
    return (earlier.origin, earlier.name, earlier.file) == (later.origin, later.name, later.file)


def _join_ranges(ranges: list[Document], stage: Stage) -> Document:
    facts: dict[str, Value] = {}
    for part in ranges:
        facts |= part.facts
    for name in facts if len(ranges) > 1 else ():
        facts[name] = _merge_fact(name, [part.facts[name] for part in ranges if name in part.facts], stage)
    pages = (ranges[0].page_numbers[0], ranges[-1].page_numbers[-1])
    return replace(
        ranges[0],
        pages=None if pages == (1, facts.get("page_count")) else pages,
        facts=facts,
        annexes={name: file for part in ranges for name, file in part.annexes.items()},
        findings=tuple(finding for part in ranges for finding in part.findings),
        failure=next((part.failure for part in ranges if part.failure), None),
    )


def _merge_fact(name: str, values: list[Value], stage: Stage) -> Value:
    """Returns the document's value of a fact, given the values of its page ranges."""
    distinct = dict.fromkeys(values)
    has_text = any(isinstance(value, str) for value in distinct)
    if (rule := stage.merges.get(name)) and not (has_text and rule in ("min", "max", "sum")):
        return _MERGES[rule](values)
    default = stage.gives.get(name, "" if has_text else False if isinstance(values[0], bool) else None)
    reported = [value for value in distinct if value != default] or values
    return _MERGES["first" if has_text else "min"](reported)


def _common_facts(documents: Sequence[Document], names: frozenset[str]) -> dict[str, Value]:
    first = documents[0].facts if documents else {}
    shared = (name for name in first if name in names)
    return {name: first[name] for name in shared if all(each.facts.get(name) == first[name] for each in documents)}
