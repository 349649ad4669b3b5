"""The operations `inspect` and `select`."""

from collections.abc import Iterator

from msgspec.structs import replace

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.declarations import PDF
from ...formats.media_types import E_INVOICE
from ...formats.page_selection import identify_file, select_pages
from ...formats.pdf.embedded_files import has_parts
from ...formats.pdf.facts import is_encrypted, is_plain, pdf_facts
from ...formats.pdf.opening import catch_page_damage, open_pdf
from . import InspectParams, SelectParams
from .containers.documents import embedded_parts


def inspect(document: Document, params: InspectParams, work: Work) -> Document:
    document = inspect_file(document, params, work)
    # For an encrypted PDF, `compose` will report that the encryption is removed.
    if params.password and not (document.media_type == PDF and _is_encrypted(document, params, work)):
        message = f"'password' only opens inputs. The result of '{document.name}' is not encrypted."
        return document.with_findings(Finding("not-encrypted", message))
    return document


def inspect_file(document: Document, params: InspectParams, work: Work) -> Document:
    document = identify_file(document, work)
    if document.media_type == PDF:
        return inspect_pdf(document, params, work)
    can_embed = document.facts["route"] == "office" or document.media_type == E_INVOICE
    if can_embed and params.embedded != "keep" and any(embedded_parts(document, params, work)):
        return document.with_facts(route="unpack")
    return document


def inspect_pdf(document: Document, params: InspectParams, work: Work, unpacked: bool = False) -> Document:
    """Adds the facts of a PDF. `unpacked` says that its embedded files have already been extracted."""
    with (
        catch_page_damage(document.name),
        open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf,
    ):
        route = "" if is_plain(pdf) else "compose"
        if not unpacked and has_parts(pdf, params.embedded):
            route = "unpack"
        document = document.with_facts(route=route, **pdf_facts(pdf))
    # A plain PDF goes through no converter, which would have given it its extension.
    misnamed = not route and not document.name.lower().endswith(".pdf")
    return replace(document, name=f"{document.stem}.pdf") if misnamed else document


def select(document: Document, params: SelectParams, work: Work) -> Iterator[Document]:
    return select_pages(document, params.pages, work)


def _is_encrypted(document: Document, params: InspectParams, work: Work) -> bool:
    with open_pdf(work.path(document.file), document.name, work.limits, params.password) as pdf:
        return is_encrypted(pdf)
