"""Figures as people read them."""


def duration(seconds: float) -> str:
    for unit, size, most in ("ms", 0.001, 1), ("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800):
        if seconds < most:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds / 86400)} days"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}" if value >= 0.01 else "0"
