"""Builds a document from pages of other documents. Each page keeps its annexes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ....model.document import Blob, Document
from ....model.failure import Fault
from ....model.function import Work
from ...formats.pdf.merging.merge import PdfMerger, PdfSection
from ...formats.pdf.saving import save_verified
from .page_marks import PageMarks, load_marks


class SourcePage(NamedTuple):
    """One page of an input document."""

    source: Document
    """The document, without its pages' annexes. All its pages share this object, and are grouped by its identity."""
    number: int
    annexes: dict[str, Blob]
    """The page's annexes, by the part of their names after `page/N/`."""
    marks: PageMarks
    turn: int = 0


def split_pages(document: Document, work: Work) -> list[SourcePage]:
    page_annexes: defaultdict[str, dict[str, Blob]] = defaultdict(dict)
    other_annexes: dict[str, Blob] = {}
    for name, file in document.annexes.items():
        match name.split("/", 2):
            case "page", number, rest:
                page_annexes[number][rest] = file
            case _:
                other_annexes[name] = file
    source = replace(document, annexes=other_annexes)
    return [SourcePage(source, n, page_annexes[str(n)], load_marks(document, n, work)) for n in document.page_numbers]


def group_by_source(pages: Iterable[SourcePage]) -> list[tuple[Document, list[int]]]:
    """Returns the document and the page numbers of each run of pages that come from the same document."""
    runs = (list(run) for _, run in groupby(pages, lambda page: id(page.source)))
    return [(run[0].source, [page.number for page in run]) for run in runs]


def describe_pages(pages: Iterable[SourcePage]) -> str:
    """Returns a text such as `1-3, 5 of 'batch.pdf'`."""
    runs = group_by_source(pages)
    return "; ".join(f"{', '.join(_format_ranges(numbers))} of '{source.name}'" for source, numbers in runs)


def _format_ranges(numbers: list[int]) -> Iterator[str]:
    for _, consecutive in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in consecutive)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def bind_pages(pages: Sequence[SourcePage], prototype: Document, merger: PdfMerger, work: Work) -> Document:
    """Builds a document of the pages, or a failed one if its PDF cannot be written.

    The origin, the name, further facts and further findings come from `prototype`.
    """
    sections = [PdfSection(source, numbers) for source, numbers in group_by_source(pages)]
    prototype = prototype.with_findings(*merger.inherited_findings(sections))
    annexes = {f"page/{n}/{name}": file for n, page in enumerate(pages, 1) for name, file in page.annexes.items()}
    bound = replace(prototype, pages=None).with_annexes(annexes)
    bound = bound.with_facts(page_count=len(pages), pages_without_text=sum(not p.marks.digital for p in pages))
    source = pages[0].source
    if len(sections) == 1 and len(pages) == source.facts["page_count"] and not any(page.turn for page in pages):
        return replace(bound, file=source.file)
    try:
        pdf, findings = merger.merge(sections)
        for target, page in zip(pdf.pages, pages, strict=True):
            if page.turn:
                target.rotate(page.turn, relative=True)
        save_verified(pdf, path := work.scratch / "bound.pdf", prototype.name)
    except Fault as fault:
        return prototype.failed(fault.failure)
    return replace(bound, file=work.keep(path)).with_facts(signed=False).with_findings(*findings)
