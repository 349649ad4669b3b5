"""Parses language tags, and writes numbers in a language's notation."""

import re
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d{0,30})(?:\.(\d*))?", re.ASCII)


@lru_cache(maxsize=64)
def parse_locale(tag: str) -> tuple[str, str | None] | None:
    """Returns the language and region as Typst spells them, or None if the tag names no language."""
    tag = tag.strip().lower().replace("-", "_")
    try:
        locale = Locale.parse({"chi_sim": "zh", "chi_tra": "zh_tw"}.get(tag, tag))
    except (ValueError, UnknownLocaleError):
        return None
    region = locale.territory if locale.territory and locale.territory.isalpha() else None
    return locale.language, region or ("TW" if locale.script == "Hant" else None)


class NumberFormat:
    """Unlike Babel's own formats, this keeps every significant digit that was sent, and never rounds."""

    def __init__(self, language: str) -> None:
        self._point = get_decimal_symbol(language)
        self._group = get_group_symbol(language)

    def number(self, text: str, min_decimals: int = 0) -> str:
        if not (match := _DECIMAL.fullmatch(text)):
            raise ValueError(f"'{text}' is not a number such as 1234.50")
        sign, whole, fraction = match.groups("")
        digits = f"{int(whole or 0):,}".replace(",", self._group)
        if fraction := fraction.rstrip("0").ljust(min_decimals, "0"):
            digits += self._point + fraction
        return f"−{digits}" if sign == "-" and text.strip("-0.") else digits

    def money(self, text: str) -> str:
        return self.number(text, 2)


number_format = cache(NumberFormat)
