import re

import pytest

from tests.devices.functions.typeset.invoices import CII, EXTENDED, UBL, day, replaced, with_cii_lines, with_terms
from tests.devices.functions.typeset.press import image, template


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
        "Einzelpreis je 100 Stk. · Farbe: Chamois Nachlass: Treue −34,56 10.000 Stk. 12,3456 / 100 19 % 1.200,00",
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
    assert "348.00 1.1 – Bottles [48.00] 2 Laid" in press.text(UBL.replace("</cac:InvoiceLine>", part, 1))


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


def test_the_logo_and_the_colour_are_used(press):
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


@pytest.mark.parametrize("code", [81, 83, 261, 262, 296, 308, 381, 396, 420, 458, 502, 503, 532])
def test_every_credit_note_code_is_a_credit(press, code):
    text = press.text(CII.replace(">380<", f">{code}<"), language="en")
    assert "Amount credited 1,028.00" in text
    assert re.search("credit note|reversal of credit", text, re.IGNORECASE)


@pytest.mark.parametrize(
    ("code", "title"), [(384, "Corrected invoice"), (386, "Prepayment invoice"), (999, "Document (type 999)")]
)
def test_the_title_names_the_type(press, code, title):
    text = press.text(CII.replace(">380<", f">{code}<"), language="en")
    assert f"{title} R-77" in text
    assert "Amount due" in text


def test_a_self_billed_invoice_goes_from_the_buyer_to_the_seller(press):
    text = press.text(CII.replace(">380<", ">389<"), language="en")
    assert text.startswith("Beispielarchiv Beispielarchiv · 1010 Wien · Austria Beispiel Papier GmbH")
    assert "Supplier VAT ID DE000000000" in text


NET = "<Description>Net</Description>" + day("DueDateDateTime", "20260401")
EARLY = "<Description>2% off until</Description>" + day("DueDateDateTime", "20260312")
PENALTY = """<ApplicableTradePaymentPenaltyTerms><BasisPeriodMeasure unitCode="DAY">60</BasisPeriodMeasure>
    <ActualPenaltyAmount>40</ActualPenaltyAmount></ApplicableTradePaymentPenaltyTerms>"""


@pytest.mark.parametrize(
    ("terms", "due"),
    [
        ((NET, EARLY), "1 Apr 2026"),
        ((EARLY, NET), "1 Apr 2026"),
        ((NET, day("DueDateDateTime", "20260501") + PENALTY), "1 Apr 2026"),
        ((EARLY, "<Description>30 days net</Description>"), None),
    ],
    ids=["net first", "discount first", "penalty", "only the discount has a date"],
)
def test_the_due_date_is_that_of_the_full_amount(press, terms, due):
    text = press.text(with_terms(*terms), language="en")
    assert re.findall(r"Due date (\d+ \w+ \d+)", text) == ([due] if due else [])
    assert ("2% off until 12 Mar 2026" in text) == (EARLY in terms)


def test_instalments_are_listed_in_place_of_one_due_date(press):
    first = day("DueDateDateTime", "20260401") + "<PartialPaymentAmount>500</PartialPaymentAmount>"
    second = day("DueDateDateTime", "20260501") + "<PartialPaymentAmount>528</PartialPaymentAmount>"
    text = press.text(with_terms(first, second), language="en")
    assert "Payable by 1 Apr 2026 · Amount 500.00 Payable by 1 May 2026 · Amount 528.00" in text
    assert "Due date" not in text


def test_discounts_and_penalties_are_sentences_in_all_three_notations(press):
    discount = f"""<ApplicableTradePaymentDiscountTerms>{day("BasisDateTime", "20260305")}
        <BasisPeriodMeasure unitCode="DAY">10</BasisPeriodMeasure><BasisAmount>1000</BasisAmount>
        <CalculationPercent>2</CalculationPercent><ActualDiscountAmount>20</ActualDiscountAmount>
        </ApplicableTradePaymentDiscountTerms>"""
    coded = (
        "<Description>#SKONTO#TAGE=7#PROZENT=3.00#BASISBETRAG=900.00#\n#VERZUG#TAGE=30#PROZENT=1.50#\n</Description>"
    )
    text = press.text(with_terms(PENALTY + discount, coded), language="en")
    assert "2% discount on 1,000.00 (20.00) if paid within 10 days (counted from 5 Mar 2026)." in text
    assert "40.00 interest after 60 days." in text
    assert "3% discount on 900.00 if paid within 7 days. 1.5% interest after 30 days." in text
    in_ubl = """<cac:PaymentTerms><cbc:SettlementDiscountPercent>2</cbc:SettlementDiscountPercent>
        <cac:SettlementPeriod><cbc:EndDate>2026-03-12</cbc:EndDate></cac:SettlementPeriod></cac:PaymentTerms>"""
    assert "2% discount if paid by 12 Mar 2026." in press.text(replaced(UBL, "cac:PaymentTerms", in_ubl))


def with_price_adjustments(*adjustments):
    elements = "".join(
        f"""<AppliedTradeAllowanceCharge><ChargeIndicator><udt:Indicator>{charge}</udt:Indicator></ChargeIndicator>
        <ActualAmount>{amount}</ActualAmount></AppliedTradeAllowanceCharge>"""
        for charge, amount in adjustments
    )
    gross = f"<GrossPriceProductTradePrice><ChargeAmount>13</ChargeAmount>{elements}</GrossPriceProductTradePrice>"
    return CII.replace("<NetPriceProduct", gross + "<NetPriceProduct")


