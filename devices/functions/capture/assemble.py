"""The operation `assemble`, which splits a batch into documents and drops separator sheets and blank pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.pdf.merging.merge import PdfMerger
from . import AssembleParams
from .binder import SourcePage, bind_pages, describe_pages, split_pages

_Sheet = list[SourcePage]
"""A sheet of paper: its front page, and its back page if that was scanned."""


@dataclass
class _Group:
    """The pages between two boundaries, which become one document."""

    separator: str = ""
    pages: list[SourcePage] = field(default_factory=list[SourcePage])
    left_out: list[SourcePage] = field(default_factory=list[SourcePage])
    findings: list[Finding] = field(default_factory=list[Finding])


def assemble(documents: Sequence[Document], params: AssembleParams, work: Work) -> Iterator[Document]:
    sheets = _pair_sheets([split_pages(document, work) for document in documents], params)
    groups = _drop_empty(_split_at_separators(sheets, params))
    if params.separate != "none" and not any(_is_separator(sheet, params) for sheet in sheets):
        groups[0].findings.append(Finding("no-separator", f"The batch has no {params.separate} separator sheet."))
    with PdfMerger(work) as merger:
        for number, group in enumerate(groups, 1):
            prototype = _make_prototype(group)
            if params.separate != "none":
                name = f"{prototype.stem}-{number:03}.pdf"
                prototype = replace(prototype, origin=(*prototype.origin, str(number)), name=name)
            yield bind_pages(group.pages, prototype, merger, work)


def _pair_sheets(inputs: list[list[SourcePage]], params: AssembleParams) -> list[_Sheet]:
    """Groups pages into sheets. A file of several pages starts a new sheet, so an odd count shifts no later ones."""
    in_pairs = params.duplex and params.separate != "none"
    sheets: list[_Sheet] = []
    for pages in inputs:
        for page in pages:
            starts_a_file = page is pages[0] and len(pages) > 1
            if in_pairs and sheets and len(sheets[-1]) == 1 and not starts_a_file:
                sheets[-1].append(page)
            else:
                sheets.append([page])
    return sheets


def _split_at_separators(sheets: list[_Sheet], params: AssembleParams) -> list[_Group]:
    groups = [_Group()]
    for before, sheet in pairwise([sheets[0], *sheets]):
        earlier, source = before[-1].source, sheet[0].source
        if params.separate == "none" and source is not earlier:
            groups.append(_Group())
        elif params.separate != "none" and _has_gap(earlier, source):
            message = f"An input between '{earlier.name}' and '{source.name}' failed. Its pages may belong here."
            groups[-1].findings.append(missing := Finding("pages-missing", message))
            groups.append(_Group(findings=[missing]))
        if separates := _is_separator(sheet, params):
            groups.append(_Group(sheet[0].marks.separator or sheet[-1].marks.separator))
        for page in sheet:
            is_unwanted_blank = page.marks.blank and (separates or params.drop_blank)
            is_unwanted_barcode = separates and page.marks.separator and not params.keep_separators
            (groups[-1].left_out if is_unwanted_blank or is_unwanted_barcode else groups[-1].pages).append(page)
    return groups


def _is_separator(sheet: _Sheet, params: AssembleParams) -> bool:
    if params.separate == "barcode":
        return any(page.marks.separator for page in sheet)
    return params.separate == "blank" and all(page.marks.blank for page in sheet)


def _has_gap(earlier: Document, later: Document) -> bool:
    """Detects a failed input between two documents. It skips this stage, so only its missing number shows it."""
    return int(later.origin[0]) - int(earlier.origin[0]) > 1


def _drop_empty(groups: list[_Group]) -> list[_Group]:
    """Drops the groups without pages. The next document, or else the last, reports the pages that they left out."""
    kept: list[_Group] = []
    left_out: list[SourcePage] = []
    for group in groups:
        left_out += group.left_out
        if group.pages:
            group.left_out, left_out = left_out, []
            kept.append(group)
    if not kept:
        message = "The batch has nothing but blank pages and separator sheets."
        raise Fault("no-pages", message, "Check that the sheets were fed the right way up.")
    kept[-1].left_out += left_out
    return kept


def _make_prototype(group: _Group) -> Document:
    """Returns the group's document with its facts and findings, before its file is made."""
    first = group.pages[0].source
    facts = {name: fact for name, fact in first.facts.items() if name != "confidence"}
    facts |= {"separator": group.separator, "source_pages": describe_pages(group.pages)}
    findings: list[Finding] = []
    if blanks := [page for page in group.left_out if page.marks.blank]:
        findings.append(Finding("blank-dropped", f"Blank pages were left out: {describe_pages(blanks)}."))
    if barcodes := [page for page in group.left_out if not page.marks.blank]:
        findings.append(Finding("separator-dropped", f"Barcode sheets were left out: {describe_pages(barcodes)}."))
    return replace(first, facts=facts, findings=()).with_findings(*findings, *group.findings)
