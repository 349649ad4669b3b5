"""The operation `assemble`: the batch as documents, less its separator sheets and, on request, its blank pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from . import AssembleParams
from .binder import Binder, Leaf, by_document, describe, leaves_of
from .marks import findings_by_page


@dataclass
class _Pile:
    """The pages of one document."""

    separator: str = ""
    leaves: list[Leaf] = field(default_factory=list[Leaf])
    left_out: list[Leaf] = field(default_factory=list[Leaf])
    findings: list[Finding] = field(default_factory=list[Finding])


def assemble(documents: Sequence[Document], params: AssembleParams, work: Work) -> Iterator[Document]:
    inputs = [leaves_of(document, work) for document in documents]
    piles = _without_empty(_cut(inputs, params))
    if not piles:
        message = "The batch has nothing but blank pages and separator sheets."
        raise Fault("no-pages", message, "Check that the sheets were fed the right way up.")
    if params.separate != "none" and not any(_is_separator(sheet, params) for sheet in _sheets(inputs, params)):
        piles[0].findings.append(Finding("no-separator", f"The batch has no {params.separate} separator sheet."))
    findings = {id(leaves[0].document): findings_by_page(leaves[0].document) for leaves in inputs}
    with Binder(work) as binder:
        for place, pile in enumerate(piles, 1):
            for source, numbers in by_document(pile.leaves):
                pile.findings += (each for number in (0, *numbers) for each in findings[id(source)][number])
            like = _described(pile)
            if params.separate != "none":
                like = replace(like, origin=(*like.origin, str(place)), name=f"{like.stem}-{place:03}.pdf")
            yield binder.bind(pile.leaves, like)


def _cut(inputs: list[list[Leaf]], params: AssembleParams) -> list[_Pile]:
    piles = [_Pile()]
    sheets = _sheets(inputs, params)
    for before, sheet in pairwise([sheets[0], *sheets]):
        earlier, document = before[-1].document, sheet[0].document
        if params.separate == "none" and document is not earlier:
            piles.append(_Pile())
        elif params.separate != "none" and _has_gap(earlier, document):
            message = f"An input between '{earlier.name}' and '{document.name}' failed. Its pages may belong here."
            piles.append(_Pile())
            for pile in piles[-2:]:
                pile.findings.append(Finding("pages-missing", message))
        if separates := _is_separator(sheet, params):
            piles.append(_Pile(next((leaf.marks.separator for leaf in sheet if leaf.marks.separator), "")))
        for leaf in sheet:
            unwanted = leaf.marks.blank and (separates or params.drop_blank)
            unwanted |= separates and bool(leaf.marks.separator) and not params.keep_separators
            (piles[-1].left_out if unwanted else piles[-1].leaves).append(leaf)
    return piles


def _sheets(inputs: list[list[Leaf]], params: AssembleParams) -> list[list[Leaf]]:
    """A file of several pages starts on a front, so an odd one cannot put all later sheets out of step."""
    sheets: list[list[Leaf]] = []
    for leaves in inputs:
        for leaf in leaves:
            starts = leaf is leaves[0] and len(leaves) > 1
            if params.duplex and params.separate != "none" and sheets and len(sheets[-1]) == 1 and not starts:
                sheets[-1].append(leaf)
            else:
                sheets.append([leaf])
    return sheets


def _is_separator(sheet: list[Leaf], params: AssembleParams) -> bool:
    if params.separate == "barcode":
        return any(leaf.marks.separator for leaf in sheet)
    return params.separate == "blank" and all(leaf.marks.blank for leaf in sheet)


def _has_gap(earlier: Document, later: Document) -> bool:
    """Failed documents pass a stage by, and show only as a missing number."""
    return int(later.origin[0]) - int(earlier.origin[0]) > 1


def _without_empty(piles: list[_Pile]) -> list[_Pile]:
    """What an empty pile had to tell, the next document tells, or else the last."""
    kept: list[_Pile] = []
    empty: list[_Pile] = []
    for pile in piles:
        (kept if pile.leaves else empty).append(pile)
        if kept and (pile.leaves or pile is piles[-1]):
            left_out = [leaf for each in empty for leaf in each.left_out]
            kept[-1].left_out = left_out + pile.left_out if pile.leaves else kept[-1].left_out + left_out
            empty = []
    return kept


def _described(pile: _Pile) -> Document:
    first = pile.leaves[0].document
    document = replace(first, findings=(), facts={n: fact for n, fact in first.facts.items() if n != "confidence"})
    document = document.with_facts(separator=pile.separator, source_pages=describe(pile.leaves))
    for code, what, leaves in (
        ("blank-dropped", "Blank pages", [leaf for leaf in pile.left_out if leaf.marks.blank]),
        ("separator-dropped", "Barcode sheets", [leaf for leaf in pile.left_out if not leaf.marks.blank]),
    ):
        if leaves:
            document = document.with_findings(Finding(code, f"{what} were left out: {describe(leaves)}."))
    return document.with_findings(*pile.findings)
