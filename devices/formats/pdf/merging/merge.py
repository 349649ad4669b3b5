"""Puts pages of several PDFs into one, with their links, forms, layers, bookmarks, tags and attachments.

qpdf copies objects and never interprets a page, so nothing is re-encoded.
"""

import io
import resource
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import pikepdf
from msgspec.structs import replace
from pikepdf import Name

from .....model.document import WHOLE_DOCUMENT, Document, Finding
from .....model.function import Work
from ...faults import damaged, password_fault
from .. import xfa
from ..attachments import copy_attachments
from ..objects import indirect
from ..page_tree import append_pages
from ..signatures import unsign
from .bookmarks import MergedOutline
from .duplicates import remove_duplicates
from .fields import copy_fields
from .links import resolve_links
from .tags import MergedTags, SourceTags

_PAGE_STRUCTURES = {"/AcroForm", "/Outlines", "/Names", "/Dests", "/OCProperties"}
"""The entries of the catalog that belong to pages but are stored outside them."""

# Every source stays open until the result is written.
_, _MAX_OPEN_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (_MAX_OPEN_FILES, _MAX_OPEN_FILES))


@dataclass(frozen=True)
class PdfSection:
    """The pages of one document that go into a merged PDF."""

    document: Document
    pages: Sequence[int]
    """The page numbers in the document's file, counted from 1."""
    bookmark: tuple[str, ...] = ()
    """The titles from the top down. Sections share the bookmarks that their titles share."""

    @property
    def is_whole(self) -> bool:
        return list(self.pages) == list(range(1, int(self.document.facts["page_count"]) + 1))


@dataclass
class _Source:
    pdf: pikepdf.Pdf
    findings: list[Finding]
    """What opening the file changed: a repaired page tree, or removed signatures."""

    @cached_property
    def tags(self) -> SourceTags:
        return SourceTags(self.pdf)


class PdfMerger(ExitStack):
    """Builds any number of results. Each source file is opened once, and stays open until the `with` block ends.

    A source's attachments go only into the first result that has any of its pages.
    """

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work = work
        self._sources: dict[object, _Source] = {}
        self._used: set[object] = set()
        self._pending_findings: dict[object, dict[int, list[Finding]]] = {}

    def merge(self, sections: Sequence[PdfSection]) -> tuple[pikepdf.Pdf, list[Finding]]:
        total = sum(len(section.pages) for section in sections)
        self._work.limits.enforce("pages", total, f"A result of {total:,} pages")
        first, new = sections[0], list(self._first_uses(sections))
        if len(sections) == 1 and not first.bookmark and first.is_whole:
            return self._open(first.document)  # A whole file also keeps its tags, page labels and metadata.
        merged = self.enter_context(pikepdf.new())
        bookmarks = MergedOutline(merged)
        sources = [self._open_once(section.document) for section in sections]
        have_only_pages = _have_only_pages(sections, sources)
        copied: list[tuple[pikepdf.Pdf, list[tuple[pikepdf.Object, pikepdf.Object]]]] = []
        for section, pdf in zip(sections, (source.pdf for source in sources), strict=True):
            copies = append_pages(merged, pdf) if have_only_pages else _add_pages(merged, pdf, section.pages)
            bookmarks.add(section.bookmark, copies[0])
            originals = (pdf.pages[number - 1].obj for number in section.pages)
            copied.append((pdf, list(zip(originals, copies, strict=True))))
        copy_fields(merged, copied)
        if any(Name.StructTreeRoot in source.pdf.Root for source in sources):
            tags = MergedTags(merged)
            for source, (_, pages) in zip(sources, copied, strict=True):
                tags.add(source.tags, pages)
            tags.write()
        findings = [finding for source in sources for finding in source.findings]
        findings += copy_attachments(merged, [(document.name, self.source(document)) for document in new])
        for document in new:
            findings += xfa.set_aside(self.source(document), merged, document.name)
        if isinstance(information := sources[0].pdf.trailer.get(Name.Info), pikepdf.Dictionary):
            merged.trailer.Info = merged.copy_foreign(indirect(sources[0].pdf, information))
        bookmarks.write()
        if len(sections) > 1:
            remove_duplicates(merged)
        if any(len(set(section.pages)) < int(section.document.facts["page_count"]) for section in sections):
            merged.remove_unreferenced_resources()  # This drops the images of the pages that were left out.
        return merged, findings

    def inherited_findings(self, sections: Sequence[PdfSection]) -> Iterator[Finding]:
        """Yields the sources' findings for these sections, with the result's page numbers. Each is yielded once."""
        new_numbers = count(1)
        for section in sections:
            source = section.document
            if (key := (source.origin, source.file, source.pages)) not in self._pending_findings:
                self._pending_findings[key] = source.findings_by_page()
            by_page = self._pending_findings[key]
            yield from by_page.pop(WHOLE_DOCUMENT, ())
            for old, new in zip(section.pages, new_numbers, strict=False):
                yield from (replace(finding, page=new) for finding in by_page.pop(old, ()))

    def source(self, document: Document) -> pikepdf.Pdf:
        return self._open_once(document).pdf

    def _first_uses(self, sections: Sequence[PdfSection]) -> Iterator[Document]:
        for document in (section.document for section in sections):
            if (key := (document.origin, document.file)) not in self._used:
                self._used.add(key)
                yield document

    def _open_once(self, document: Document) -> _Source:
        if (key := (document.origin, document.file)) not in self._sources:
            self._sources[key] = _Source(*self._open(document))
            resolve_links(self._sources[key].pdf)
        return self._sources[key]

    def _open(self, document: Document) -> tuple[pikepdf.Pdf, list[Finding]]:
        path, findings = self._work.path(document.file), list[Finding]()
        try:
            pdf = self.enter_context(pikepdf.open(path))
        except pikepdf.PasswordError:
            raise password_fault(document.name, "") from None
        except pikepdf.PdfError:
            message = f"The list of pages in '{document.name}' was damaged and has been repaired. Check its pages."
            findings.append(Finding("pdf-repaired", message))
            pdf = self.enter_context(self._open_repaired(path, document.name))
        if len(pdf.pages) != document.facts["page_count"]:
            raise damaged(document.name, "PDF", "its page tree and its page count disagree")
        return pdf, [*findings, *unsign(pdf, document.name)]

    def _open_repaired(self, path: Path, name: str) -> pikepdf.Pdf:
        # qpdf refuses some page trees that viewers take, such as one that lists an empty branch twice.
        from ..opening import flatten_page_tree  # A valid PDF needs no MuPDF.

        try:
            return pikepdf.open(io.BytesIO(flatten_page_tree(path, name, self._work.limits)))
        except pikepdf.PdfError:
            raise damaged(name, "PDF", "its pages cannot be found") from None


def _have_only_pages(sections: Sequence[PdfSection], sources: Sequence[_Source]) -> bool:
    """Returns whether each section is a whole PDF, used once, with no form, outline or layer to be copied."""
    if len(set(map(id, sources))) < len(sources) or not all(section.is_whole for section in sections):
        return False
    return all(_PAGE_STRUCTURES.isdisjoint(source.pdf.Root.keys()) for source in sources)


def _add_pages(merged: pikepdf.Pdf, source: pikepdf.Pdf, numbers: Sequence[int]) -> list[pikepdf.Object]:
    """Copies pages and returns the copies. Their form fields are left to `copy_fields`."""
    start, indexes = len(merged.pages), [number - 1 for number in numbers]
    merged.add_pages_from(source, indexes, forms="strip" if source.acroform.exists else "preserve")
    return [page.obj for page in merged.pages[start:]]
