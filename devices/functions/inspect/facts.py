# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The operations `inspect` and `select`."""

from collections.abc import Iterator

import pymupdf
from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.declarations import PDF
from ...formats.images import RASTER_TYPES, count_frames
from ...formats.media_types import E_INVOICE, media_type_of, route_of
from ...formats.page_ranges import parse_ranges
from ...formats.pdf.opening import facts_of, is_encrypted, is_plain, kept_open, open_pdf, reading_pages
from . import InspectParams, SelectParams
from .e_invoice import has_enclosures
from .embedded import has_parts
from .office_files import has_files

_MOST_REPEATS = 100
"""How many more pages `select` may give than a document has. Without a bound, small inputs could make a huge job."""


def inspect(document: Document, params: InspectParams, work: Work) -> Document:
    document = inspect_file(document, params, work)
    # Of an encrypted PDF, `compose` will say that the encryption is removed.
    if params.password and not (document.media_type == PDF and _is_encrypted(document, params, work)):
        message = f"'password' only opens inputs. The result of '{document.name}' is not encrypted."
        return document.with_findings(Finding("not-encrypted", message))
    return document


def inspect_file(document: Document, params: InspectParams, work: Work) -> Document:
    document = _identify(document, work)
    is_office_file = document.facts["route"] == "office"
    if is_office_file and params.embedded != "keep" and has_files(document, params, work):
        return document.with_facts(route="unpack")
    if document.media_type == E_INVOICE and params.embedded != "keep" and has_enclosures(document, work):
        return document.with_facts(route="unpack")
    return inspect_pdf(document, params, work) if document.media_type == PDF else document


def inspect_pdf(document: Document, params: InspectParams, work: Work, unpacked: bool = False) -> Document:
    """`unpacked` says that its embedded files are already taken out."""
    with (
        reading_pages(document.name),
        open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf,
    ):
        route = "" if is_plain(pdf) else "compose"
        if not unpacked and has_parts(pdf, params.embedded):
            route = "unpack"
        document = document.with_facts(route=route, **facts_of(pdf))
    # A plain PDF goes through no converter, which would have given it its extension.
    misnamed = not route and not document.name.lower().endswith(".pdf")
    return replace(document, name=f"{document.stem}.pdf") if misnamed else document


def select(document: Document, params: SelectParams, work: Work) -> Iterator[Document]:
    """Narrows a plain PDF to the pages asked for, reading none of them. Any other file gets its `route`."""
    document = _identify(document, work)
    pdf = _open_if_plain(document, work) if document.media_type == PDF else None
    if pdf is None:
        yield document
        return
    document = document.with_facts(route="", page_count=pdf.page_count)
    numbers = document.page_numbers
    chosen = parse_ranges(params.pages, len(numbers), f"'{document.name}'", work.limits)
    if (total := sum(map(len, chosen))) > len(numbers) + _MOST_REPEATS:
        message = f"'pages' names {total:,} pages of '{document.name}', which has only {len(numbers):,}."
        raise Fault("limit-exceeded", message, "Name each page once.")
    yield from document.page_ranges(numbers[each.start - 1 : each.stop - 1] for each in chosen)


def _is_encrypted(document: Document, params: InspectParams, work: Work) -> bool:
    with open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf:
        return is_encrypted(pdf)


def _open_if_plain(document: Document, work: Work) -> pymupdf.Document | None:
    try:
        pdf = kept_open(work.path(document.file), document.name, work.limits)
    except Fault as fault:
        if fault.failure.code == "password-required":
            return None
        raise
    with reading_pages(document.name):
        return pdf if is_plain(pdf) and not has_parts(pdf, "keep") else None


def _identify(document: Document, work: Work) -> Document:
    if not document.file.size:
        raise Fault("empty-file", f"'{document.name}' is empty.", "Send the file again.")
    path = work.path(document.file)
    media_type = media_type_of(path, document.name)
    document = document.with_facts(media_type=media_type, route=route_of(media_type))
    if media_type in RASTER_TYPES:
        count = count_frames(path, document.name, work.limits)
        return document.with_facts(page_count=count, pages_without_text=count)
    return document
