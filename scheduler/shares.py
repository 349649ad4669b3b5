"""Cutting a batch into the shares of its tasks, and joining their results. No file is opened."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from operator import itemgetter

from msgspec.structs import replace

from ..model.document import Blob, Document
from ..model.flow import Per, Stage


def split(documents: list[Document], per: Per | None) -> list[list[Document]]:
    if per is None or not documents:
        return [documents]
    if per.unit == "page":
        return [[part] for document in documents for part in _ranges(document, per.size)]
    if per.unit == "input":
        units = [list(parts) for _, parts in groupby(documents, lambda document: document.origin[:1])]
    else:
        units = [[document] for document in documents]
    return [[each for unit in units[at : at + per.size] for each in unit] for at in range(0, len(units), per.size)]


def singles(documents: list[Document], stage: Stage) -> list[list[Document]]:
    """A share in the next smaller units that its stage allows; the share itself if there are none."""
    if stage.per and stage.per.unit == "page":
        return split(documents, Per(1, "page"))
    if not stage.alone:
        return [documents]
    inputs = split(documents, Per(1, "input"))
    return inputs if len(inputs) > 1 else split(documents, Per(1, stage.alone))


def join(results: Iterable[Document]) -> list[Document]:
    """The results in order, with neighbouring ranges of a document made one again."""
    groups: list[list[Document]] = []
    for document in results:
        if groups and _continues(groups[-1][-1], document):
            groups[-1].append(document)
        else:
            groups.append([document])
    return [_reunite(group) if group[0].pages else group[0] for group in groups]


def weave(batch: list[Document], chosen: list[bool], results: list[Document]) -> list[Document]:
    """The batch with its chosen documents replaced by the results, each where its origin stood."""
    places = [place for place, taken in enumerate(chosen) if taken]
    if [batch[place].origin for place in places] != [result.origin for result in results]:
        first: dict[tuple[str, ...], int] = {}
        for place in reversed(places):
            first[batch[place].origin] = first[batch[place].origin[:1]] = place

        def place_of(origin: tuple[str, ...]) -> int:
            return first[origin] if origin in first else place_of(origin[:-1]) if origin else places[0]

        places = list(accumulate((place_of(result.origin) for result in results), max))
    passed = [(place, document) for place, document in enumerate(batch) if not chosen[place]]
    return [document for _, document in sorted([*passed, *zip(places, results, strict=True)], key=itemgetter(0))]


def _ranges(document: Document, size: int) -> Iterator[Document]:
    numbers = document.page_numbers
    if len(numbers) <= size:
        yield document
        return
    by_page: defaultdict[int | None, dict[str, Blob]] = defaultdict(dict)
    for name, file in document.annexes.items():
        kind, _, rest = name.partition("/")
        number = rest.partition("/")[0]
        by_page[int(number) if kind == "page" and number.isdecimal() else None][name] = file
    for first in numbers[::size]:
        last = min(first + size - 1, numbers[-1])
        annexes = {name: file for page in (None, *range(first, last + 1)) for name, file in by_page[page].items()}
        yield replace(document, pages=(first, last), annexes=annexes)


def _continues(earlier: Document, later: Document) -> bool:
    if not (earlier.pages and later.pages and earlier.pages[1] + 1 == later.pages[0]):
        return False
    return (earlier.origin, earlier.name, earlier.file) == (later.origin, later.name, later.file)


def _reunite(ranges: list[Document]) -> Document:
    facts = dict(ranges[0].facts)
    for name, value in (fact for part in ranges[1:] for fact in part.facts.items()):
        known = facts.setdefault(name, value)
        if not isinstance(value, str) and not isinstance(known, str):
            facts[name] = min(known, value)  # A document is as doubtful as its worst page.
    pages = (ranges[0].page_numbers[0], ranges[-1].page_numbers[-1])
    return replace(
        ranges[0],
        pages=None if pages == (1, facts.get("page_count")) else pages,
        facts=facts,
        annexes={name: file for part in ranges for name, file in part.annexes.items()},
        findings=tuple(dict.fromkeys(finding for part in ranges for finding in part.findings)),
        failure=next((part.failure for part in ranges if part.failure), None),
    )
