"""Amounts as administrators write them: `2 pages`, `7d`, `30s + 2s per page`."""

import re
from typing import Any

from ..model.flow import Per, Timeout
from .reader import Located

_UNITS = {
    0.001: ["ms"],
    1: ["", "sec", "second"],
    60: ["m", "min", "minute"],
    3600: ["h", "hour"],
    86_400: ["d", "day"],
}
_SECONDS = {name: length for length, names in _UNITS.items() for name in names}


def seconds(text: str, where: Located) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(ms|[a-z]*?)s?", text.strip().lower())
    if not match or match[2] not in _SECONDS:
        where.refuse(f"'{text.strip()}' is not a length of time.", "Write it like 500ms, 20s, 5m, 2h or 7d.")
    return float(match[1]) * _SECONDS[match[2]]


def per(text: str, where: Located) -> Per:
    match: Any = re.fullmatch(r"([1-9]\d*)? *(page|document|input)s?", text.strip().lower())
    if not match:
        where.refuse(f"'{text}' is not a task size.", "Write it like '2 pages', '1 document' or '1 input'.")
    return Per(int(match[1] or 1), match[2])


def timeouts(node: Located) -> tuple[Timeout, ...]:
    """One timeout, or a mapping from media types. The most specific type comes first."""
    by_type = node.value if isinstance(node.value, dict) else {"default": node}
    found = [_timeout(item, "*" if media_type == "default" else media_type) for media_type, item in by_type.items()]
    return tuple(sorted(found, key=lambda timeout: ("*" in timeout.media_type, -len(timeout.media_type))))


def _timeout(node: Located, media_type: str) -> Timeout:
    terms = [re.subn(r"per +page", "", term) for term in node.text.lower().split("+")]
    fixed = sum(seconds(term, node) for term, paged in terms if not paged)
    return Timeout(fixed, sum(seconds(term, node) for term, paged in terms if paged), media_type)
