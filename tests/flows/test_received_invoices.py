"""An e-invoice that arrives at `convert` becomes a readable invoice with its original attached."""

import base64

import pymupdf
import pytest

from tests.devices.functions.typeset.invoices import CII, UBL, WRONG_TOTAL, XRECHNUNG
from tests.samples.files import mail, pdf, zip_of
from tests.verapdf import needs_verapdf, violations

SHEET = pdf("Time sheet for March")
WITH_SHEET = CII.replace('text/csv" filename="stunden.csv', 'application/pdf" filename="sheet.pdf').replace(
    "YSxiCg==", base64.b64encode(SHEET).decode()
)


class Result:
    def __init__(self, cluster, name, content, **params):
        job = cluster.run("convert", (name, content.encode() if isinstance(content, str) else content), **params)
        [file] = job["files"]
        self.content = cluster.download(file)
        opened = pymupdf.open(stream=self.content)
        self.text = " ".join("".join(page.get_text() for page in opened).split())
        self.attached = [opened.embfile_get(number) for number in range(opened.embfile_count())]
        self.is_labelled = "ConformanceLevel" in opened.get_xml_metadata()
        self.findings = {finding["code"]: finding["message"] for finding in job["findings"]}


def test_an_invoice_is_recognised_alone_in_an_envelope_and_in_an_archive(cluster):
    envelope = f'<StandardBusinessDocument xmlns="urn:e"><Header/>{UBL.partition("?>")[2]}</StandardBusinessDocument>'
    for name, content, original in [
        ("invoice.xml", UBL, UBL),
        ("peppol", envelope, envelope),
        ("invoices.zip", zip_of({"a.xml": UBL.encode(), "b.txt": b"Note"}), UBL),
    ]:
        result = Result(cluster, name, content)
        assert "Amount due 2,358.69 EUR" in result.text
        assert (result.attached, result.findings) == ([original.encode()], {})


@needs_verapdf
def test_an_invoice_in_a_mail_becomes_valid_pdfa_3b(cluster, tmp_path):
    message = mail(attachments=[("rechnung.xml", XRECHNUNG.encode())]).as_bytes()
    result = Result(cluster, "mail.eml", message, format="pdfa-3b")
    assert "Zahlbetrag 1.028,00 EUR" in result.text
    assert "CrossIndustryInvoice" not in result.text
    assert XRECHNUNG.encode() in result.attached
    assert (result.is_labelled, result.findings) == (False, {})
    (tmp_path / "mail.pdf").write_bytes(result.content)
    assert violations([tmp_path / "mail.pdf"], "3b") == {}


@pytest.mark.parametrize("embedded", ["convert", "keep"])
def test_an_enclosure_is_attached_and_by_default_gets_pages(cluster, embedded):
    result = Result(cluster, "invoice.xml", WITH_SHEET, embedded=embedded)
    assert sorted(result.attached) == sorted([WITH_SHEET.encode(), SHEET])
    assert ("Time sheet for March" in result.text) == (embedded == "convert")


def test_pdfa_2b_drops_the_xml_with_a_finding_but_never_an_enclosure_without_pages(cluster):
    for content in (UBL, WITH_SHEET):
        result = Result(cluster, "invoice.xml", content, format="pdfa-2b")
        assert (result.attached, list(result.findings)) == ([], ["attachments-removed"])
    assert cluster.post("convert", ("a.xml", WITH_SHEET.encode()), format="pdfa-2b", embedded="keep").status_code == 422


@pytest.mark.parametrize(
    ("content", "shown", "rule"),
    [
        (WRONG_TOTAL, "Bruttobetrag 1.500,00", "BR-CO-15"),
        (UBL.replace("<cbc:ID>2026-0417</cbc:ID>", ""), "Amount due 2,358.69", "BR-02"),
        (UBL.replace(">1122.00<", ">1.122,00<"), "21% 1.122,00", "'1.122,00', which is not"),
    ],
    ids=["wrong total", "no number", "malformed amount"],
)
def test_an_invalid_invoice_is_readable_and_has_a_finding(cluster, content, shown, rule):
    result = Result(cluster, "invoice.xml", content, format="pdfa-3b")
    assert shown in result.text
    assert rule in result.findings["invalid-invoice"]
    assert content.encode() in result.attached
    assert not result.is_labelled


def test_an_invoice_that_was_saved_in_a_code_page_is_readable_on_the_paper_asked_for(cluster):
    result = Result(cluster, "invoice.xml", CII.encode("cp1252"), encoding="cp1252", paper="letter")
    assert "1 Büttenpapier" in result.text
    assert pymupdf.open(stream=result.content)[0].rect.width == 612


def test_an_invoice_that_is_cut_short_is_printed_as_xml(cluster):
    result = Result(cluster, "invoice.xml", CII[:900])
    assert "<ID>R-77</ID>" in result.text
    assert (result.attached, list(result.findings)) == ([CII[:900].encode()], ["invoice-as-source"])


def test_other_xml_is_still_printed_as_text(cluster):
    result = Result(cluster, "invoice.xml", '<Invoice xmlns="urn:ours"><Total>5</Total></Invoice>')
    assert ("<Total>5</Total>" in result.text, result.attached) == (True, [])


def test_an_enclosure_with_the_name_of_the_invoice_replaces_nothing(cluster):
    result = Result(cluster, "invoice.xml", CII.replace("stunden.csv", "invoice.xml"), embedded="keep")
    pdf = pymupdf.open(stream=result.content)
    assert sorted(pdf.embfile_names()) == ["invoice (2).xml", "invoice.xml"]
    assert pdf.embfile_get("invoice (2).xml") == b"a,b\n"
