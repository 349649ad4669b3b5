"""Makes an e-invoice that somebody else wrote readable. This is what `convert` does with one.

The shipped template is used, with no logo, since the invoice is not the project's own. It is printed even if it is
invalid. The PDF is a copy for reading, so it is never labelled as an e-invoice itself.
"""

from typing import NamedTuple

from ....model import xml
from ....model.document import Document, Finding
from ....model.function import Work
from ..inspect.e_invoice import without_envelope
from . import TypesetParams, choice, readers
from .assets import Assets
from .attachments import embed
from .compiler import Inputs, compile_pdf
from .elements import too_deep
from .readers.invoice import rules
from .typesetter import date_of, template_params


class Printed(NamedTuple):
    pdf: bytes
    enclosures: list[readers.Attachment]
    findings: list[Finding]


def print_invoice(document: Document, work: Work) -> Printed:
    root = without_envelope(xml.parse(work.path(document.file).read_bytes(), f"'{document.name}'"))
    template = choice.shipped()["invoice"]
    no_assets = Assets({}, work.limits)
    reading = readers.Reading(TypesetParams(), no_assets, languages=template.manifest.languages, received=True)
    try:
        invoice = readers.read("invoice", root, reading)
    except RecursionError:
        raise too_deep() from None
    if broken := rules.check(root, rules.profile_of(root)):
        reading.findings.append(Finding("invalid-invoice", f"'{document.name}' {broken}"))
    inputs = Inputs({"data": invoice}, template_params(reading, {}), no_assets, date_of(document))
    pdf = compile_pdf(template, inputs, accessible=False)
    return Printed(pdf.data, reading.attachments, [*reading.findings, *pdf.findings])


def attach_original(pdf: bytes, enclosures: list[readers.Attachment], document: Document, work: Work) -> bytes:
    source = work.path(document.file).read_bytes()
    original = readers.Attachment(document.name, source, "text/xml", "The original e-invoice", "Source")
    return embed(pdf, [original, *enclosures], date_of(document))
