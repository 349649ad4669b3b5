"""Builds invoices for the tests, and compares an invoice's XML with its printed text without using the reader."""

import re
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path

from lxml import etree

from oakgall.devices.formats.e_invoice.rules import official_file
from tests.devices.functions.typeset.press import sample, squeezed

UBL = sample("invoice")
CII = Path(__file__).with_name("cii.xml").read_text()
EN_16931 = "urn:cen.eu:en16931:2017"
EXTENDED = CII.replace(EN_16931, f"{EN_16931}#conformant#urn:factur-x.eu:1p0:extended")
XRECHNUNG = CII.replace(EN_16931, f"{EN_16931}#compliant#urn:xeinkauf.de:kosit:xrechnung_3.0")
WRONG_TOTAL = CII.replace(">1428<", ">1500<")

_XS = "{http://www.w3.org/2001/XMLSchema}"

# What docs/e-invoices.md lists as not printed, and the codes that the page shows as words or by its layout.
_NOT_PRINTED_AS_IS = re.compile(
    r"""(ContextParameter/ID|/CustomizationID|/ProfileID|/UBLVersionID|/SubjectCode|BinaryObject|Indicator
    |/ParentLineID|/LineStatusReasonCode|(Document|Means)/TypeCode|/(Invoice|CreditNote|Document|DueDate)TypeCode
    |/PaymentMeansCode|InvoicePeriod/DescriptionCode|/CategoryCode|TaxCategory/ID|Charge/(AllowanceCharge)?ReasonCode
    |PartyTaxScheme/TaxScheme/ID|Address/CountryID|Country/IdentificationCode)$|/Signature/""",
    re.VERBOSE,
)


def replaced(content, tag, new):
    """The invoice with `new` in place of its first element of that name."""
    changed, found = re.subn(rf"<{tag}>.*?</{tag}>", lambda _: new, content, count=1, flags=re.DOTALL)
    assert found
    return changed


def day(tag, value):
    return f'<{tag}><udt:DateTimeString format="102">{value}</udt:DateTimeString></{tag}>'


def with_terms(*terms):
    elements = (f"<SpecifiedTradePaymentTerms>{each}</SpecifiedTradePaymentTerms>" for each in terms)
    return replaced(EXTENDED, "SpecifiedTradePaymentTerms", "".join(elements))


def with_cii_lines(*lines):
    """Each line is its identifier, its parent's, its status and its amount."""
    elements = (
        f"""<IncludedSupplyChainTradeLineItem><AssociatedDocumentLineDocument><LineID>{identifier}</LineID>
        <ParentLineID>{parent}</ParentLineID><LineStatusReasonCode>{status}</LineStatusReasonCode>
        </AssociatedDocumentLineDocument><SpecifiedTradeProduct><Name>Item {identifier}</Name></SpecifiedTradeProduct>
        <SpecifiedLineTradeSettlement><SpecifiedTradeSettlementLineMonetarySummation>
        <LineTotalAmount>{amount}</LineTotalAmount></SpecifiedTradeSettlementLineMonetarySummation>
        </SpecifiedLineTradeSettlement></IncludedSupplyChainTradeLineItem>"""
        for identifier, parent, status, amount in lines
    )
    return replaced(EXTENDED, "IncludedSupplyChainTradeLineItem", "".join(elements))


def with_every_element(folder, root_name, depth):
    """An invoice with each element that the official schemas allow, down to `depth`, and a different value in each.

    An element that may repeat is there twice.
    """
    definitions = [each for file in official_file(folder).rglob("*.xsd") for each in etree.parse(file).getroot()]
    types = {each.get("name"): each for each in definitions if each.tag == f"{_XS}complexType"}
    type_names = {each.get("name"): each.get("type") for each in definitions if each.tag == f"{_XS}element"}
    numbers = count(1001)

    def build(path, type_name):
        element = etree.Element(path[-1])
        definition = types.get(type_name.rpartition(":")[2])
        inner = [] if definition is None or type_name.startswith(("udt", "qdt")) else definition.iter(f"{_XS}element")
        if not (inner := list(inner)):
            element.text = _some_value(path[-1], next(numbers))
        for each in inner if len(path) < depth else ():
            name = each.get("name") or each.get("ref").rpartition(":")[2]
            for _ in range(2 if each.get("maxOccurs") == "unbounded" else 1):
                if name not in path:
                    element.append(build((*path, name), each.get("type") or type_names[name]))
        return element

    return build((root_name,), type_names[root_name])


def _some_value(name, number):
    if name.endswith(("Date", "DateTime")):
        return (date(2020, 1, 1) + timedelta(number)).isoformat()
    if name.endswith("Indicator"):
        return "true"
    if name.endswith("BinaryObject"):
        return "YSxiCg=="
    if name.endswith(("Amount", "Quantity", "Percent", "Measure", "Rate", "Numeric")):
        return f"7{number}.25"
    return f"v{number}w"


def missing_values(source, printed):
    """The path and text of each value in the XML that the text of the pages lacks. They must be in English."""
    letters, missing = squeezed(printed), []
    numbers = {Decimal(each.replace(",", "")) for each in re.findall(r"\d(?:,?\d)*(?:\.\d+)?", printed)}
    for element in etree.fromstring(source, etree.XMLParser(remove_comments=True)).iter(etree.Element):
        path = "/".join(etree.QName(each).localname for each in (*reversed(list(element.iterancestors())), element))
        text = (element.text or "").strip()
        if text in ("", "VAT", "Project reference") or _NOT_PRINTED_AS_IS.search(path):
            continue
        if re.search("Date(Time)?(String)?$", path):
            when = date.fromisoformat(text[:10] if "-" in text[:5] else text[:8])
            found = squeezed(f"{when.day} {when:%b %Y}") in letters
        elif re.search("(Amount|Quantity|Percent|Measure|Rate|Numeric)$", path):
            goes_without_saying = Decimal(text) == (1 if re.search("Bas(e|is)Quantity$", path) else 0)
            found = goes_without_saying or abs(Decimal(text)) in numbers
        else:
            uncoded = re.sub(r"^#[A-Z]{3}#|#(?:SKONTO|VERZUG)#\S*", "", text, flags=re.MULTILINE)
            found = all(squeezed(line) in letters for line in uncoded.splitlines())
        if not found:
            missing.append((path, text))
    return missing
