"""Makes a document of any pages of others. Each page takes its annexes along."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.pdf.merging.merge import Merger, Section
from ...formats.pdf.saving import save_verified
from .marks import Marks, marks_on


class LoosePage(NamedTuple):
    """One page on its way into a document."""

    source: Document
    """Less its pages' annexes. All pages of a document share this object, which is how they are told to be its."""
    number: int
    annexes: dict[str, Blob]
    """By their names after `page/N/`."""
    marks: Marks
    turn: int = 0


def pages_of(document: Document, work: Work) -> list[LoosePage]:
    of_pages: defaultdict[str, dict[str, Blob]] = defaultdict(dict)
    others: dict[str, Blob] = {}
    for name, file in document.annexes.items():
        match name.split("/", 2):
            case "page", number, rest:
                of_pages[number][rest] = file
            case _:
                others[name] = file
    source = replace(document, annexes=others)
    return [LoosePage(source, n, of_pages[str(n)], marks_on(document, n, work)) for n in document.page_numbers]


def by_source(pages: Iterable[LoosePage]) -> list[tuple[Document, list[int]]]:
    """Each run of pages that come from one document."""
    runs = (list(run) for _, run in groupby(pages, lambda page: id(page.source)))
    return [(run[0].source, [page.number for page in run]) for run in runs]


def describe(pages: Iterable[LoosePage]) -> str:
    """Such as `1-3, 5 of 'batch.pdf'`."""
    return "; ".join(f"{', '.join(_ranges(numbers))} of '{source.name}'" for source, numbers in by_source(pages))


def _ranges(numbers: list[int]) -> Iterator[str]:
    for _, consecutive in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in consecutive)
        yield f"{first}-{rest[-1]}" if rest else str(first)


class Binder(Merger):
    def __init__(self, work: Work) -> None:
        super().__init__(work)
        self._used_sources: set[int] = set()

    def bind(self, pages: Sequence[LoosePage], like: Document) -> Document:
        """`like` gives it its origin, name, other facts and more findings. One that cannot be written fails alone."""
        sections = [self._section(source, numbers) for source, numbers in by_source(pages)]
        like = like.with_findings(*self.inherited_findings(sections))
        annexes = {f"page/{n}/{name}": file for n, page in enumerate(pages, 1) for name, file in page.annexes.items()}
        bound = replace(like, pages=None).with_annexes(annexes)
        bound = bound.with_facts(page_count=len(pages), pages_without_text=sum(not p.marks.digital for p in pages))
        source = pages[0].source
        if len(sections) == 1 and len(pages) == source.facts["page_count"] and not any(page.turn for page in pages):
            return replace(bound, file=source.file)
        try:
            pdf, findings = self.merge(sections)
            for target, page in zip(pdf.pages, pages, strict=True):
                if page.turn:
                    target.rotate(page.turn, relative=True)
            save_verified(pdf, path := self._work.scratch / "bound.pdf", like.name)
        except Fault as fault:
            return like.failed(fault.failure)
        return replace(bound, file=self._work.keep(path)).with_facts(signed=False).with_findings(*findings)

    def _section(self, source: Document, numbers: list[int]) -> Section:
        """A source's attachments go with the first document that has any of its pages."""
        is_first_use = id(source) not in self._used_sources
        self._used_sources.add(id(source))
        return Section(source, numbers, attachments=is_first_use)
