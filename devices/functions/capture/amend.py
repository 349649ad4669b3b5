# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operation `amend`: carries the verifiers' decisions out. It takes the whole batch: a boundary has two sides."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Params, Work
from ....model.review import DECISION, Decision, PageDecision
from ..ocr.page import Page
from ..ocr.pdf import opened
from .binder import Binder, Leaf, by_document, describe, leaves_of
from .corrections import corrected, with_typed

_FOR_THE_VERIFIER = ("proof", "picture", "thumbnail")


def amend(documents: Sequence[Document], params: Params, work: Work) -> Iterator[Document]:
    decisions = [_decision(document, work) for document in documents]
    piles: list[tuple[Document, list[Leaf]]] = []
    unheard: list[Finding] = []  # Of the documents whose every page was dropped.
    open_ended = False
    for index, (document, decision) in enumerate(zip(documents, decisions, strict=True)):
        follows = open_ended and _are_neighbours(documents[index - 1], document)
        leads = index + 1 < len(documents) and _are_neighbours(document, documents[index + 1])
        if (decision.join_previous and not follows) or (decision.join_next and not leads):
            message = f"'{document.name}' was to join a neighbour, which failed or was rejected or dropped."
            document = document.with_findings(Finding("not-joined", message))
        document = _noting_drops(document, decision, work)
        parts = _parts(document, decision, work)
        if not (open_ended := bool(parts)):
            unheard += document.findings
        elif follows and (decision.join_previous or decisions[index - 1].join_next):
            piles[-1][1].extend(parts.pop(0))
        for number, leaves in enumerate(parts, 1):
            like = leaves[0].document
            if len(parts) > 1:
                like = replace(like, origin=(*like.origin, str(number)), name=f"{like.stem}-{number}.pdf")
            piles.append((like, leaves))
    if not piles:
        raise Fault("no-pages", "The verifier dropped every page.", "Scan the batch again.")
    with Binder(work) as binder:
        for like, leaves in piles:
            yield binder.bind(leaves, _described(like, leaves).with_findings(*unheard))
            unheard = []


def _decision(document: Document, work: Work) -> Decision:
    annex = document.annexes.get(DECISION)
    return msgspec.json.decode(work.path(annex).read_bytes(), type=Decision) if annex else Decision()


def _are_neighbours(earlier: Document, later: Document) -> bool:
    return int(later.facts.get("place", 0)) - int(earlier.facts.get("place", 0)) == 1


def _noting_drops(document: Document, decision: Decision, work: Work) -> Document:
    if not (numbers := {page.number for page in decision.pages if page.drop}):
        return document
    dropped = describe(leaf for leaf in leaves_of(document, work) if leaf.number in numbers)
    return document.with_findings(Finding("pages-dropped", f"The verifier left pages out: {dropped}."))


def _parts(document: Document, decision: Decision, work: Work) -> list[list[Leaf]]:
    """Its pages as decided, cut where a new document starts."""
    decided = {page.number: page for page in decision.pages}
    annexes = {name: file for name, file in document.annexes.items() if not name.startswith("review/")}
    document = replace(document, annexes=annexes)
    parts: list[list[Leaf]] = [[]]
    for leaf in leaves_of(document, work):
        page = decided.get(leaf.number) or PageDecision(leaf.number)
        if page.split:
            parts.append([])
        if not page.drop:
            parts[-1].append(_amended(leaf, page, work))
    return [part for part in parts if part]


def _amended(leaf: Leaf, decided: PageDecision, work: Work) -> Leaf:
    annexes = {name: file for name, file in leaf.annexes.items() if name not in _FOR_THE_VERIFIER}
    if decided.corrections or decided.text.strip():
        words = Page.decode(work.path(annexes["words"]).read_bytes()) if "words" in annexes else None
        words = words and corrected(words, decided.corrections)
        if decided.text.strip():
            page = opened(work.path(leaf.document.file))[leaf.number - 1]
            words = with_typed(words, decided.text, page, decided.turn)
        if words:
            annexes["words"] = work.keep(words.encode())
    return leaf._replace(annexes=annexes, turn=decided.turn)


def _described(like: Document, leaves: list[Leaf]) -> Document:
    sources = [source for source, _ in by_document(leaves)]
    facts = {name: fact for name, fact in like.facts.items() if name not in ("needs_review", "place")}
    if len(sources) > 1 or len(leaves) != like.facts["page_count"]:
        facts.pop("source_pages", None)  # No longer true.
    for source in sources:
        facts |= {"verified_by": source.facts["verified_by"]} if "verified_by" in source.facts else {}
    return replace(like, facts=facts).with_findings(*(each for source in sources for each in source.findings))
