"""Makes a document of any pages of others. Each page takes its annexes along."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from ..export.merge import Merger, Section
from ..export.written import write
from .marks import Marks, marks_on


class Leaf(NamedTuple):
    """One page on its way into a document."""

    document: Document
    number: int
    annexes: dict[str, Blob]
    """By their names after `page/N/`."""
    marks: Marks
    turn: int = 0


def leaves_of(document: Document, work: Work) -> list[Leaf]:
    annexes: defaultdict[str, dict[str, Blob]] = defaultdict(dict)
    for name, file in document.annexes.items():
        if name.startswith("page/"):
            number, _, rest = name.removeprefix("page/").partition("/")
            annexes[number][rest] = file
    bare = replace(document, annexes={n: file for n, file in document.annexes.items() if not n.startswith("page/")})
    return [Leaf(bare, n, annexes[str(n)], marks_on(document, n, work)) for n in document.page_numbers]


def by_document(leaves: Iterable[Leaf]) -> list[tuple[Document, list[int]]]:
    """Each stretch of pages that come from one document."""
    stretches = (list(each) for _, each in groupby(leaves, lambda leaf: id(leaf.document)))
    return [(each[0].document, [leaf.number for leaf in each]) for each in stretches]


def describe(leaves: Iterable[Leaf]) -> str:
    """Such as `1-3, 5 of 'batch.pdf'`."""

    def spans(numbers: list[int]) -> Iterable[str]:
        for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            first, *rest = (number for _, number in pairs)
            yield f"{first}-{rest[-1]}" if rest else str(first)

    return "; ".join(f"{', '.join(spans(numbers))} of '{source.name}'" for source, numbers in by_document(leaves))


class Binder(Merger):
    def __init__(self, work: Work) -> None:
        super().__init__(work)
        self._drawn_on: set[int] = set()

    def bind(self, leaves: Sequence[Leaf], like: Document) -> Document:
        """`like` gives it its origin, name, findings and other facts. One that cannot be written fails alone."""
        annexes = {f"page/{n}/{name}": file for n, leaf in enumerate(leaves, 1) for name, file in leaf.annexes.items()}
        unread = sum(not leaf.marks.digital for leaf in leaves)
        made = replace(like, pages=None).with_annexes(annexes)
        made = made.with_facts(page_count=len(leaves), pages_without_text=unread)
        # A source's attachments go with the first document that has any of its pages.
        sections = [Section(each, pages, (), id(each) not in self._drawn_on) for each, pages in by_document(leaves)]
        self._drawn_on |= {id(section.document) for section in sections}
        source = sections[0].document
        if len(sections) == 1 and len(leaves) == source.facts["page_count"] and not any(leaf.turn for leaf in leaves):
            return replace(made, file=source.file)
        try:
            pdf, findings = self.merge(sections)
            for page, leaf in zip(pdf.pages, leaves, strict=True):
                if leaf.turn:
                    page.rotate(leaf.turn, relative=True)
            write(pdf, target := self._work.scratch / "bound.pdf", like.name)
        except Fault as fault:
            return like.failed(fault.failure)
        return replace(made, file=self._work.keep(target)).with_facts(signed=False).with_findings(*findings)
