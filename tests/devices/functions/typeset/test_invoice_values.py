"""No value of an invoice's XML is missing from its pages, whether or not the reader has a term for it."""

import pikepdf
import pytest
import yaml
from lxml import etree

from oakgall.devices.formats.e_invoice import rules
from oakgall.devices.formats.templates import SHIPPED
from tests.devices.functions.typeset.invoices import CII, UBL, missing_values, with_every_element
from tests.workbench import CORPUS, needs_corpus

NAMESPACES = {
    "CrossIndustryInvoice": "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100",
    "CrossIndustryDocument": "urn:ferd:CrossIndustryDocument:invoice:1p0",
    "Invoice": "urn:oasis:names:specification:ubl:schema:xsd:Invoice-2",
    "CreditNote": "urn:oasis:names:specification:ubl:schema:xsd:CreditNote-2",
}


@pytest.mark.parametrize(
    ("folder", "root_name", "depth"),
    [
        ("facturx-extended", "CrossIndustryInvoice", 9),
        ("zugferd", "CrossIndustryDocument", 9),
        ("ubl-2.1", "Invoice", 5),
        ("ubl-2.1", "CreditNote", 4),
    ],
)
def test_every_element_of_the_official_schema_is_printed(press, folder, root_name, depth):
    root = with_every_element(folder, root_name, depth)
    root.tag = f"{{{NAMESPACES[root_name]}}}{root_name}"
    source = etree.tostring(root)
    assert len(root.xpath("//*[text()]")) > 400
    assert missing_values(source, press.text(source, language="en")) == []


def test_the_comparison_notices_a_missing_value(press):
    text = press.text(CII, language="en").replace("Chamois", "").replace("34.56", "")
    assert [value for _, value in missing_values(CII.encode(), text)] == ["Chamois", "34.56"]


def test_an_unknown_element_is_printed_where_it_belongs(press):
    on_line = (
        '<DepositAmount>1234.5</DepositAmount><BatchID>L7</BatchID><PackageQuantity unitCode="XCT">4</PackageQuantity>'
    )
    content = CII.replace("</SpecifiedTradeProduct>", on_line + "</SpecifiedTradeProduct>")
    on_top = "<HarbourCall><ArrivalDate>2026-02-27</ArrivalDate><Quay>9</Quay></HarbourCall>"
    text = press.text(content.replace("</rsm:ExchangedDocument>", on_top + "</rsm:ExchangedDocument>"))
    assert "Deposit amount: 1.234,50 · Charge: L7 · Packstücke: 4 Kartons Nachlass" in text
    assert "Weitere Angaben Harbour call: Arrival date 27.02.2026, Quay 9" in text


def test_a_second_value_for_a_term_does_not_replace_the_first(press):
    text = press.text(UBL.replace("<cbc:IssueDate>", "<cbc:IssueDate>2026-01-05</cbc:IssueDate><cbc:IssueDate>", 1))
    assert "Date 5 Jan 2026" in text
    assert "2 Mar 2026" in text


def test_an_amount_in_another_currency_says_so(press):
    assert "68.00 USD" in press.text(UBL.replace('"EUR">68', '"USD">68'))


def test_a_file_on_a_line_is_attached(press):
    file = """<AdditionalReferencedDocument><IssuerAssignedID>D1</IssuerAssignedID>
        <AttachmentBinaryObject mimeCode="text/csv" filename="line.csv">YyxkCg==</AttachmentBinaryObject>
        </AdditionalReferencedDocument><NetPriceProduct"""
    result = press.one(CII.replace("<NetPriceProduct", file), language="en")
    assert press.open(result).embfile_get("line.csv") == b"c,d\n"
    assert "Document: D1, file line.csv" in press.words(result)


def test_every_document_type_of_the_standard_has_a_title_in_each_language():
    words = yaml.safe_load((SHIPPED / "invoice" / "words.yaml").read_text())
    lists = etree.parse(rules.official_file("facturx-extended/*codedb.xml"))
    assert set(lists.xpath("//cl[enumeration/@value='396']/enumeration/@value")) <= set(words["types"])
    assert {len(entry) for section in words.values() for entry in section.values()} == {3}


def invoices_of_the_corpus():
    yield from ((path.name, path.read_bytes()) for path in CORPUS.glob("content/*INVOICE*"))
    for path in CORPUS.glob("invoices/*.pdf"):
        with pikepdf.open(path) as pdf:
            files = (each.get_file().read_bytes() for each in pdf.attachments.values())
            yield from ((path.name, content) for content in files if b"CrossIndustry" in content)


@needs_corpus
def test_real_invoices_lose_no_value(press):
    missing = {name: missing_values(xml, press.text(xml, language="en")) for name, xml in invoices_of_the_corpus()}
    assert len(missing) > 12
    assert missing == {name: [] for name in missing}
