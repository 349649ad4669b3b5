# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""The operation `compose` picks the converter for a media type, runs it, and checks the PDF against the input.

Each converter is a module with a function `write`. It is imported on first use, because most engines need only one
and WeasyPrint alone takes a third of a second to import.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from pkgutil import resolve_name

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.paper import PageSetup
from ...formats.declarations import PDF, ComposeParams
from ...formats.images import RASTER_TYPES
from ...formats.media_types import E_INVOICE, EPUB, MARKDOWN, XPS, describe
from ...formats.pdf.facts import store_converted
from ...formats.pdf.opening import open_pdf
from ...formats.text_check import check_glyphs, check_text, text_of
from .conversion import Conversion
from .paper import fit_to_paper

Converter = Callable[[Document, Path, ComposeParams, Work], Conversion]
"""Writes a document to the path as a PDF."""

_CONVERTERS = dict.fromkeys(RASTER_TYPES, "image") | {
    PDF: "rewrite",
    "text/html": "html",
    MARKDOWN: "html",
    "image/svg+xml": "svg",
    "text/plain": "text",
    "text/xml": "text",
    "text/csv": "table",
    "text/calendar": "cards",
    "text/vcard": "cards",
    E_INVOICE: "invoice",
    EPUB: "book",
    XPS: "book",
}
_SET_THEIR_OWN_PAGES = ("html", "text", "rewrite")
"""The pages of the other converters are fitted to the paper afterwards."""


def compose(document: Document, params: ComposeParams, work: Work) -> Document:
    if not (converter := _CONVERTERS.get(document.media_type)):
        kind = f"{describe(work.path(document.file))} ({document.media_type})"
        remedy = "Send a PDF, an office file, an image, a mail, an archive, HTML or text."
        raise Fault("unsupported-type", f"'{document.name}' is {kind}, which cannot be converted.", remedy)
    ignored = list(_ignored_parameters(document, params, converter))
    if ignored and document.media_type == PDF and not document.facts.get("route"):
        return document.with_findings(*ignored)  # A plain PDF is sent here only for these findings.
    write: Converter = resolve_name(f"{__package__}.{converter}:write")
    target = work.scratch / "composed.pdf"
    conversion = write(document, target, params, work)
    if params.page_setup != PageSetup() and converter not in _SET_THEIR_OWN_PAGES:
        fit_to_paper(target, params.page_setup)
    with open_pdf(target, document.name, work.limits) as pdf:
        findings = [*ignored, *conversion.findings, *check_glyphs(conversion.text, pdf, document.name)]
        if conversion.text:
            findings += check_text(conversion.text, text_of(pdf.pages()), document.name, conversion.tolerance)
        return store_converted(document, pdf, converter, findings, work).with_facts(**conversion.facts)


def _ignored_parameters(document: Document, params: ComposeParams, converter: str) -> Iterator[Finding]:
    if params.page_setup != PageSetup() and document.media_type == PDF and not document.facts.get("converter"):
        message = f"'{document.name}' is a PDF and keeps its pages: 'paper', 'landscape' and 'margins' do not apply."
        yield Finding("parameter-ignored", message)
    if (params.header or params.footer) and converter != "html":
        message = f"'header' and 'footer' apply only to HTML, Markdown and mails, so '{document.name}' has neither."
        yield Finding("parameter-ignored", message)
