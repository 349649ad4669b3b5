"""Formats durations and numbers for people to read."""

_UNITS = ("ms", 0.001, 1000), ("s", 1, 120), ("min", 60, 120), ("h", 3600, 48)
"""Each unit has its length in seconds, and the value from which the next unit is used."""


def duration(seconds: float) -> str:
    for unit, size, most in _UNITS:
        if seconds / size < most:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds / 86400)} days"


def number(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    return f"{value:.2g}" if value >= 0.01 else "0"
