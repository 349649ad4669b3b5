"""Turns bytes into text."""

import chardet
import webencodings
from chardet import EncodingEra
from chardet.pipeline import orchestrator

# By default chardet rules Japanese out if it is all hiragana, since those share their first byte.
vars(orchestrator)["_CJK_MIN_LEAD_DIVERSITY"] = 1


def encoding_of(data: bytes, eras: EncodingEra = EncodingEra.MODERN_WEB) -> str:
    found = chardet.detect(data, encoding_era=eras, prefer_superset=True, max_bytes=len(data) or 1)
    return found["encoding"] or "utf-8"


def decode(data: bytes, label: str = "") -> str:
    """A label is read as browsers read it, since mail that says gb2312 or latin-1 means their supersets."""
    declared = webencodings.lookup(label)
    known = declared and declared.name not in ("replacement", "x-user-defined")
    return data.decode(declared.codec_info.name if declared and known else encoding_of(data), "replace")
