import re
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import etree

from tests.devices.functions.typeset.press import image, sample, squeezed
from tests.workbench import CORPUS, needs_corpus

UBL = sample("invoice")
CII = Path(__file__).with_name("cii.xml").read_text()


def with_lines(count):
    line = re.search(r"<cac:InvoiceLine>.*?</cac:InvoiceLine>", UBL, re.DOTALL)[0]
    return UBL.replace(line, "".join(line.replace("blue-black", f"batch {number};") for number in range(count)))


def test_ubl_shows_lines_allowances_taxes_notes_and_payment(press):
    text = press.text(UBL)
    for expected in (
        "Invoice 2026-0417",
        "3 Bookbinding Twelve volumes of minutes in half linen 16.5 h 68.00 21% 1,122.00",
        "Allowance: Framework contract, VAT 21% −92.64",
        "VAT 9% on 210.00 18.90",
        "Amount due 2,358.69 EUR",
        "Thank you for your order.",
        "NL02 TEST 0123 4567 89",
    ):
        assert expected in text


def test_cii_is_german_for_a_german_speaking_buyer(press):
    text = press.text(CII)
    for expected in (
        "Rechnung R-77",
        "02.03.2026",
        "1010 Wien Österreich",
        "Erster Hinweis Zweiter Hinweis",
        "Einzelpreis je 100 Stk. · Farbe: Chamois Nachlass: Treue −34,56 10.000 Stk. 12,3456 19 % 1.200,00",
        "Bruttobetrag 1.428,00 Bereits gezahlt −400,00 Zahlbetrag 1.028,00 EUR",
        "2 % Skonto bei Zahlung innerhalb von 7 Tagen.",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("content", "language", "expected"), [(CII, "eng", "1,028.00"), (UBL, "de-AT", "2.358,69")], ids=["cii", "ubl"]
)
def test_the_language_parameter_overrules_the_buyer(press, content, language, expected):
    assert expected in press.text(content, language=language)


def test_parts_of_a_line_are_numbered_under_it(press):
    part = """<cac:SubInvoiceLine><cbc:LineExtensionAmount>48</cbc:LineExtensionAmount>
        <cac:Item><cbc:Description>Bottles</cbc:Description></cac:Item></cac:SubInvoiceLine></cac:InvoiceLine>"""
    assert "348.00 1.1 – Bottles (48.00) 2 Laid" in press.text(UBL.replace("</cac:InvoiceLine>", part, 1))


def test_a_table_that_begins_on_a_later_page_has_one_head(press):
    assert press.text(UBL.replace("Thank you", "Terms and conditions. " * 250)).count("Unit price") == 1


def test_a_credit_note_says_so(press):
    note = re.sub(r"\bInvoice(?=[ >-]|Line)", "CreditNote", UBL).replace("InvoicedQuantity", "CreditedQuantity")
    text = press.text(re.sub(r"<cbc:InvoiceTypeCode>.*", "", note))
    assert "Credit note 2026-0417" in text
    assert "24 pcs" in text
    assert "Amount credited" in text


@pytest.mark.parametrize("format", ["pdf", "pdfua-1"])
def test_a_long_table_repeats_its_head_and_loses_no_line(press, format):
    pages = [page.get_text() for page in press.open(press.one(with_lines(90), format=format))]
    assert re.findall(r"batch (\d+);", "".join(pages)) == [str(number) for number in range(90)]
    for number, page in enumerate(pages, 1):
        assert ("Unit price" in page) == ("21%\n" in page and ("pcs" in page or "packs" in page))
        assert f"Page {number} of {len(pages)}" in page


def test_long_texts_stay_on_their_pages_and_in_their_columns(press):
    content = UBL.replace("Bookbinding", "W" * 90).replace("Twelve volumes", "many words " * 2000 + "the end")
    pdf = press.open(press.one(content))
    assert "the end" in " ".join("".join(page.get_text() for page in pdf).split())
    [quantity] = pdf[0].search_for("Quantity")
    assert max(word[2] for page in pdf for word in page.get_text("words") if "WW" in word[4]) < quantity.x0


def test_logo_and_colour(press):
    page = press.open(press.one(UBL, assets={"img/mark.png": image()}, logo="mark.png", color="#aa0000"))[0]
    spans = [
        span for block in page.get_text("dict")["blocks"] for line in block.get("lines", ()) for span in line["spans"]
    ]
    assert next(span["color"] for span in spans if span["text"] == "Invoice 2026-0417") == 0xAA0000
    assert len(page.get_images()) == 1
    assert press.failure(UBL, logo="mark.png").code == "missing-asset"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (">1122.00<", ">1.122,00<", "/Invoice/cac:InvoiceLine[3]/cbc:LineExtensionAmount: '1.122,00' is not a number"),
        (">2026-03-02<", ">03/02/2026<", "line 7, /Invoice/cbc:IssueDate: '03/02/2026' is not a date"),
        ("<cbc:ID>2026-0417</cbc:ID>", "", "/Invoice: the number (ID) is missing"),
    ],
)
def test_content_that_does_not_fit_is_refused_with_line_and_xpath(press, old, new, expected):
    assert expected in press.failure(UBL.replace(old, new)).message


def test_enclosures_are_attached_and_pdfa_3b_embeds_the_source(press):
    assert press.open(press.one(CII)).embfile_get("stunden.csv") == b"a,b\n"
    assert [finding.code for finding in press.one(CII, format="pdfa-2b").findings] == ["attachment-left-out"]
    pdf = press.open(press.one(CII, format="pdfa-3b"))
    assert pdf.embfile_get("factur-x.xml") == CII.encode()
    assert "ConformanceLevel>EN 16931<" in pdf.get_xml_metadata()


@needs_corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("content/*INVOICE*")), ids=lambda path: path.name)
def test_real_invoices_keep_every_amount_name_and_note(press, path):
    text = squeezed(press.text(path.read_bytes()))
    for element in etree.parse(path).iter(etree.Element):
        name, value = etree.QName(element).localname, (element.text or "").strip()
        if name.endswith("Amount"):
            assert squeezed(f"{Decimal(value):.2f}") in text
        elif name in ("Name", "Note", "Content", "Description", "RegistrationName") and value != "Project reference":
            assert squeezed(re.sub(r"^#\w+#", "", value)) in text
