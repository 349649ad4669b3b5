# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Picks the converter for a media type. Each loads its libraries on first use, since most engines need only one."""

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

Converter = Callable[[Document, Path, ComposeParams, Work], Conversion]
"""Writes a document as a PDF to the path."""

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
    if ignored and document.media_type == PDF and not document.facts.get("route"):  # It came only for these findings.
        return document.with_findings(*ignored)
    write: Converter = resolve_name(f"{__package__}.{converter}:write")
    target = work.scratch / "composed.pdf"
    source = write(document, target, params, work)
    if params.page_setup != PageSetup() and converter not in _SET_THEIR_OWN_PAGES:
        from .paper import fit_to_paper

        fit_to_paper(target, params.page_setup)
    with open_pdf(target, document.name, work.limits) as pdf:
        findings = [*ignored, *source.findings, *check_glyphs(source.text, pdf, document.name)]
        if source.text:
            findings += check_text(source.text, text_of(pdf.pages()), document.name, source.tolerance)
        return store_converted(document, pdf, converter, findings, work).with_facts(**source.facts)


def _ignored_parameters(document: Document, params: ComposeParams, converter: str) -> Iterator[Finding]:
    if params.page_setup != PageSetup() and document.media_type == PDF and not document.facts.get("converter"):
        message = f"'{document.name}' is a PDF and keeps its pages: 'paper', 'landscape' and 'margins' do not apply."
        yield Finding("parameter-ignored", message)
    if (params.header or params.footer) and converter != "html":
        message = f"'header' and 'footer' apply only to HTML, Markdown and mails, so '{document.name}' has neither."
        yield Finding("parameter-ignored", message)
