"""Prints an e-invoice that was received, and attaches the original and the documents that are embedded in it.

The shipped template is used without a logo, because the invoice is not the project's own. It is printed even if it is
invalid, since its sender cannot be asked to correct it. The PDF is only a copy for reading, so it is never labelled as
an e-invoice.
"""

from pathlib import Path

from ....model import xml
from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.attachment import Attachment
from ...formats.declarations import ComposeParams
from ...formats.e_invoice import rules
from ...formats.e_invoice.reader import buyer_language, read_invoice
from ...formats.e_invoice.syntax import embedded_files, without_envelope
from ...formats.encodings import Decoder
from ...formats.pdf.attachments import embed_files
from ...formats.templates.compiler import TemplateInputs, TemplateParams, compile_template, job_date
from ...formats.templates.template import shipped_templates
from ...formats.xml_elements import nested_too_deeply
from . import text
from .conversion import Conversion


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    source = work.path(document.file).read_bytes()
    try:
        pdf, enclosures, findings = _print_invoice(source, document, params)
        conversion = Conversion(findings=findings)
    except Fault as fault:
        if fault.failure.blame != "input":
            raise
        as_text = text.write(document, target, params, work)
        why = f"'{document.name}' cannot be laid out as an invoice, so its XML is printed. {fault.failure.message}"
        conversion = Conversion(as_text.text, [Finding("invoice-as-source", why), *as_text.findings])
        pdf, enclosures = target.read_bytes(), []
    original = Attachment(document.name, source, "text/xml", "The original e-invoice", "Source")
    target.write_bytes(embed_files(pdf, [original, *enclosures], job_date(document)))
    # `parts_shown` lets PDF/A-2b drop the attachments, because the pages show all that they contain.
    return conversion._replace(facts={"parts_shown": not enclosures, "shows_name": True})


def _print_invoice(
    source: bytes, document: Document, params: ComposeParams
) -> tuple[bytes, list[Attachment], list[Finding]]:
    decoder, what = Decoder(document.name, params.encoding), f"'{document.name}'"
    try:
        root = xml.parse(source, what)
    except Fault:  # An invoice that declares UTF-8 is sometimes saved in a code page.
        root = xml.parse(source, what, decoder.encoding_of(source))
    root = without_envelope(root)
    language = buyer_language(root)
    try:
        invoice = read_invoice(root, language, strict=False)
    except RecursionError:
        raise nested_too_deeply() from None
    findings = list(decoder.findings)
    enclosures: list[Attachment] = []
    for file in embedded_files(root):
        if file.content is None:
            why = f"The enclosure '{file.name}' is damaged, and is only in the attached XML."
            findings.append(Finding("attachment-left-out", why))
        else:
            enclosures.append(Attachment(file.name, file.content, file.media_type, file.description))
    if broken := rules.describe_broken_rules(root, rules.profile_of(root)):
        findings.append(Finding("invalid-invoice", f"{what} {broken}"))
    paper = "us-letter" if params.paper.lower() == "letter" else "a4"
    inputs = TemplateInputs({"data": invoice}, TemplateParams(language, None, paper), {}, job_date(document))
    pdf = compile_template(shipped_templates()["invoice"], inputs)
    return pdf.data, enclosures, findings + pdf.findings
