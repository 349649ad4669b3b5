"""Finds out how the numbers of a column are displayed, without asking LibreOffice about each one."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from typing import Any

from ..libreoffice import LibreOffice

_DATE = 2  # From util.NumberFormat.
_FORMATS_PER_LOCALE = 10_000
"""Each locale has this many format numbers, and the first one is its general format."""
_LONGEST_ERROR = "#VALUE!"
_EPOCH, _LAST_DAY = date(1899, 12, 30), 2_900_000


class NumberTexts:
    def __init__(self, model: Any, office: LibreOffice) -> None:
        self._formats = model.getNumberFormats()
        self._formatter = office.number_formatter(model)
        self._text = cache(self._formatter.convertNumberToString)
        self.hides_text = cache(self._ask_hides_text)
        self._is_date = cache(self._ask_is_date)

    def is_general(self, number_format: int) -> bool:
        return number_format % _FORMATS_PER_LOCALE == 0

    def longest(self, values: Sequence[object], number_format: int) -> list[str]:
        """Returns a few texts, which include the longest one that the values have in this format."""
        numbers = [value for value in values if isinstance(value, float)]
        texts = [_LONGEST_ERROR] if len(numbers) < len(values) else []
        samples = {min(numbers), max(numbers)} if numbers else set[float]()
        if self.is_general(number_format):
            # It drops decimals to fit, but the whole part and the first digit that is not zero must be visible.
            samples |= {min((abs(number) for number in numbers if number), default=0.0)}
            return texts + [self._text(number_format, _shortened(number)) for number in samples]
        if len(numbers) > 2 and self._is_date(number_format):
            samples |= {*{_kind_of_day(number): number for number in numbers if 0 < number < _LAST_DAY}.values()}
        return texts + [self._text(number_format, number) for number in samples]

    def _ask_hides_text(self, number_format: int) -> bool:
        return not self.is_general(number_format) and "Text" not in self._formatter.formatString(number_format, "Text")

    def _ask_is_date(self, number_format: int) -> bool:
        return bool(self._formats.getByKey(number_format).getPropertyValue("Type") & _DATE)


def _shortened(number: float) -> float:
    return float(f"{number:.1g}") if abs(number) < 1 else round(number, 0)


def _kind_of_day(number: float) -> tuple[int, bool, bool]:
    """Groups the days that are about equally long when they are written out. Wednesday has the longest name."""
    day = _EPOCH + timedelta(number)
    return day.month, day.day > 9, day.weekday() == 2
