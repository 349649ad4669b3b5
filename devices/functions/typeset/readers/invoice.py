"""UBL and CII invoices and credit notes as one structure, with their numbers and dates written for the reader."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, Literal, cast

from babel import Locale

from .....model.document import Finding
from .....model.xml import Element
from ..elements import local, misfit, place, unindented
from . import Attachment, Reading
from .invoice_terms import INVOICE, Term
from .notation import notation

Group = dict[str, Any]
Syntax = Literal["ubl", "cii"]

_GERMAN_SPEAKING = ("DE", "AT", "CH", "LI")
_POSTCODE_LAST = ("US", "CA", "AU", "GB", "IE")
_BUYER_COUNTRY = {
    "ubl": "{*}AccountingCustomerParty//{*}IdentificationCode",
    "cii": "*/{*}ApplicableHeaderTradeAgreement/{*}BuyerTradeParty//{*}CountryID",
}
_PARTIES = ("seller", "buyer", "payee", "representative", "ship-to")
_REQUIRED = {
    "": ("number", "date", "seller", "buyer", "payable"),
    "lines": ("amount",),
    "adjustments": ("amount",),
}
_DISCOUNT = re.compile(r"#(SKONTO|VERZUG)#TAGE=(\d+)#PROZENT=(\d+\.\d+)#(?:BASISBETRAG=(-?\d+\.\d+)#)?")
_SUBJECT_CODE = re.compile(r"^#[A-Z]{3}#", re.MULTILINE)
_LEVELS = {"minimum": "MINIMUM", "basicwl": "BASIC WL", "basic": "BASIC", "extended": "EXTENDED"}


@dataclass
class _Step:
    """The terms as a tree of element names, so that one walk through the XML finds them all."""

    name: str = ""
    """The term that this element holds, if any."""
    kind: str = ""
    group: "_Step | None" = None
    """Where to go on, if the term is a group."""
    attributes: dict[str, str] = field(default_factory=dict[str, str])
    children: dict[str, "_Step"] = field(default_factory=dict[str, "_Step"])


@cache
def _plan(terms: tuple[Term, ...], syntax: Syntax) -> _Step:
    top = _Step()
    for term in terms:
        name, _, kind = term.name.partition(":")
        for alternative in filter(None, (term.ubl if syntax == "ubl" else term.cii).split("|")):
            path, _, attribute = alternative.partition("@")
            step = top
            for tag in path.split("/") if path != "." else ():
                step = step.children.setdefault(tag, _Step())
            if attribute:
                step.attributes[attribute] = name
            else:
                step.name, step.kind = name, kind
                step.group = top if kind == "nested" else _plan(term.terms, syntax) if term.terms else None
    return top


_PLANS = {"ubl": _plan(INVOICE, "ubl"), "cii": _plan(INVOICE, "cii")}


def read(root: Element, reading: Reading) -> Group:
    syntax = "cii" if local(root) == "CrossIndustryInvoice" else "ubl"
    country = root.findtext(_BUYER_COUNTRY[syntax], "").strip().upper()
    reading.language = "de" if country in _GERMAN_SPEAKING else "en"
    language = reading.locale[0]
    invoice = _Gatherer(language).group(root, _PLANS[syntax], "")
    invoice.setdefault("type", "381" if local(root) == "CreditNote" else "380")
    _settle_parties(invoice, language)
    _unite_syntaxes(invoice)
    _number_lines(invoice.get("lines", []))
    _spell_out_terms(invoice, language)
    if reading.params.format == "pdfa-3b":
        _attach_source(invoice, syntax, reading)
    _attach_enclosures(invoice, reading)
    return invoice


class _Gatherer:
    def __init__(self, language: str) -> None:
        self._language = language
        self._kinds: dict[str, Callable[[str], Any]] = {
            "money": notation(language).money,
            "number": notation(language).number,
            "date": self._date,
            "flag": lambda text: text.lower() in ("true", "1"),
            "base64": base64.b64decode,
        }

    def group(self, element: Element, plan: _Step, name: str) -> Group:
        group: Group = {}
        self._gather(element, plan, group)
        for required in _REQUIRED.get(name, ()):
            if required not in group:
                raise misfit(place(element), f"the {required} ({' or '.join(_paths(plan, required))}) is missing")
        return group

    def _gather(self, element: Element, step: _Step, into: Group) -> None:
        if step.name and (text := (element.text or "").strip()):
            into[step.name] = self._value(element, step.kind, text) if step.kind else _added(into.get(step.name), text)
        for attribute, name in step.attributes.items():
            if value := element.get(attribute):
                into[name] = value.strip()
        for child in element if step.children else ():
            inner = step.children.get(local(child))
            if inner and inner.group:
                into.setdefault(inner.name, []).append(self.group(child, inner.group, inner.name))
            elif inner:
                self._gather(child, inner, into)

    def _value(self, element: Element, kind: str, text: str) -> Any:
        try:
            return self._kinds[kind](text)
        except ValueError as error:
            raise misfit(place(element), str(error)) from None

    def _date(self, text: str) -> str:
        try:
            day = date.fromisoformat(text[:8] if text.isdigit() else text[:10])
        except ValueError:
            raise ValueError(f"'{text}' is not a date such as 2026-03-31 or 20260331") from None
        return f"{day:%d.%m.%Y}" if self._language == "de" else f"{day.day}\u00a0{day:%b}\u00a0{day.year}"


def _added(earlier: str | None, text: str) -> str:
    """A text that is given twice keeps both, each on its line."""
    return f"{earlier}\n{unindented(text)}" if earlier else unindented(text)


def _paths(step: _Step, name: str) -> list[str]:
    own = [tag for tag, child in step.children.items() if child.name == name]
    return own + [f"{tag}/{path}" for tag, child in step.children.items() for path in _paths(child, name)]


def _settle_parties(invoice: Group, language: str) -> None:
    """Each role has one party, with its address as lines. The country is left out of domestic addresses."""
    parties: dict[str, Group] = {role: invoice[role][0] for role in _PARTIES if role in invoice}
    abroad = len({party["country"] for party in parties.values() if "country" in party}) > 1
    for party in parties.values():
        trading_name = party.pop("trading-name", "")
        if party.setdefault("name", trading_name) != trading_name and trading_name:
            party["trading-name"] = trading_name
        lines = _address(party)
        if abroad and (country := party.get("country")):
            lines.append(cast(Mapping[str, str], Locale(language).territories).get(country, country))
        party["address"] = lines
    invoice |= parties


def _address(party: Group) -> list[str]:
    if party.get("country") in _POSTCODE_LAST:
        layout = ("building street", "street-2", "street-3", "city state postcode")
    else:
        layout = ("street building", "street-2", "street-3", "postcode city", "state")
    lines = (" ".join(party[term] for term in line.split() if term in party) for line in layout)
    return list(filter(None, lines))


def _unite_syntaxes(invoice: Group) -> None:
    """Moves to the top what only one syntax has there."""
    holders = (*invoice.get("payments", ()), *invoice.get("taxes", ()), invoice.get("ship-to", {}))
    for holder in holders:
        for name in ("due", "remittance", "mandate", "tax-date", "delivered"):
            if name in holder:
                invoice.setdefault(name, holder.pop(name))
    for enclosure in list(invoice.get("enclosures", ())):
        if name := {"50": "tender", "130": "object"}.get(enclosure.get("code", "")):
            invoice[name] = enclosure.get("id", "")
            invoice["enclosures"].remove(enclosure)
    invoice.setdefault("adjustments", []).extend(each | {"charge": True} for each in invoice.pop("freight", ()))
    invoice["notes"] = _SUBJECT_CODE.sub("", invoice.pop("note", ""))


def _number_lines(lines: list[Group], prefix: str = "") -> None:
    """A line's identifier is its position, unless it is a text too long for that column."""
    short = all(len(line.get("id", "")) <= 10 for line in lines)
    for number, line in enumerate(lines, 1):
        line["position"] = line.pop("id") if short and "id" in line else f"{prefix}{number}"
        if "name" not in line:  # Plain UBL, unlike EN 16931, lets a description do.
            line["name"] = line.pop("description", "")
        if line.get("id") == line["name"]:
            del line["id"]
        _number_lines(line.get("parts", []), f"{line['position']}.")


