"""Formats the values of an invoice's elements for the page's language."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from ....model.xml import Element
from ..locales import number_format
from ..xml_elements import local_name, unindent

Group = dict[str, Any]
"""The values of a part of the invoice, such as a line or a party, by the names of their terms."""

_DATE = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[T ]?(\d\d):?(\d\d))?", re.ASCII)
_DATE_FORMATS = {"de": "%d.%m.%Y", "fr": "%d/%m/%Y"}
_PERIOD_FORMATS = {"610": "{}-{}", "616": "{}-W{}"}
"""How to write a month and a week, by their format codes in UNTDID 2379."""
_SCHEMES = {
    "0002": "SIREN",
    "0009": "SIRET",
    "0060": "DUNS",
    "0088": "GLN",
    "0160": "GTIN",
    "0204": "Leitweg-ID",
    "EM": "",  # An email address is recognised without help.
}
_KINDS_BY_NAME = {
    "money": re.compile("Amount$"),
    "number": re.compile("(Quantity|Percent|Measure|Rate|Numeric)$"),
    "date": re.compile("Date(Time)?$"),
}


class ValueFormatter:
    """Each method formats the kind of term that has its name. It raises `ValueError` for a text of another kind."""

    def __init__(self, language: str, currency: str) -> None:
        self._language = language
        self._currency = currency
        self.numbers = number_format(language)
        self.days: dict[str, date] = {}
        """The day that each written date stands for, so that dates can still be compared."""

    def text(self, text: str, element: Element) -> str:
        return unindent(text)

    def id(self, text: str, element: Element) -> str:
        """Formats an identifier or a code, with the scheme or list that gives it its meaning."""
        scheme = element.get("schemeID") or element.get("listID") or ""
        source = f"{_SCHEMES.get(scheme, scheme)} {element.get('listVersionID', '')}".strip()
        return f"{unindent(text)} ({source})" if source else unindent(text)

    def number(self, text: str, element: Element) -> str:
        return self.numbers.number(text)

    def money(self, text: str, element: Element) -> str:
        """Formats an amount, with its currency if that is not the invoice's."""
        amount, currency = self.numbers.money(text), element.get("currencyID", "").strip()
        return amount if currency in ("", self._currency) else f"{amount}\u00a0{currency}"

    def amount(self, text: str, element: Element) -> str:
        """Formats an amount whose currency is a term of its own."""
        return self.numbers.money(text)

    def flag(self, text: str, element: Element) -> bool:
        if text.lower() not in ("true", "1", "false", "0"):
            raise ValueError(f"'{text}' is neither true nor false")
        return text.lower() in ("true", "1")

    def date(self, text: str, element: Element) -> str:
        code = next((each.get("format", "") for each in element), "")
        if code in _PERIOD_FORMATS and len(text) == 6:
            return _PERIOD_FORMATS[code].format(text[:4], text[4:])
        if match := _DATE.match(text):
            with suppress(ValueError):
                day = date(*map(int, match.group(1, 2, 3)))
                english = f"{day.day}\u00a0%b\u00a0%Y"
                time = f" {match[4]}:{match[5]}" if match.group(4, 5) not in ((None, None), ("00", "00")) else ""
                written = day.strftime(_DATE_FORMATS.get(self._language, english)) + time
                self.days[written] = day
                return written
        raise ValueError(f"'{text}' is not a date such as 2026-03-31 or 20260331")

    def by_element_name(self, text: str, element: Element) -> str:
        """Formats a value that is no term. Both syntaxes end an element's name with the kind of its value."""
        with suppress(ValueError):
            return getattr(self, kind_of(element))(text, element)
        return self.id(text, element)


def kind_of(element: Element) -> str:
    name = local_name(element)
    return next((kind for kind, ending in _KINDS_BY_NAME.items() if ending.search(name)), "id")
