"""Reads an e-invoice, and decides which files its PDF gets: the documents inside the XML, and the XML itself."""

from lxml import etree

from .....model.document import Finding
from .....model.failure import Fault
from .....model.xml import Element
from ....formats.attachment import Attachment
from ....formats.e_invoice import rules
from ....formats.e_invoice.reader import buyer_language, read_invoice
from ....formats.e_invoice.syntax import embedded_files, syntax_of
from ....formats.e_invoice.values import Group
from ....formats.xml_elements import invalid_content
from . import ReaderContext


def read(root: Element, context: ReaderContext) -> Group:
    language = buyer_language(root)
    # A template that lists no languages is taken to have words for English and German.
    context.language = language if language in (context.template_languages or ("de",)) else "en"
    invoice = read_invoice(root, context.locale[0], strict=True)
    if context.params.format == "pdfa-3b":
        _attach_xml(root, context)
    for file in embedded_files(root):
        if file.content is None:
            raise invalid_content(file.element, f"the enclosure '{file.name}' is not Base64")
        if context.params.format == "pdfa-2b":
            why = f"PDF/A-2b cannot hold the enclosure '{file.name}'; it is only named. The format pdfa-3b keeps it."
            context.findings.append(Finding("attachment-left-out", why))
        else:
            context.attachments.append(Attachment(file.name, file.content, file.media_type, file.description))
    return invoice


def _attach_xml(root: Element, context: ReaderContext) -> None:
    source = _well_formed_source(context.source, root)
    profile = rules.profile_of(root)
    if syntax_of(root) == "ubl":
        if profile.schematron:  # Plain UBL does not claim to follow any rules.
            _enforce_rules(root, profile)
        context.attachments.append(Attachment("invoice.xml", source, "text/xml", "UBL invoice", "Alternative"))
        return
    if context.params.merge:
        context.findings.append(Finding("not-factur-x", "A merged PDF is no Factur-X file, which holds one invoice."))
        return
    _enforce_rules(root, profile)
    if profile.level:
        # The two smallest profiles hold less than the pages show.
        relationship = "Data" if profile.level in ("MINIMUM", "BASIC WL") else "Alternative"
        attachment = Attachment("factur-x.xml", source, "text/xml", "Factur-X invoice", relationship, profile.level)
    else:
        guideline = rules.guideline_of(root)
        name = "xrechnung.xml" if "xrechnung" in guideline else "invoice.xml"
        attachment = Attachment(name, source, "text/xml", "CII invoice", "Alternative")
        why = (
            f"The XML is attached as {name}, but the PDF is not labelled as an e-invoice. Its guideline "
            f"'{guideline}' is not one of the five Factur-X profiles whose rules Oakgall can check in full."
        )
        context.findings.append(Finding("not-factur-x", why))
    context.attachments.append(attachment)


def _enforce_rules(root: Element, profile: rules.InvoiceProfile) -> None:
    if broken := rules.describe_broken_rules(root, profile):
        remedy = "Correct the invoice. With the format pdf it is printed as it is, without its XML."
        raise Fault("invalid-invoice", f"The invoice {broken}", remedy)


def _well_formed_source(source: bytes, root: Element) -> bytes:
    """Returns the bytes that were sent if every XML parser reads them as we did, and otherwise serializes the tree.

    We accept more than other parsers do, such as `&nbsp;` or a blank line before the XML declaration.
    """
    try:
        parsed = etree.fromstring(source, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        parsed = None
    if parsed is not None and not parsed.getroottree().docinfo.doctype:
        return source
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True)
