"""Puts pages of several PDFs into one, with their links, forms, layers, bookmarks, tags and attachments.

qpdf copies objects and never interprets a page, so nothing is re-encoded.
"""

import io
import resource
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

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
class Section:
    document: Document
    pages: Sequence[int]
    """The page numbers in the document's file, counted from 1."""
    bookmark: tuple[str, ...] = ()
    """The titles from the top down. Sections share the bookmarks that their titles share."""
    attachments: bool = True


class Merger(ExitStack):
    """Keeps the source files open. Each is opened once, however many results use it."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work = work
        self._sources: dict[object, tuple[pikepdf.Pdf, list[Finding]]] = {}
        self._tags: dict[int, SourceTags] = {}
        self._pending_findings: dict[object, dict[int, list[Finding]]] = {}

    def __enter__(self) -> Self:
        return self

    def merge(self, sections: Sequence[Section]) -> tuple[pikepdf.Pdf, list[Finding]]:
        total = sum(len(section.pages) for section in sections)
        self._work.limits.enforce("pages", total, f"A result of {total:,} pages")
        first = sections[0]
        if len(sections) == 1 and not first.bookmark and _is_whole(first):
            return self._open(first.document)  # A whole file also keeps its tags, page labels and metadata.
        merged = self.enter_context(pikepdf.new())
        bookmarks = MergedOutline(merged)
        have_only_pages = self._have_only_pages(sections)
        findings: list[Finding] = []
        sources = [self.source(section.document) for section in sections]
        copied: list[tuple[pikepdf.Pdf, list[tuple[pikepdf.Object, pikepdf.Object]]]] = []
        for section, source in zip(sections, sources, strict=True):
            copies = append_pages(merged, source) if have_only_pages else _add_pages(merged, source, section.pages)
            bookmarks.add(section.bookmark, copies[0])
            findings += self._open_once(section.document)[1]
            originals = (source.pages[number - 1].obj for number in section.pages)
            copied.append((source, list(zip(originals, copies, strict=True))))
        copy_fields(merged, copied)
        if any(Name.StructTreeRoot in source.Root for source in sources):
            tags = MergedTags(merged)
            for source, pages in copied:
                tags.add(self._tags_of(source), pages)
            tags.write()
        new = [(each.document.name, source) for each, source in zip(sections, sources, strict=True) if each.attachments]
        findings += copy_attachments(merged, new)
        for name, source in new:
            findings += xfa.set_aside(source, merged, name)
        if isinstance(information := sources[0].trailer.get(Name.Info), pikepdf.Dictionary):
            merged.trailer.Info = merged.copy_foreign(indirect(sources[0], information))
        bookmarks.write()
        if len(sections) > 1:
            remove_duplicates(merged)
        if any(len(set(section.pages)) < _page_count(section) for section in sections):
            merged.remove_unreferenced_resources()  # This drops the images of the pages that were left out.
        return merged, findings

    def inherited_findings(self, sections: Sequence[Section]) -> Iterator[Finding]:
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
        return self._open_once(document)[0]

    def _have_only_pages(self, sections: Sequence[Section]) -> bool:
        """Returns whether each section is a whole PDF, used once, with no form, outline or layer to be copied."""
        if not all(map(_is_whole, sections)):
            return False
        roots = [self.source(section.document).Root for section in sections]
        return len(self._sources) == len(sections) and all(_PAGE_STRUCTURES.isdisjoint(root.keys()) for root in roots)

    def _open_once(self, document: Document) -> tuple[pikepdf.Pdf, list[Finding]]:
        key = (document.origin, document.file)
        if key not in self._sources:
            self._sources[key] = self._open(document)
            resolve_links(self._sources[key][0])
        return self._sources[key]

    def _tags_of(self, source: pikepdf.Pdf) -> SourceTags:
        if id(source) not in self._tags:
            self._tags[id(source)] = SourceTags(source)
        return self._tags[id(source)]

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


def _add_pages(merged: pikepdf.Pdf, source: pikepdf.Pdf, numbers: Sequence[int]) -> list[pikepdf.Object]:
    """Copies pages and returns the copies. Their form fields are left to `copy_fields`."""
    start, indexes = len(merged.pages), [number - 1 for number in numbers]
    merged.add_pages_from(source, indexes, forms="strip" if source.acroform.exists else "preserve")
    return [page.obj for page in merged.pages[start:]]


def _is_whole(section: Section) -> bool:
    return list(section.pages) == list(range(1, _page_count(section) + 1))


def _page_count(section: Section) -> int:
    return int(section.document.facts["page_count"])
