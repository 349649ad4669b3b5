"""UBL and CII invoices and credit notes as one structure, with their numbers and dates written for the reader.

`gather` collects the values that `terms` names. `parties`, `lines` and `payment` then settle what the two syntaxes
say in different ways, and `files` decides what the PDF embeds.
"""

import re

from ......model.xml import Element
from .....formats.e_invoice import lines
from .....formats.e_invoice.collector import gather
from .....formats.e_invoice.parties import settle_parties
from .....formats.e_invoice.payment import settle_terms
from .....formats.e_invoice.syntax import syntax_of
from .....formats.e_invoice.values import Group, Values
from .....formats.xml_elements import local
from .. import ReaderContext
from . import files

_LANGUAGES = {"DE": "de", "AT": "de", "CH": "de", "LI": "de", "FR": "fr", "MC": "fr"}
"""By the buyer's country."""
_BUYER_COUNTRY = ("{*}AccountingCustomerParty//{*}IdentificationCode", "*/*/{*}BuyerTradeParty//{*}CountryID")
_CURRENCY = ("{*}DocumentCurrencyCode", "*/*/{*}InvoiceCurrencyCode")
# The document types of UNTDID 1001 that EN 16931 allows.
_CREDIT_NOTES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"}
_SELF_BILLED = {"261", "389", "471", "473", "500", "501", "502", "527"}
_REFERENCES = {"50": "tender", "130": "object"}
"""Terms that are written as additional documents, by their type code."""
_SUBJECT_CODE = re.compile(r"^#[A-Z]{3}#", re.MULTILINE)


def read(root: Element, reading: ReaderContext) -> Group:
    syntax = syntax_of(root)
    is_cii = syntax != "ubl"
    preferred = _LANGUAGES.get(root.findtext(_BUYER_COUNTRY[is_cii], "").strip().upper(), "en")
    reading.language = preferred if preferred in (reading.languages or ("de",)) else "en"
    language = reading.locale[0]
    values = Values(language, root.findtext(_CURRENCY[is_cii], "").strip())
    invoice = gather(root, syntax, values, strict=not reading.received)
    _settle_type(invoice, is_credit_note=local(root) == "CreditNote")
    settle_terms(invoice, values)
    _unite_syntaxes(invoice)
    settle_parties(invoice, language)
    _settle_amounts(invoice)
    files.attach(root, reading)
    return invoice


def _settle_type(invoice: Group, is_credit_note: bool) -> None:
    code = invoice.setdefault("type", "381" if is_credit_note else "380")
    invoice["credit"] = is_credit_note or code in _CREDIT_NOTES
    invoice["self-billed"] = code in _SELF_BILLED
    invoice.setdefault("number", "")


def _unite_syntaxes(invoice: Group) -> None:
    """Moves to the top what only one syntax has there. A value that differs from the one at the top stays."""
    for holders, names in (
        ("payments", ("due", "remittance", "mandate")),
        ("payment-terms", ("mandate",)),
        ("taxes", ("tax-date", "tax-date-code")),
        ("ship-to", ("delivered",)),
    ):
        for holder in invoice.get(holders, ()):
            for name in names:
                if name in holder and invoice.setdefault(name, holder[name]) == holder[name]:
                    del holder[name]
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


def _settle_amounts(invoice: Group) -> None:
    # The VAT category is worth naming only where the rate does not tell it.
    categories = {tax.get("category", "") for tax in invoice.get("taxes", ())}
    implied = {"S", *categories} if len(categories) == 1 else {"S"}
    if "lines" in invoice:
        invoice["lines"] = lines.arrange(invoice["lines"], implied)
    for adjustment in invoice["adjustments"]:
        if adjustment.get("category") in implied:
            del adjustment["category"]
    if "payable" not in invoice:
        invoice["payable"] = "" if invoice.keys() & {"prepaid", "rounding"} else invoice.get("gross", "")
