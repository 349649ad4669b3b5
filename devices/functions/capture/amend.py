"""The operation `amend`, which applies the verifiers' decisions. It takes the whole batch, as documents may join."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from ....model.document import WHOLE_DOCUMENT, Document, Finding
from ....model.failure import Fault
from ....model.function import Params, Work
from ....model.review import DECISION, PAGE_PARTS, Decision, PageDecision
from ...formats.pdf.merging.merge import PdfMerger
from ...formats.pdf.opening import open_cached
from ...formats.words.page import PageWords
from .binder import SourcePage, bind_pages, describe_pages, group_by_source, split_pages
from .corrections import add_typed_text, apply_corrections


@dataclass
class _AmendedDocument:
    """A document after the decisions about its own pages have been applied."""

    document: Document
    decision: Decision
    parts: list[list[SourcePage]]
    """Its pages, split wherever a new document starts. The list is empty if every page was dropped."""
    findings: list[Finding]

    def is_next_to(self, later: "_AmendedDocument") -> bool:
        """Returns False if a document between the two failed, or if either has no page left."""
        distance = int(later.document.facts.get("place", 0)) - int(self.document.facts.get("place", 0))
        return distance == 1 and bool(self.parts and later.parts)


@dataclass
class _OutputDocument:
    prototype: Document
    pages: list[SourcePage]
    findings: list[Finding]


def amend(documents: Sequence[Document], params: Params, work: Work) -> Iterator[Document]:
    batch = [_amend_pages(document, work) for document in documents]
    # There is one entry for each boundary, including the two ends of the batch.
    can_join = [False, *(earlier.is_next_to(later) for earlier, later in pairwise(batch)), False]
    results: list[_OutputDocument] = []
    for index, amended in enumerate(batch):
        before, after, decision = can_join[index], can_join[index + 1], amended.decision
        if (decision.join_previous and not before) or (decision.join_next and not after):
            message = f"'{amended.document.name}' was to join a neighbour, which failed or was rejected or dropped."
            amended.findings.append(Finding("not-joined", message))
        parts, findings = amended.parts, amended.findings
        if before and (decision.join_previous or batch[index - 1].decision.join_next):
            results[-1].pages += parts[0]
            results[-1].findings += findings
            parts, findings = parts[1:], []
        results += _number_parts(parts, findings)
    if not results:
        raise Fault("no-pages", "The verifier dropped every page.", "Scan the batch again.")
    # The first result also carries the findings of the documents whose pages were all dropped.
    results[0].findings += (finding for amended in batch if not amended.parts for finding in amended.findings)
    with PdfMerger(work) as merger:
        for result in results:
            yield bind_pages(result.pages, _make_prototype(result), merger, work)


def _amend_pages(document: Document, work: Work) -> _AmendedDocument:
    annex = document.annexes.get(DECISION)
    decision = msgspec.json.decode(work.path(annex).read_bytes(), type=Decision) if annex else Decision()
    by_number = {each.number: each for each in decision.pages}
    annexes = {name: file for name, file in document.annexes.items() if not name.startswith("review/")}
    parts: list[list[SourcePage]] = [[]]
    dropped: list[SourcePage] = []
    for page in split_pages(replace(document, annexes=annexes), work):
        decided = by_number.get(page.number) or PageDecision(page.number)
        if decided.split:
            parts.append([])
        if decided.drop:
            dropped.append(page)
        else:
            parts[-1].append(_amend_page(page, decided, work))
    parts = [part for part in parts if part]
    # If any pages remain, they bring the document's findings with them.
    findings = [] if parts else document.findings_by_page()[WHOLE_DOCUMENT]
    if dropped:
        findings.append(Finding("pages-dropped", f"The verifier left pages out: {describe_pages(dropped)}."))
    return _AmendedDocument(document, decision, parts, findings)


def _amend_page(page: SourcePage, decided: PageDecision, work: Work) -> SourcePage:
    annexes = {name: file for name, file in page.annexes.items() if name not in PAGE_PARTS}
    if decided.corrections or decided.text.strip():
        words = None
        if "words" in annexes:
            words = apply_corrections(PageWords.decode(work.path(annexes["words"]).read_bytes()), decided.corrections)
        if decided.text.strip():
            words = add_typed_text(words, decided.text, open_cached(page.source, work)[page.number - 1], decided.turn)
        if words:
            annexes["words"] = work.keep(words.encode())
    return page._replace(annexes=annexes, turn=decided.turn)


def _number_parts(parts: list[list[SourcePage]], findings: list[Finding]) -> Iterator[_OutputDocument]:
    """Yields the parts of one document, and numbers them if there are several. The first gets the findings."""
    for number, pages in enumerate(parts, 1):
        prototype = pages[0].source
        if len(parts) > 1:
            name = f"{prototype.stem}-{number}.pdf"
            prototype = replace(prototype, origin=(*prototype.origin, str(number)), name=name)
        yield _OutputDocument(prototype, list(pages), list(findings) if number == 1 else [])


def _make_prototype(result: _OutputDocument) -> Document:
    prototype, sources = result.prototype, [source for source, _ in group_by_source(result.pages)]
    facts = {name: fact for name, fact in prototype.facts.items() if name not in ("needs_review", "place")}
    if len(sources) > 1 or len(result.pages) != prototype.facts["page_count"]:
        facts.pop("source_pages", None)  # The verifier changed the pages.
    for source in sources:
        if "verified_by" in source.facts:
            facts["verified_by"] = source.facts["verified_by"]
    return replace(prototype, facts=facts, findings=()).with_findings(*result.findings)
