"""Text in the character encoding that its sender names."""

import codecs
from contextlib import suppress

import webencodings

_CHUNK = 1 << 20


def find_codec(charset: str) -> str | None:
    """Python's name for a charset of the web. Python's own list also has codecs that are slow or give invalid text."""
    encoding = webencodings.lookup(charset)
    return encoding.codec_info.name if encoding and encoding.name not in ("replacement", "x-user-defined") else None


def to_utf8(data: bytes, codec: str) -> bytes:
    """Raises `UnicodeError`."""
    if codec == "cp1252":  # It stands for ISO-8859-1 too, which HTTP libraries say by default, even of UTF-8.
        with suppress(UnicodeError):
            return to_utf8(data, "utf-8")
    # In chunks, because no other thread can run during one call of a codec.
    chunks = (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
    return b"".join(text.encode() for text in codecs.iterdecode(chunks, codec))
