"""Parses quantities as administrators write them: `7d`, `10 GiB`, `2 pages`, `30s + 2s per page`."""

import re
from typing import Any, NewType

from ..model.flow import Per, Timeout
from .reader import YamlNode

Bytes = NewType("Bytes", int)
"""A size, which the topology writes as `1000`, `500 MB` or `10 GiB`."""

_NUMBER = r"(\d{1,15}(?:\.\d+)?)\s*"
_SPELLINGS = {
    0.001: ["ms"],
    1: ["", "sec", "second"],
    60: ["m", "min", "minute"],
    3600: ["h", "hour"],
    86_400: ["d", "day"],
}
_SECONDS = {name: length for length, names in _SPELLINGS.items() for name in names}
_MAX_DAYS = 1_000_000
"""A date that far from now is still before the year 10,000, where Python's dates end."""
_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def seconds(node: YamlNode) -> float:
    return _seconds(node.scalar("A length of time"), node)


def size(node: YamlNode) -> int:
    match = re.fullmatch(_NUMBER + r"([kmgt]i?|)b?", node.scalar("A size").strip().lower())
    if not match:
        node.refuse(f"'{node.text}' is not a size.", "Write it like 500 MB or 10 GiB.")
    return int(float(match[1]) * _BYTES[match[2]])


def per(node: YamlNode) -> Per:
    match: Any = re.fullmatch(r"([1-9]\d{0,8})?\s*(page|document|input)s?", node.scalar("'per'").strip().lower())
    if not match:
        node.refuse(f"'{node.text}' is not a task size.", "Write it like '2 pages', '1 document' or '1 input'.")
    return Per(int(match[1] or 1), match[2])


def timeouts(node: YamlNode) -> tuple[Timeout, ...]:
    """Parses one timeout, or a mapping of them by media type. The most specific type comes first in the result."""
    by_type = node.value if isinstance(node.value, dict) else {"default": node}
    found = [_timeout(item, media_type.lower()) for media_type, item in by_type.items()]
    return tuple(sorted(found, key=lambda timeout: ("*" in timeout.media_type, -len(timeout.media_type))))


def _timeout(node: YamlNode, media_type: str) -> Timeout:
    pattern = "*" if media_type == "default" else media_type
    if not re.search(r"[/*]", pattern):
        node.refuse(f"'{media_type}' is not a media type.", "Write it like application/pdf, image/* or default.")
    fixed = per_page = 0.0
    for term in node.scalar("A timeout").lower().split("+"):
        if paged := re.search(r"per\s+page\s*$", term):
            per_page += _seconds(term[: paged.start()], node)
        else:
            fixed += _seconds(term, node)
    if not fixed + per_page:
        node.refuse("With a timeout of zero, every task would fail.", "Give a long one, such as 1d.")
    return Timeout(fixed, per_page, pattern)


def _seconds(text: str, where: YamlNode) -> float:
    match = re.fullmatch(_NUMBER + r"(ms|[a-z]*?)s?", text.strip().lower())
    if not match or match[2] not in _SECONDS:
        where.refuse(f"'{text.strip()}' is not a length of time.", "Write it like 500ms, 20s, 5m, 2h or 7d.")
    if (length := float(match[1]) * _SECONDS[match[2]]) > _MAX_DAYS * 86_400:
        where.refuse(f"'{text.strip()}' is too long a time.", f"Give at most {_MAX_DAYS}d.")
    return length
