"""Decodes text whose sender names its character encoding."""

import codecs
from contextlib import suppress

import webencodings

_CHUNK = 1 << 20


def find_codec(charset: str) -> str | None:
    """Returns Python's codec for a charset label of the web, or None.

    The label is not passed straight to Python, because some of its codecs are slow or produce invalid text.
    """
    encoding = webencodings.lookup(charset)
    return encoding.codec_info.name if encoding and encoding.name not in ("replacement", "x-user-defined") else None


def to_utf8(data: bytes, codec: str) -> bytes:
    """Converts text to UTF-8, or raises `UnicodeError`."""
    if codec == "cp1252":  # This includes ISO-8859-1, which HTTP libraries declare by default, even for UTF-8.
        with suppress(UnicodeError):
            return to_utf8(data, "utf-8")
    # Decode in chunks, because no other thread can run during one call of a codec.
    chunks = (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
    return b"".join(text.encode() for text in codecs.iterdecode(chunks, codec))
