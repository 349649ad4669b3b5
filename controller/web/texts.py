"""Turns the bytes that a caller sent into text that every task database can hold, or refuses them."""

from urllib.parse import parse_qsl

from ...model.charsets import find_codec, to_utf8
from ...model.failure import Fault

MOST_PARAMETERS = 1000
TEXT_BYTES = 1 << 20
"""For all of a command's parameters together, and for any other one text in a command."""


def without_nul(text: str, what: str) -> str:
    """PostgreSQL can neither store a NUL character nor compare with one."""
    if "\0" in text:
        raise Fault("bad-parameter", f"{what} has a NUL character.", "Remove it.")
    return text


def decoded(data: bytes, charset: str, what: str) -> str:
    codec = find_codec(charset) if charset else None
    try:
        return without_nul((to_utf8(data, codec) if codec else data).decode(), what)
    except UnicodeError:
        message = f"{what} is not valid {charset if codec else 'UTF-8'} text."
        raise Fault("bad-request", message, "Send text as UTF-8, and files in the field 'file'.") from None


def url_encoded_pairs(data: bytes, charset: str = "") -> list[tuple[str, str]]:
    """Of a query string or a URL-encoded form."""
    check_parameter_count(data.count(b"&") + 1)
    pairs: list[tuple[str, str]] = []
    for raw_name, value in parse_qsl(data.decode("latin-1"), encoding="latin-1"):  # Which leaves each byte as it is.
        name = decoded(raw_name.encode("latin-1"), charset, "A parameter's name")
        pairs.append((name, decoded(value.encode("latin-1"), charset, f"'{name}'")))
    return pairs


def check_parameter_count(count: int) -> None:
    if count > MOST_PARAMETERS:
        raise Fault("limit-exceeded", f"A command may have {MOST_PARAMETERS:,} parameters.", "Give each one once.")


def check_text_size(size: int, what: str) -> None:
    if size > TEXT_BYTES:
        raise Fault("limit-exceeded", f"{what} may have {TEXT_BYTES:,} bytes.", "Send large content as a file.")
