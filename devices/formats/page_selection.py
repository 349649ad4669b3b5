"""Identifies a file and selects pages from it. The operations `select` and `preview` both start this way."""

# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

from collections.abc import Iterator

import pymupdf

from ...model.document import Document
from ...model.failure import Fault
from ...model.function import Work
from .declarations import PDF
from .images import RASTER_TYPES, count_frames
from .media_types import media_type_of, route_of
from .page_ranges import parse_ranges
from .pdf.embedded_files import has_parts
from .pdf.facts import is_plain
from .pdf.opening import catch_page_damage, open_cached

_MAX_REPEATED_PAGES = 100
"""How many more pages may be selected than a document has. Without a limit, a small input could make a huge job."""


def identify_file(document: Document, work: Work) -> Document:
    """Adds the facts `media_type` and `route`, and for an image also its page count."""
    if not document.file.size:
        raise Fault("empty-file", f"'{document.name}' is empty.", "Send the file again.")
    path = work.path(document.file)
    media_type = media_type_of(path, document.name)
    document = document.with_facts(media_type=media_type, route=route_of(media_type))
    if media_type in RASTER_TYPES:
        count = count_frames(path, document.name, work.limits)
        return document.with_facts(page_count=count, pages_without_text=count)
    return document


def select_pages(document: Document, pages: str, work: Work) -> Iterator[Document]:
    """Narrows a plain PDF to the requested pages without loading them. Any other file is only identified."""
    document = identify_file(document, work)
    pdf = _open_if_plain(document, work) if document.media_type == PDF else None
    if pdf is None:
        yield document
        return
    document = document.with_facts(route="", page_count=pdf.page_count)
    numbers = document.page_numbers
    chosen = parse_ranges(pages, len(numbers), f"'{document.name}'", work.limits)
    if (total := sum(map(len, chosen))) > len(numbers) + _MAX_REPEATED_PAGES:
        message = f"'pages' names {total:,} pages of '{document.name}', which has only {len(numbers):,}."
        raise Fault("limit-exceeded", message, "Name each page once.")
    yield from document.page_ranges(numbers[each.start - 1 : each.stop - 1] for each in chosen)


def _open_if_plain(document: Document, work: Work) -> pymupdf.Document | None:
    try:
        pdf = open_cached(document, work)
    except Fault as fault:
        if fault.failure.code == "password-required":
            return None
        raise
    with catch_page_damage(document.name):
        return pdf if is_plain(pdf) and not has_parts(pdf, "keep") else None
