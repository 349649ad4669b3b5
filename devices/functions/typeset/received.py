"""Makes an e-invoice that somebody else wrote readable. This is what `convert` does with one.

The shipped template is used, with no logo, since the invoice is not the project's own. It is printed even if it is
invalid. The PDF is a copy for reading, so it is never labelled as an e-invoice itself.
"""

from typing import NamedTuple

from ....model import xml
from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.e_invoice import rules
from ...formats.e_invoice.syntax import without_envelope
from ...formats.encodings import Decoder
from ...formats.templates.compiler import Inputs, compile_pdf
from ...formats.xml_elements import too_deep
from . import TypesetParams, readers, selection
from .assets import AssetFolder
from .attachments import embed
from .typesetter import date_of, template_params


class Printed(NamedTuple):
    pdf: bytes
    enclosures: list[readers.Attachment]
    findings: list[Finding]


def print_invoice(document: Document, work: Work, *, paper: str, encoding: str) -> Printed:
    decoder = Decoder(document.name, encoding)
    root = without_envelope(_parse(work.path(document.file).read_bytes(), document.name, decoder))
    template = selection.shipped()["invoice"]
    params = TypesetParams(paper="letter" if paper.lower() == "letter" else "a4")
    no_assets = AssetFolder({}, work.limits)
    reading = readers.ReaderContext(params, no_assets, languages=template.manifest.languages, received=True)
    try:
        invoice = readers.read("invoice", root, reading)
    except RecursionError:
        raise too_deep() from None
    if broken := rules.check(root, rules.profile_of(root)):
        reading.findings.append(Finding("invalid-invoice", f"'{document.name}' {broken}"))
    inputs = Inputs({"data": invoice}, template_params(reading, {}), no_assets, date_of(document))
    pdf = compile_pdf(template, inputs, accessible=False)
    return Printed(pdf.data, reading.attachments, [*decoder.findings, *reading.findings, *pdf.findings])


def _parse(source: bytes, name: str, decoder: Decoder) -> xml.Element:
    """An invoice that declares UTF-8 is sometimes saved in a code page, so that is tried second."""
    try:
        return xml.parse(source, f"'{name}'")
    except Fault:
        return xml.parse(source, f"'{name}'", decoder.encoding_of(source))


def attach_original(pdf: bytes, enclosures: list[readers.Attachment], document: Document, work: Work) -> bytes:
    source = work.path(document.file).read_bytes()
    original = readers.Attachment(document.name, source, "text/xml", "The original e-invoice", "Source")
    return embed(pdf, [original, *enclosures], date_of(document))
