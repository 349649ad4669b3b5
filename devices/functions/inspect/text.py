"""Turns bytes into text."""

import chardet
import webencodings
from chardet import EncodingEra


def encoding_of(data: bytes, eras: EncodingEra = EncodingEra.MODERN_WEB) -> str:
    found = chardet.detect(data, encoding_era=eras, prefer_superset=True, max_bytes=len(data) or 1)
    return found["encoding"] or "utf-8"


def decode(data: bytes, label: str = "") -> str:
    """A label is read as browsers read it, since mail that says gb2312 or latin-1 means their supersets."""
    declared = webencodings.lookup(label)
    return data.decode(declared.codec_info.name if declared else encoding_of(data), "replace")
