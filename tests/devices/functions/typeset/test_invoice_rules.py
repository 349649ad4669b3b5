"""A PDF is labelled Factur-X only if the XML in it passes the official rules of its profile."""

import re

import pytest
from lxml import etree

from tests.devices.functions.typeset.invoices import (
    CII,
    EN_16931,
    EXTENDED,
    UBL,
    WRONG_TOTAL,
    XRECHNUNG,
    with_cii_lines,
)
from tests.devices.functions.typeset.press import template


def label(pdf):
    return re.findall("<fx:ConformanceLevel>(.+?)<", pdf.get_xml_metadata())


@pytest.mark.parametrize(("content", "level"), [(CII, "EN 16931"), (EXTENDED, "EXTENDED")], ids=["en", "extended"])
def test_a_valid_invoice_is_labelled_with_its_profile(press, content, level):
    result = press.one(content, format="pdfa-3b")
    assert (label(press.open(result)), result.findings) == ([level], ())


@pytest.mark.parametrize("guideline", ["urn:factur-x.eu:1p0:minimum", "urn:factur-x.eu:1p0:basicwl", "basic", "ours"])
def test_an_invoice_must_pass_the_profile_that_it_names(press, guideline):
    assert press.failure(CII.replace(EN_16931, guideline), format="pdfa-3b").code == "invalid-invoice"


def test_the_failure_names_the_schema_and_the_business_rules(press):
    failure = press.failure(WRONG_TOTAL.replace("<TypeCode>380", "<Bogus/><TypeCode>380"), format="pdfa-3b")
    assert failure.code == "invalid-invoice"
    assert (
        "XML schema (line 9, <Bogus>): <Bogus> is not allowed here; the schema expects <TypeCode>." in failure.message
    )
    assert re.findall(r"BR-CO-\d+", failure.message) == ["BR-CO-15", "BR-CO-16"]
    assert not re.search(r"urn:|\{|site-packages", failure.message)


def test_a_value_that_stops_the_schematron_is_a_failure_of_the_input(press):
    twice = CII.replace("<DuePayableAmount>", "<DuePayableAmount>1</DuePayableAmount><DuePayableAmount>")
    assert press.failure(twice, format="pdfa-3b").code == "invalid-invoice"


@pytest.mark.parametrize(("amount", "is_named"), [(1200, False), (1100, True)])
def test_the_rule_for_the_sum_of_a_group_still_decides_when_it_is_run_once(press, amount, is_named):
    content = with_cii_lines(("G", "", "GROUP", amount), ("a", "G", "DETAIL", 1200))  # Too bare to be valid.
    assert ("BR-FXEXT-08" in press.failure(content, format="pdfa-3b").message) == is_named


def test_an_invoice_whose_xml_is_not_embedded_is_not_checked(press):
    assert press.one(WRONG_TOTAL).findings == ()


def test_ubl_must_pass_en_16931_if_it_claims_to(press):
    assert label(press.open(press.one(UBL, format="pdfa-3b"))) == []
    wrong = UBL.replace("2358.69", "1.00")
    assert "BR-CO-15" in press.failure(wrong, format="pdfa-3b").message
    assert press.one(wrong.replace(EN_16931, "ours"), format="pdfa-3b").findings == ()


def test_the_extension_of_xrechnung_sets_only_a_few_rules_aside(press):
    extension = XRECHNUNG.replace("_3.0", "_3.0#conformant#urn:xeinkauf.de:kosit:extension:xrechnung_3.0")
    message = press.failure(extension.replace(">1428<", ">1500<", 1), format="pdfa-3b").message
    assert re.findall(r"BR-CO-\d+", message) == ["BR-CO-15"]


def test_an_xrechnung_must_use_the_code_lists_of_en_16931(press):
    assert "<CountryID>" in press.failure(XRECHNUNG.replace("CountryID>DE", "CountryID>QQ"), format="pdfa-3b").message


def test_an_xrechnung_is_attached_without_a_label_and_must_pass_en_16931(press):
    result = press.one(XRECHNUNG, format="pdfa-3b")
    assert press.open(result).embfile_get("xrechnung.xml") == XRECHNUNG.encode()
    assert (label(press.open(result)), [finding.code for finding in result.findings]) == ([], ["not-factur-x"])
    assert "BR-CO-15" in press.failure(XRECHNUNG.replace(">1428<", ">1500<"), format="pdfa-3b").message


def test_what_a_templates_xslt_makes_is_checked_and_embedded(press):
    invoice = CII.partition("?>")[2].replace(">1428<", '><xsl:value-of select="@gross"/><')
    xslt = f"""<xsl:stylesheet xmlns:xsl="http://www.w3.org/1999/XSL/Transform" version="1.0">
        <xsl:template match="/bill">{invoice}</xsl:template></xsl:stylesheet>"""
    manifest = '[[accepts]]\nroot = "bill"\nxslt = "cii.xsl"\nreader = "invoice"'
    options = {"templates": {"bill": template("#data.gross", manifest, {"cii.xsl": xslt})}, "format": "pdfa-3b"}
    embedded = etree.fromstring(press.open(press.one('<bill gross="1428"/>', **options)).embfile_get("factur-x.xml"))
    assert embedded.findtext(".//{*}GrandTotalAmount") == "1428"
    assert "BR-CO-15" in press.failure('<bill gross="1500"/>', **options).message


@pytest.mark.parametrize("content", ["\n" + CII, CII.replace("ü", "&uuml;")], ids=["blank line", "named character"])
def test_xml_that_a_strict_parser_refuses_is_embedded_well_formed(press, content):
    embedded = press.open(press.one(content, format="pdfa-3b")).embfile_get("factur-x.xml")
    assert etree.fromstring(embedded).findtext(".//{*}SpecifiedTradeProduct/{*}Name") == "Büttenpapier"


def test_an_invoice_cannot_make_a_validator_read_a_file(press, tmp_path):
    (file := tmp_path / "broken").write_text("<!ENTITY secret")  # A parser that read it would fail.
    hint = f'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="urn:other {file.as_uri()}"'
    start = f'<!DOCTYPE a SYSTEM "{file.as_uri()}"><rsm:CrossIndustryInvoice {hint}'
    pdf = press.open(press.one(CII.replace("<rsm:CrossIndustryInvoice", start), format="pdfa-3b"))
    assert label(pdf) == ["EN 16931"]
    assert b"DOCTYPE" not in pdf.embfile_get("factur-x.xml")


XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:n" elementFormDefault="qualified">
    <element name="note"><complexType><sequence><element name="n" type="int"/><element name="size" minOccurs="0">
    <simpleType><restriction base="string"><enumeration value="S"/></restriction></simpleType></element></sequence>
    <attribute name="day" type="date" use="required"/></complexType></element></schema>"""


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ('day="2026-01-01"><n>x</n>', "<n> is 'x', which is not a whole number."),
        ('day="today"><n>1</n>', "the attribute 'day' of <note> is 'today', which is not a date such as 2026-03-31."),
        ("><n>1</n>", "<note> needs the attribute 'day'."),
        ('day="2026-01-01">', "<note> is incomplete; the schema expects <n>."),
        ('day="2026-01-01"><n>1</n><size>XL</size>', "<size> is 'XL', which is not among the allowed values."),
    ],
)
def test_a_schema_is_explained_in_plain_words(press, inside, expected):
    own = {"mine": template("", '[[accepts]]\nroot = "note"\nxsd = "a.xsd"', {"a.xsd": XSD})}
    assert press.failure(f'<note xmlns="urn:n" {inside}</note>', templates=own).message.endswith(expected)
