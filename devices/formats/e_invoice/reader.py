"""Reads UBL and CII invoices and credit notes into one structure, with numbers and dates in the page's language.

`collector` collects the values that `terms` names, and `other_values` all the rest. `parties`, `lines` and `payment`
then normalize what the two syntaxes express in different ways.
"""

import re

from ....model.xml import Element
from ..xml_elements import local_name
from .collector import collect_values
from .lines import arrange_lines
from .parties import normalize_parties
from .payment import normalize_payment_terms
from .syntax import syntax_of
from .values import Group, ValueFormatter

_LANGUAGE_BY_COUNTRY = {"DE": "de", "AT": "de", "CH": "de", "LI": "de", "FR": "fr", "MC": "fr"}
# Each pair has the path in UBL and the path in CII.
_BUYER_COUNTRY = ("{*}AccountingCustomerParty//{*}IdentificationCode", "*/*/{*}BuyerTradeParty//{*}CountryID")
_CURRENCY = ("{*}DocumentCurrencyCode", "*/*/{*}InvoiceCurrencyCode")
# These are document types of UNTDID 1001 that EN 16931 allows.
_CREDIT_NOTES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"}
_SELF_BILLED = {"261", "389", "471", "473", "500", "501", "502", "527"}
_REFERENCES = {"50": "tender", "130": "object"}
"""The terms that an invoice writes as additional documents, by their type code."""
_SUBJECT_CODE = re.compile(r"^#[A-Z]{3}#", re.MULTILINE)


def buyer_language(root: Element) -> str:
    return _LANGUAGE_BY_COUNTRY.get(_find_text(root, *_BUYER_COUNTRY).upper(), "en")


def read_invoice(root: Element, language: str, *, strict: bool) -> Group:
    """If `strict`, a missing term or a malformed value is refused. Otherwise such a value is kept as it was typed."""
    formatter = ValueFormatter(language, _find_text(root, *_CURRENCY))
    invoice = collect_values(root, formatter, strict=strict)
    _normalize_type(invoice, is_credit_note=local_name(root) == "CreditNote")
    normalize_payment_terms(invoice, formatter)
    _unify_syntaxes(invoice)
    normalize_parties(invoice, language)
    _normalize_amounts(invoice)
    return invoice


def _find_text(root: Element, ubl_path: str, cii_path: str) -> str:
    return root.findtext(ubl_path if syntax_of(root) == "ubl" else cii_path, "").strip()


def _normalize_type(invoice: Group, is_credit_note: bool) -> None:
    code = invoice.setdefault("type", "381" if is_credit_note else "380")
    invoice["credit"] = is_credit_note or code in _CREDIT_NOTES
    invoice["self-billed"] = code in _SELF_BILLED
    invoice.setdefault("number", "")


def _unify_syntaxes(invoice: Group) -> None:
    """Moves to the top level the values that only one syntax has there. One that differs from the top's stays."""
    for groups, names in (
        ("payments", ("due", "remittance", "mandate")),
        ("payment-terms", ("mandate",)),
        ("taxes", ("tax-date", "tax-date-code")),
        ("ship-to", ("delivered",)),
    ):
        for group in invoice.get(groups, ()):
            for name in names:
                if name in group and invoice.setdefault(name, group[name]) == group[name]:
                    del group[name]
    enclosures: list[Group] = []
    for enclosure in invoice.get("enclosures", ()):
        name = _REFERENCES.get(enclosure.get("code", ""))
        if name and name not in invoice and enclosure.keys() == {"id", "code"}:
            invoice[name] = enclosure["id"]
        else:
            enclosures.append(enclosure)
    invoice["enclosures"] = enclosures
    invoice.setdefault("adjustments", []).extend(each | {"charge": True} for each in invoice.pop("freight", ()))
    invoice["notes"] = _SUBJECT_CODE.sub("", invoice.pop("note", ""))


def _normalize_amounts(invoice: Group) -> None:
    # The VAT category is printed only where the rate does not imply it.
    categories = {tax.get("category", "") for tax in invoice.get("taxes", ())}
    implied = {"S", *categories} if len(categories) == 1 else {"S"}
    if "lines" in invoice:
        invoice["lines"] = arrange_lines(invoice["lines"], implied)
    for adjustment in invoice["adjustments"]:
        if adjustment.get("category") in implied:
            del adjustment["category"]
    if "payable" not in invoice:
        invoice["payable"] = "" if invoice.keys() & {"prepaid", "rounding"} else invoice.get("gross", "")
