"""What `inspect` and `typeset` both need to know of an e-invoice's XML: its syntax, and the files embedded in it."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from lxml import etree

from ....model import xml
from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from ....model.xml import Element
from . import InspectParams
from .part import Part

Syntax = Literal["ubl", "cii", "zugferd-1"]

_SYNTAXES: dict[str, Syntax] = {"CrossIndustryInvoice": "cii", "CrossIndustryDocument": "zugferd-1"}
_FILES = ("EmbeddedDocumentBinaryObject", "AttachmentBinaryObject", "IncludedBinaryObject")


class EmbeddedFile(NamedTuple):
    element: Element
    name: str
    media_type: str
    description: str
    content: bytes | None
    """None if it is not valid Base64."""


def syntax_of(root: Element) -> Syntax:
    return _SYNTAXES.get(etree.QName(root).localname, "ubl")


def without_envelope(root: Element) -> Element:
    """The Peppol network delivers an invoice inside a `StandardBusinessDocument`."""
    if etree.QName(root).localname != "StandardBusinessDocument":
        return root
    if (invoice := next(root.iterchildren("{*}Invoice", "{*}CreditNote"), None)) is None:
        raise Fault("invalid-content", "Its envelope holds no invoice.")
    return invoice


def is_file(element: Element) -> bool:
    return etree.QName(element).localname in _FILES


def embedded_files(root: Element) -> Iterator[EmbeddedFile]:
    """Those of the whole invoice and of its lines."""
    for element in root.iter(*(f"{{*}}{name}" for name in _FILES)):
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


def has_enclosures(document: Document, work: Work) -> bool:
    source = work.path(document.file).read_bytes()
    return b"BinaryObject" in source and next(_enclosures(source), None) is not None


def parts(container: Document, params: InspectParams, work: Work) -> Iterator[Part]:
    source = work.path(container.file).read_bytes()
    yield Part(container.name, source, own_type=container.media_type)
    yield from _enclosures(source)


def _enclosures(source: bytes) -> Iterator[Part]:
    """Damaged XML and damaged enclosures are passed over here, since `compose` reports them."""
    with suppress(Fault):
        files = embedded_files(xml.parse(source, "The invoice"))
        yield from (Part(file.name, file.content) for file in files if file.content)
