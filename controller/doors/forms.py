"""Reads a form, whether multipart or URL-encoded."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl

from ...model.command import Input
from ...model.failure import Fault
from .multipart import read_parts
from .routes import Call


class Form(NamedTuple):
    fields: list[tuple[str, bytes]]
    files: list[tuple[str, Input]]

    def texts(self) -> list[tuple[str, str]]:
        return [(name, _text(name, value)) for name, value in self.fields]


async def read_form(call: Call, is_file: Callable[[str], bool]) -> Form:
    """`is_file` tells by its name whether a part is a file."""
    if call.media_type != "multipart/form-data":
        return Form(await _url_encoded_fields(call), files=[])
    form = Form(fields=[], files=[])
    for label, content in await read_parts(call, lambda label: is_file(label.name)):
        if isinstance(content, bytes):
            form.fields.append((label.name, content))
        elif label.filename or content.size:  # A browser sends a file field that was left blank.
            form.files.append((label.name, Input(label.filename, content)))
    return form


async def _url_encoded_fields(call: Call) -> list[tuple[str, bytes]]:
    body = await call.body()
    if body and call.media_type != "application/x-www-form-urlencoded":
        raise Fault("unsupported-media-type", "The request is not a form.", "Send multipart/form-data.")
    pairs = parse_qsl(body.decode("latin-1"), encoding="latin-1")  # Which leaves each byte as it is.
    return [(name, value.encode("latin-1")) for name, value in pairs]


def _text(name: str, value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:
        remedy = "Send text as UTF-8, and files in the field 'file'."
        raise Fault("bad-request", f"The form's field '{name}' is not text.", remedy) from None
