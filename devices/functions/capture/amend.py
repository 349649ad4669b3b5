"""The operation `amend`: carries the verifiers' decisions out. It takes the whole batch: a boundary has two sides."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from ....model.document import WHOLE_DOCUMENT, Document, Finding
from ....model.failure import Fault
from ....model.function import Params, Work
from ....model.review import DECISION, PAGE_PARTS, Decision, PageDecision
from ...formats.pdf.opening import open_cached
from ...formats.words.page import PageWords
from .binder import Binder, LoosePage, by_source, describe, pages_of
from .corrections import corrected, with_typed


@dataclass
class _Amended:
    """A document once its own pages are as decided."""

    document: Document
    decision: Decision
    parts: list[list[LoosePage]]
    """Cut where a new document starts. Empty if every page was dropped."""
    findings: list[Finding]

    def is_next_to(self, later: "_Amended") -> bool:
        """False if a document between them failed, or if either has no page left."""
        distance = int(later.document.facts.get("place", 0)) - int(self.document.facts.get("place", 0))
        return distance == 1 and bool(self.parts and later.parts)


@dataclass
class _Result:
    like: Document
    pages: list[LoosePage]
    findings: list[Finding]


def amend(documents: Sequence[Document], params: Params, work: Work) -> Iterator[Document]:
    batch = [_amend_pages(document, work) for document in documents]
    # One entry for each boundary, the batch's two ends among them.
    can_join = [False, *(earlier.is_next_to(later) for earlier, later in pairwise(batch)), False]
    results: list[_Result] = []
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
        results += _results(parts, findings)
    if not results:
        raise Fault("no-pages", "The verifier dropped every page.", "Scan the batch again.")
    # The first document reports those that are gone altogether.
    results[0].findings += (finding for amended in batch if not amended.parts for finding in amended.findings)
    with Binder(work) as binder:
        for result in results:
            yield binder.bind(result.pages, _described(result))


def _amend_pages(document: Document, work: Work) -> _Amended:
    annex = document.annexes.get(DECISION)
    decision = msgspec.json.decode(work.path(annex).read_bytes(), type=Decision) if annex else Decision()
    by_number = {each.number: each for each in decision.pages}
    annexes = {name: file for name, file in document.annexes.items() if not name.startswith("review/")}
    parts: list[list[LoosePage]] = [[]]
    dropped: list[LoosePage] = []
    for page in pages_of(replace(document, annexes=annexes), work):
        decided = by_number.get(page.number) or PageDecision(page.number)
        if decided.split:
            parts.append([])
        if decided.drop:
            dropped.append(page)
        else:
            parts[-1].append(_amend_page(page, decided, work))
    parts = [part for part in parts if part]
    # The pages that are left take the document's findings along.
    findings = [] if parts else document.findings_by_page()[WHOLE_DOCUMENT]
    if dropped:
        findings.append(Finding("pages-dropped", f"The verifier left pages out: {describe(dropped)}."))
    return _Amended(document, decision, parts, findings)


def _amend_page(page: LoosePage, decided: PageDecision, work: Work) -> LoosePage:
    annexes = {name: file for name, file in page.annexes.items() if name not in PAGE_PARTS}
    if decided.corrections or decided.text.strip():
        words = None
        if "words" in annexes:
            words = corrected(PageWords.decode(work.path(annexes["words"]).read_bytes()), decided.corrections)
        if decided.text.strip():
            words = with_typed(words, decided.text, open_cached(page.source, work)[page.number - 1], decided.turn)
        if words:
            annexes["words"] = work.keep(words.encode())
    return page._replace(annexes=annexes, turn=decided.turn)


def _results(parts: list[list[LoosePage]], findings: list[Finding]) -> Iterator[_Result]:
    """The parts of one document, numbered if there are several. The first has the findings."""
    for number, pages in enumerate(parts, 1):
        like = pages[0].source
        if len(parts) > 1:
            like = replace(like, origin=(*like.origin, str(number)), name=f"{like.stem}-{number}.pdf")
        yield _Result(like, list(pages), list(findings) if number == 1 else [])


def _described(result: _Result) -> Document:
    like, sources = result.like, [source for source, _ in by_source(result.pages)]
    facts = {name: fact for name, fact in like.facts.items() if name not in ("needs_review", "place")}
    if len(sources) > 1 or len(result.pages) != like.facts["page_count"]:
        facts.pop("source_pages", None)  # No longer true.
    for source in sources:
        if "verified_by" in source.facts:
            facts["verified_by"] = source.facts["verified_by"]
    return replace(like, facts=facts, findings=()).with_findings(*result.findings)
