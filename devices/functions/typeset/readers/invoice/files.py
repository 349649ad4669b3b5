"""What an invoice's PDF embeds: the documents inside the XML, and the XML itself."""

from lxml import etree

from ......model.document import Finding
from ......model.failure import Fault
from ......model.xml import Element
from .....formats.e_invoice import rules
from .....formats.e_invoice.syntax import embedded_files, syntax_of
from .....formats.xml_elements import misfit, place
from .. import Attachment, ReaderContext


def attach(root: Element, reading: ReaderContext) -> None:
    if reading.params.format == "pdfa-3b":
        _attach_source(root, reading)
    for file in embedded_files(root):
        if file.content is None:
            if not reading.received:
                raise misfit(place(file.element), f"the enclosure '{file.name}' is not Base64")
            why = f"The enclosure '{file.name}' is damaged, and is only in the attached XML."
            reading.findings.append(Finding("attachment-left-out", why))
        elif reading.params.format == "pdfa-2b":
            why = f"PDF/A-2b cannot hold the enclosure '{file.name}'; it is only named. The format pdfa-3b keeps it."
            reading.findings.append(Finding("attachment-left-out", why))
        else:
            reading.attachments.append(Attachment(file.name, file.content, file.media_type, file.description))


def _attach_source(root: Element, reading: ReaderContext) -> None:
    source = _well_formed(reading.source, root)
    profile = rules.profile_of(root)
    if syntax_of(root) == "ubl":
        if profile.schematron:  # Plain UBL does not claim to follow any rules.
            _enforce(root, profile)
        reading.attachments.append(Attachment("invoice.xml", source, "text/xml", "UBL invoice", "Alternative"))
        return
    if reading.params.merge:
        reading.findings.append(Finding("not-factur-x", "A merged PDF is no Factur-X file, which holds one invoice."))
        return
    _enforce(root, profile)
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
        reading.findings.append(Finding("not-factur-x", why))
    reading.attachments.append(attachment)


def _enforce(root: Element, profile: rules.Profile) -> None:
    if broken := rules.check(root, profile):
        remedy = "Correct the invoice. With the format pdf it is printed as it is, without its XML."
        raise Fault("invalid-invoice", f"The invoice {broken}", remedy)


def _well_formed(source: bytes, root: Element) -> bytes:
    """The bytes that were sent, if every XML parser reads them as we did. Otherwise the same invoice, written anew.

    We accept more than others do, such as `&nbsp;` or a blank line before the XML declaration.
    """
    try:
        strictly = etree.fromstring(source, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        strictly = None
    if strictly is not None and not strictly.getroottree().docinfo.doctype:
        return source
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True)
