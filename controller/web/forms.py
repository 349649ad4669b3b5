"""Reads a form, whether multipart or URL-encoded."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from ...model.command import Input
from ...model.failure import Fault
from ..jobs.services import JobServices
from .call import SMALL_BODY, Call
from .multipart import Label, read_parts
from .texts import TEXT_BYTES, check_text_size, decoded, url_encoded_pairs


class Form(NamedTuple):
    fields: list[tuple[Label, bytes]]
    files: list[tuple[str, Input]]

    def texts(self) -> list[tuple[str, str]]:
        check_text_size(sum(len(value) for _, value in self.fields), "A form's fields together")
        return [(label.name, decoded(value, label.charset, f"'{label.name}'")) for label, value in self.fields]


async def read_form(call: Call[JobServices], is_file: Callable[[str], bool]) -> Form:
    """`is_file` tells by its name whether a part is a file."""
    if call.media_type != "multipart/form-data":
        return Form([(Label(name), text.encode()) for name, text in await _url_encoded_fields(call)], files=[])
    form = Form(fields=[], files=[])
    for label, content in await read_parts(call, lambda label: is_file(label.name)):
        if isinstance(content, bytes):
            form.fields.append((label, content))
        elif label.filename or content.size:  # A browser sends a file field that was left blank.
            form.files.append((label.name, Input(label.filename, content)))
    return form


async def _url_encoded_fields(call: Call[JobServices]) -> list[tuple[str, str]]:
    if call.media_type != "application/x-www-form-urlencoded":
        async for chunk in call.request.stream():
            if chunk:
                raise Fault("unsupported-media-type", "The request is not a form.", "Send multipart/form-data.")
        return []
    body, charset = await call.body(TEXT_BYTES), call.media_parameter("charset")
    if len(body) <= SMALL_BODY:
        return url_encoded_pairs(body, charset)
    return await asyncio.to_thread(url_encoded_pairs, body, charset)
