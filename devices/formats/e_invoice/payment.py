"""Gives the discounts and penalties of an invoice's payment terms one form, and works out its due date."""

import re
from collections.abc import Mapping
from datetime import date

from ..locales import NumberFormat
from .values import Group, ValueFormatter

_CODED_DISCOUNT = re.compile(
    r"#(SKONTO|VERZUG)#TAGE=(\d+)#PROZENT=(\d{1,3}(?:\.\d+)?)#(?:BASISBETRAG=(-?\d{1,30}(?:\.\d+)?)#)?", re.ASCII
)
"""XRechnung writes cash discounts and interest into the text of the terms in this way."""
_MENTIONS_DISCOUNT = re.compile(r"%|skonto|discount|escompte", re.IGNORECASE)


def normalize_payment_terms(invoice: Group, formatter: ValueFormatter) -> None:
    all_terms: list[Group] = invoice.setdefault("payment-terms", [])
    for terms in all_terms:
        terms["discounts"] = _discounts(terms, formatter.numbers)
        terms["text"] = _CODED_DISCOUNT.sub("", terms.get("text", "")).strip()
    if "due" not in invoice and (due := _due_date(all_terms, formatter.days)):
        invoice["due"] = due
    # `terms` and `discounts` are summaries, for templates that do not lay out each of the payment terms.
    several = len(all_terms) > 1
    summaries = (
        " ".join(terms[name] for name in (("text", "due", "amount") if several else ("text",)) if terms.get(name))
        for terms in all_terms
    )
    invoice["terms"] = "\n".join(filter(None, summaries))
    invoice["discounts"] = [
        {"base": ""} | each
        for terms in all_terms
        for each in terms["discounts"]
        if "days" in each and "percent" in each and each.get("unit", "DAY") == "DAY"
    ]


def _discounts(terms: Group, numbers: NumberFormat) -> list[Group]:
    """Returns the discounts and penalties. Their `kind` is skonto for a cash discount, or verzug for a penalty."""
    found: list[Group] = []
    for kind, name in (("skonto", "discounts"), ("verzug", "penalties")):
        found += [each | {"kind": kind} for each in terms.pop(name, ()) if each]
        keys = [key for key in terms if key.startswith(f"{kind}-")]
        if keys:
            found.append({key.removeprefix(f"{kind}-"): terms.pop(key) for key in keys} | {"kind": kind})
    for kind, days, percent, base in _CODED_DISCOUNT.findall(terms.get("text", "")):
        coded = {"kind": kind.lower(), "days": days, "percent": numbers.number(percent)}
        found.append(coded | {"base": numbers.money(base)} if base else coded)
    return found


def _due_date(all_terms: list[Group], days: Mapping[str, date]) -> str | None:
    """Returns the day by which the whole amount is due, or None if that is in doubt. The terms show their own dates."""
    dated = [terms for terms in all_terms if "due" in terms]
    if len(all_terms) == 1:
        return dated[0]["due"] if dated else None
    dated = [terms for terms in dated if _kinds(terms) != {"verzug"}] or dated
    instalments = [terms for terms in dated if ("amount" in terms or "percent" in terms) and not _kinds(terms)]
    if not dated or len(instalments) > 1 or any(terms["due"] not in days for terms in dated):
        return None
    last = max(dated, key=lambda terms: days[terms["due"]])
    offers_discount = "skonto" in _kinds(last) or _MENTIONS_DISCOUNT.search(last["text"])
    if offers_discount and any("due" not in terms for terms in all_terms):
        return None  # The terms without a date may well be those for the full amount.
    return last["due"]


def _kinds(terms: Group) -> set[str]:
    return {each["kind"] for each in terms["discounts"]}
