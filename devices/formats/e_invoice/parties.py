"""Arranges the parties of an invoice, and writes their addresses as lines."""

from collections.abc import Mapping
from typing import cast

from babel import Locale

from .terms import PARTIES
from .values import Group

_POSTCODE_LAST = ("US", "CA", "AU", "GB", "IE")


def normalize_parties(invoice: Group, language: str) -> None:
    """Puts the first party of each role under that role's name, and all that remain in the list `parties`.

    The country is left out if all addresses are in the same one.
    """
    for role in ("seller", "buyer"):
        invoice.setdefault(role, [{}])
    parties: list[Group] = [party | {"role": role.name} for role in PARTIES for party in invoice.pop(role.name, ())]
    is_international = len({party["country"] for party in parties if "country" in party}) > 1
    for party in parties:
        trading_name = party.pop("trading-name", "")
        if party.setdefault("name", trading_name) != trading_name and trading_name:
            party["trading-name"] = trading_name
        party["address"] = _address_lines(party)
        if is_international and (country := party.get("country")):
            party["address"].append(cast(Mapping[str, str], Locale(language).territories).get(country, country))
        invoice.setdefault(party["role"], party)
    invoice["parties"] = [
        party for party in parties if party is not invoice["seller"] and party is not invoice["buyer"]
    ]


def _address_lines(party: Group) -> list[str]:
    if party.get("country") in _POSTCODE_LAST:
        layout = ("building street", "street-2", "street-3", "city state postcode")
    else:
        layout = ("street building", "street-2", "street-3", "postcode city", "state")
    lines = (" ".join(party[term] for term in line.split() if term in party) for line in layout)
    return list(filter(None, lines))
