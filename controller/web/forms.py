"""Reads a form, whether multipart or URL-encoded."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from ...model.command import Input
from ...model.failure import Fault
from ..jobs.services import JobServices
from .call import SMALL_BODY, Call
from .multipart import PartHeaders, read_parts
from .texts import MAX_TEXT_BYTES, check_parameters_size, decode_text, url_encoded_pairs


class Form(NamedTuple):
    fields: list[tuple[PartHeaders, bytes]]
    files: list[tuple[str, Input]]

    def texts(self) -> list[tuple[str, str]]:
        check_parameters_size(sum(len(value) for _, value in self.fields))
        return [(part.name, decode_text(value, part.charset, f"'{part.name}'")) for part, value in self.fields]


async def read_form(call: Call[JobServices], is_file: Callable[[str], bool]) -> Form:
    """Reads the fields into memory and the files into the store. `is_file` is called with each part's name."""
    if call.media_type != "multipart/form-data":
        return Form([(PartHeaders(name), text.encode()) for name, text in await _url_encoded_fields(call)], files=[])
    form = Form(fields=[], files=[])
    for headers, content in await read_parts(call, lambda headers: is_file(headers.name)):
        if isinstance(content, bytes):
            form.fields.append((headers, content))
        elif headers.filename or content.size:  # A browser also sends a file field that was left blank.
            form.files.append((headers.name, Input(headers.filename, content)))
    return form


async def _url_encoded_fields(call: Call[JobServices]) -> list[tuple[str, str]]:
    if call.media_type != "application/x-www-form-urlencoded":
        async for chunk in call.request.stream():
            if chunk:
                raise Fault("unsupported-media-type", "The request is not a form.", "Send multipart/form-data.")
        return []
    body, charset = await call.body(MAX_TEXT_BYTES), call.media_parameter("charset")
    if len(body) <= SMALL_BODY:
        return url_encoded_pairs(body, charset)
    return await asyncio.to_thread(url_encoded_pairs, body, charset)