def _spell_out_terms(invoice: Group, language: str) -> None:
    """XRechnung codes cash discounts and interest into the text of the payment terms."""
    terms, write = invoice.get("terms", ""), notation(language)
    invoice["discounts"] = [
        {"kind": kind.lower(), "days": days, "percent": write.number(percent), "base": base and write.money(base)}
        for kind, days, percent, base in _DISCOUNT.findall(terms)
    ]
    invoice["terms"] = _DISCOUNT.sub("", terms).strip()


def _attach_enclosures(invoice: Group, reading: Reading) -> None:
    for enclosure in invoice.get("enclosures", ()):
        if not (file := enclosure.pop("file", None)):
            continue
        name = enclosure.setdefault("filename", "attachment")
        if reading.params.format == "pdfa-2b":
            why = f"PDF/A-2b cannot hold the enclosure '{name}'; it is only named. The format pdfa-3b keeps it."
            reading.findings.append(Finding("attachment-left-out", why))
        else:
            media_type = enclosure.get("media-type", "application/octet-stream")
            reading.attachments.append(Attachment(name, file, media_type, enclosure.get("description", "")))


def _attach_source(invoice: Group, syntax: Syntax, reading: Reading) -> None:
    if syntax == "ubl":
        reading.attachments.append(Attachment("invoice.xml", reading.source, "text/xml", "UBL invoice", "Alternative"))
    elif reading.params.merge:
        reading.findings.append(Finding("not-factur-x", "A merged PDF is no Factur-X file, which holds one invoice."))
    else:
        level = _LEVELS.get(invoice.get("profile", "").rpartition(":")[2].lower(), "EN 16931")
        # The two smallest profiles hold less than the pages show.
        relationship = "Data" if level in ("MINIMUM", "BASIC WL") else "Alternative"
        reading.attachments.append(
            Attachment("factur-x.xml", reading.source, "text/xml", "Factur-X invoice", relationship, level)
        )
