"""Tells the syntax of an e-invoice's XML, and finds its envelope and the files that are embedded in it."""

import base64
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ....model.failure import Fault
from ....model.xml import Element
from ..xml_elements import local_name

InvoiceSyntax = Literal["ubl", "cii", "zugferd-1"]

_SYNTAXES: dict[str, InvoiceSyntax] = {"CrossIndustryInvoice": "cii", "CrossIndustryDocument": "zugferd-1"}

_FILE_ELEMENTS = ("EmbeddedDocumentBinaryObject", "AttachmentBinaryObject", "IncludedBinaryObject")


class EmbeddedFile(NamedTuple):
    element: Element
    name: str
    media_type: str
    description: str
    content: bytes | None
    """This is None if the element is not valid Base64."""


def syntax_of(root: Element) -> InvoiceSyntax:
    return _SYNTAXES.get(local_name(root), "ubl")


def without_envelope(root: Element) -> Element:
    """Returns the invoice itself. The Peppol network delivers it inside a `StandardBusinessDocument`."""
    if local_name(root) != "StandardBusinessDocument":
        return root
    if (invoice := next(root.iterchildren("{*}Invoice", "{*}CreditNote"), None)) is None:
        raise Fault("invalid-content", "Its envelope holds no invoice.")
    return invoice


def is_file(element: Element) -> bool:
    return local_name(element) in _FILE_ELEMENTS


def embedded_files(root: Element) -> Iterator[EmbeddedFile]:
    """Yields the files that are embedded in the invoice as a whole and in its lines."""
    for element in root.iter(*(f"{{*}}{name}" for name in _FILE_ELEMENTS)):
        if not (text := (element.text or "").strip()):
            continue
        try:
            content = base64.b64decode(text)
        except ValueError:
            content = None
        name = element.get("filename", "").strip() or "attachment"
        description = element.findtext("../{*}Name") or ""
        media_type = element.get("mimeCode", "").strip() or "application/octet-stream"
        yield EmbeddedFile(element, name, media_type, description, content)