def test_every_discount_and_surcharge_on_a_price_is_printed(press):
    text = press.text(with_price_adjustments(("false", "0.03"), ("false", "0.02"), ("true", "0.5")), language="en")
    assert "Price discount −0.03 Price discount −0.02 Price surcharge 0.50" in text


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            [("a", "G", "DETAIL", 200), ("G", "", "GROUP", 1200), ("b", "G", "DETAIL", 1000)],
            "G Item G 1,200.00 a – Item a [200.00] b – Item b [1,000.00]",
        ),
        (
            [("G", "", "GROUP", ""), ("a", "G", "DETAIL", 1200), ("i", "a", "INFORMATION", 7)],
            "G Item G a – Item a 1,200.00 i – – Item i [7.00]",
        ),
        (
            [("a", "", "DETAIL", 200), ("b", "a", "DETAIL", 1000), ("S", "", "GROUP", 1200)],
            "a Item a 200.00 b – Item b 1,000.00 S Item S [1,200.00]",
        ),
        (
            [("a", "b", "DETAIL", 200), ("b", "a", "DETAIL", 900), ("c", "x", "DETAIL", 100)],
            "a Item a Part of line b 200.00 b Item b Part of line a 900.00 c Item c Part of line x 100.00",
        ),
    ],
    ids=["group after its part", "group without a sum", "parts that count", "cycle and missing parent"],
)
def test_sub_lines_are_under_their_parent_and_count_once(press, lines, expected):
    assert expected in press.text(with_cii_lines(*lines), language="en")


def test_the_sum_of_the_allowances_follows_them_and_is_no_amount_of_its_own(press):
    adjustments = "".join(
        f"""<SpecifiedTradeAllowanceCharge><ChargeIndicator><udt:Indicator>{is_charge}</udt:Indicator></ChargeIndicator>
        <ActualAmount>{amount}</ActualAmount></SpecifiedTradeAllowanceCharge>"""
        for is_charge, amount in (("false", 1), ("true", 3), ("false", 2))
    )
    content = CII.replace("<SpecifiedTradePaymentTerms>", f"{adjustments}<SpecifiedTradePaymentTerms>")
    content = content.replace("<TaxBasisT", "<AllowanceTotalAmount>3</AllowanceTotalAmount><TaxBasisT")
    assert "Allowance −1.00 Allowance −2.00 Total allowances: −3.00 Charge 3.00" in press.text(content, language="en")


def test_advance_payments_are_listed_below_the_amount_paid(press):
    advance = "<SpecifiedAdvancePayment><PaidAmount>400</PaidAmount></SpecifiedAdvancePayment>"
    text = press.text(EXTENDED.replace("Summation>\n    </App", f"Summation>{advance}</App"), language="en")
    assert "Already paid −400.00 Advance payment: 400.00 Amount due" in text and "Further details" not in text


def test_an_invoice_that_says_nothing_of_payment_has_no_heading_for_it(press):
    content = replaced(with_terms(), "SpecifiedTradeSettlementPaymentMeans", "")
    assert "Payment" not in press.text(content, language="en")


def test_no_page_has_a_table_head_without_rows(press):
    for count in range(8, 15):  # At some of these lengths, only the totals are on the second page.
        for page in press.open(press.one(with_lines(count))):
            assert ("Unit price" in page.get_text()) == bool(re.search("pcs|packs|Bookbinding", page.get_text()))


def test_the_figures_of_a_line_that_fills_pages_stand_beside_its_name(press):
    first_page = press.open(press.one(UBL.replace("Twelve volumes", "many words " * 2000)))[0].get_text()
    assert "Bookbinding" in first_page
    assert "1,122.00" in first_page


@pytest.mark.parametrize(
    ("before", "tag"),
    [("GmbH</Name>", "Description"), ("papier</Name>", "Description"), ("1200</BasisAmount>", "ExemptionReason")],
    ids=["footer", "line", "totals"],
)
def test_a_short_text_of_very_many_lines_is_printed_whole_and_once(press, before, tag):
    column = "".join(f"N{number};\n" for number in range(120))
    text = press.text(CII.replace(before, f"{before}<{tag}>{column}</{tag}>"))
    assert re.findall(r"N(\d+);", text) == [str(number) for number in range(120)]


def test_french_is_chosen_by_the_parameter_or_by_the_buyer(press):
    for text in (press.text(CII, language="fr"), press.text(CII.replace(">AT<", ">FR<"))):
        assert "Facture R-77" in text
        assert "02/03/2026" in text
        assert "Net à payer 1 028,00 EUR" in text


@pytest.mark.parametrize("language", ["it", "xx"])
def test_a_language_that_the_template_does_not_support_is_refused(press, language):
    failure = press.failure(UBL, language=language)
    assert (failure.code, failure.remedy) == ("bad-parameter", "Use one of its languages: en, de, fr.")


def test_a_template_that_knows_only_the_summaries_gets_them_right(press):
    source = """#params.language; #data.due; #data.terms;
        #data.discounts.map(it => it.percent + it.days + it.base).join(); #data.lines.first().price-discount"""
    own = {"invoice": template(source, '[[accepts]]\nroot = "CrossIndustryInvoice"\nreader = "invoice"')}
    terms = re.search(
        "<SpecifiedTradePaymentTerms>.*</SpecifiedTradePaymentTerms>",
        with_terms(NET, EARLY, "<Description>#SKONTO#TAGE=7#PROZENT=3.00#</Description>"),
    )[0]
    content = with_price_adjustments(("false", "0.03"), ("false", "0.02")).replace(">AT<", ">FR<")
    text = press.text(replaced(content, "SpecifiedTradePaymentTerms", terms), templates=own)
    assert text == "en 1 Apr 2026 Net 1 Apr 2026 2% off until 12 Mar 2026 37 0.03 0.02"
