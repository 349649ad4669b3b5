"""Numbers as a language writes them. Every digit that was sent is kept, and none is ever rounded."""

import re
from functools import cache

from babel.numbers import get_decimal_symbol, get_group_symbol

_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d{0,30})(?:\.(\d*))?", re.ASCII)


class Notation:
    def __init__(self, language: str) -> None:
        self._point = get_decimal_symbol(language)
        self._group = get_group_symbol(language)

    def number(self, text: str, places: int = 0) -> str:
        if not (match := _DECIMAL.fullmatch(text)):
            raise ValueError(f"'{text}' is not a number such as 1234.50")
        sign, whole, fraction = match.groups("")
        digits = f"{int(whole or 0):,}".replace(",", self._group)
        if fraction := fraction.rstrip("0").ljust(places, "0"):
            digits += self._point + fraction
        return f"−{digits}" if sign == "-" and text.strip("-0.") else digits

    def money(self, text: str) -> str:
        return self.number(text, 2)


notation = cache(Notation)
