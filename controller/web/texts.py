"""Decodes and limits the text in a request, so that both SQLite and PostgreSQL can store it."""

from urllib.parse import parse_qsl

from ...model.charsets import find_codec, to_utf8
from ...model.failure import Fault

MAX_PARAMETERS = 1000
MAX_TEXT_BYTES = 1 << 20
"""The limit for all of a command's parameters together, and for each name in a command."""


def without_nul(text: str, what: str) -> str:
    """Returns the text, or rejects it if it has a NUL character, which PostgreSQL can neither store nor compare."""
    if "\0" in text:
        raise Fault("bad-parameter", f"{what} has a NUL character.", "Remove it.")
    return text


def decode_text(data: bytes, charset: str, what: str) -> str:
    codec = find_codec(charset) if charset else None
    try:
        return without_nul((to_utf8(data, codec) if codec else data).decode(), what)
    except UnicodeError:
        message = f"{what} is not valid {charset if codec else 'UTF-8'} text."
        raise Fault("bad-request", message, "Send text as UTF-8, and files in the field 'file'.") from None


def url_encoded_pairs(data: bytes, charset: str = "") -> list[tuple[str, str]]:
    """Returns the names and values in a query string or a URL-encoded form."""
    check_parameter_count(data.count(b"&") + 1)
    pairs: list[tuple[str, str]] = []
    for raw_name, value in parse_qsl(data.decode("latin-1"), encoding="latin-1"):  # Latin-1 preserves every byte.
        name = decode_text(raw_name.encode("latin-1"), charset, "A parameter's name")
        pairs.append((name, decode_text(value.encode("latin-1"), charset, f"'{name}'")))
    return pairs


def check_parameter_count(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise Fault("limit-exceeded", f"There are more than {MAX_PARAMETERS:,} parameters.", "Give each only once.")


def check_parameters_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        message = f"The parameters together are larger than {MAX_TEXT_BYTES:,} bytes."
        raise Fault("limit-exceeded", message, "Send large content as a file.")
