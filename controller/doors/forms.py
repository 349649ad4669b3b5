"""Reads a form or other multipart request. Its files go straight into the store, so memory stays flat."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from ...model.command import Input
from ...model.failure import Fault
from ...model.limits import Limits
from ...storage.store import Store, Writer
from .routes import Call

_ON_THE_LOOP = 1 << 16
_GATHERED = 1 << 20


@dataclass
class Form:
    """Fields are never stored: one may be a password, or a command that holds one."""

    fields: list[tuple[str, bytes]] = field(default_factory=list[tuple[str, bytes]])
    files: list[tuple[str, Input]] = field(default_factory=list[tuple[str, Input]])

    def texts(self) -> list[tuple[str, str]]:
        texts: list[tuple[str, str]] = []
        for name, value in self.fields:
            try:
                texts.append((name, value.decode()))
            except UnicodeError:
                remedy = "Send text as UTF-8, and files in the field 'file'."
                raise Fault("bad-request", f"The form's field '{name}' is not text.", remedy) from None
        return texts


async def read_form(call: Call, is_file: Callable[[str], bool]) -> Form:
    """`is_file` tells by its name whether a part is a file."""
    kind, _ = parse_options_header(call.request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data":
        body = await call.body()
        if body and kind.lower() != b"application/x-www-form-urlencoded":
            raise Fault("unsupported-media-type", "The request is not a form.", "Send multipart/form-data.")
        pairs = parse_qsl(body.decode("latin-1"), encoding="latin-1")
        return Form([(name, value.encode("latin-1")) for name, value in pairs])
    return await _read_parts(call, b"content-disposition", is_file)


async def read_related(call: Call) -> tuple[bytes, dict[str, Input]]:
    """The root of a multipart/related request, and its other parts by their Content-ID."""
    start = parse_options_header(call.request.headers.get("content-type"))[1].get(b"start", b"")
    root = [start.decode(errors="replace").strip("<>")] if start else []

    def is_file(name: str) -> bool:
        root.append(name)  # Without `start`, the root is the first part.
        return name != root[0]

    form = await _read_parts(call, b"content-id", is_file)
    if len(form.fields) != 1:
        raise Fault("bad-request", "The request has no root part.", "Name it in the parameter 'start'.")
    return form.fields[0][1], dict(form.files)


async def _read_parts(call: Call, named_by: bytes, is_file: Callable[[str], bool]) -> Form:
    _, options = parse_options_header(call.request.headers.get("content-type"))
    with ExitStack() as stack:
        parts = _Parts(call.controller.store, call.controller.topology.declared.limits, named_by, is_file, stack)
        try:
            parser = parts.parser(options.get(b"boundary", b""))
            pending = bytearray()
            async for chunk in call.request.stream():
                pending += chunk
                if len(pending) >= _GATHERED or not chunk:  # The stream ends with an empty chunk.
                    data, pending = bytes(pending), bytearray()
                    if parts.seen + len(data) <= _ON_THE_LOOP:
                        parser.write(data)
                    else:
                        await asyncio.to_thread(parser.write, data)
                    parts.seen += len(data)
        except FormParserError as error:
            raise Fault("bad-request", f"The multipart request is malformed: {error}.", "Mend it.") from None
    if not parts.complete:
        raise Fault("bad-request", "The multipart request is cut short.", "Send it again.")
    return parts.form


class _Parts:
    def __init__(
        self, store: Store, limits: Limits, named_by: bytes, is_file: Callable[[str], bool], stack: ExitStack
    ) -> None:
        self.form = Form()
        self.complete = False
        self.seen = 0
        self._store = store
        self._limits = limits
        self._named_by = named_by
        self._is_file = is_file
        self._stack = stack
        self._header, self._value, self._field = bytearray(), bytearray(), bytearray()
        self._field_bytes = 0
        self._disposition: dict[bytes, bytes] = {}
        self._writer: Writer | None = None

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._take,
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _said(self, option: bytes) -> str:
        return self._disposition.get(option, b"").decode(errors="replace")

    def _end_header(self) -> None:
        header = bytes(self._header).lower()
        if header == self._named_by == b"content-id":
            self._disposition = {b"name": bytes(self._value).strip(b" <>")}
        elif header == self._named_by:
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        if self._is_file(self._said(b"name")):
            self._writer = self._stack.enter_context(self._store.writer())

    def _take(self, data: bytes, start: int, end: int) -> None:
        if self._writer:
            self._limits.enforce("file_bytes", self._writer.size + end - start, f"'{self._said(b'filename')}'")
            self._writer.write(data[start:end])
        else:
            self._field_bytes += end - start
            self._limits.enforce("command_bytes", self._field_bytes, "The command")
            self._field += data[start:end]

    def _end_part(self) -> None:
        name, filename = self._said(b"name"), self._said(b"filename")
        if not self._writer:
            self.form.fields.append((name, bytes(self._field)))
        elif filename or self._writer.size:  # A browser sends a file field that was left blank.
            self.form.files.append((name, Input(filename, self._writer.finish())))
        self._writer, self._disposition = None, {}
        self._field.clear()
