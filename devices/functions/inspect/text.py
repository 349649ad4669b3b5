"""Turns bytes into text."""

import re
from collections.abc import Sequence

import chardet
import webencodings
from chardet import EncodingEra
from chardet.pipeline import orchestrator

# By default chardet rules Japanese out if it is all hiragana, since those share their first byte.
orchestrator._CJK_MIN_LEAD_DIVERSITY = 1  # pyright: ignore[reportPrivateUsage]

# Without these, it would overrule an XML or HTML file that says it is in Latin-2 or Latin-9.
_ERAS = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO
_RARE = [f"iso8859-{number}" for number in (3, 4, 10, 14, 16)]
_SIGN = "[€§©®°µ±’“”–—…•\xa0]|(?<![A-Za-z])[£¥¼½¾](?![A-Za-z])"
_ONLY_SIGNS = re.compile(f"(?:[\1-\x7f]*+(?:{_SIGN})(?![^\1-\x7f]))++[\1-\x7f]*+".encode("cp1252"))
"""chardet goes by language, and the £ of a price list is in none. It would be taken for Polish or Thai."""


def encoding_of(data: bytes, among: Sequence[str] | None = None) -> str | None:
    """None for data that is not text."""
    among = among or (["cp1252"] if _ONLY_SIGNS.fullmatch(data) else None)
    found = chardet.detect(
        data,
        encoding_era=EncodingEra.ALL if among else _ERAS,
        include_encodings=among,
        exclude_encodings=_RARE,
        max_bytes=len(data) or 1,
        prefer_superset=True,
    )
    return found["encoding"]


def decode(data: bytes, label: str = "") -> str:
    """A label is read as browsers read it, since mail that says gb2312 or latin-1 means their supersets."""
    declared = webencodings.lookup(label)
    known = declared.codec_info.name if declared and declared.name not in ("replacement", "x-user-defined") else None
    return data.decode(known or encoding_of(data) or "utf-8", "replace")


def without_colours(data: bytes) -> bytes:
    """Logs carry a terminal's colour codes, and files from DOS end in Ctrl-Z."""
    return re.sub(rb"\x1b\[[\d;]*[mK]", b"", data).removesuffix(b"\x1a")
