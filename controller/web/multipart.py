"""Reads a multipart request. Its files are streamed into the store, so their size does not affect memory."""

import asyncio
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from email.errors import HeaderParseError
from email.header import decode_header
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from ...model.charsets import find_codec
from ...model.document import Blob
from ...model.failure import Fault
from ...model.limits import Limits
from ...storage.store import Store, StoreWriter
from ..jobs.services import JobServices
from .call import SMALL_BODY, Call
from .texts import check_parameter_count, without_nul

_BATCH = 1 << 20
"""How many bytes are passed to a thread at a time."""
_FEW_PARTS = 32
"""Storing more files than this would block the event loop, however small they are."""


class PartHeaders(NamedTuple):
    """A part of a form has a `name` and perhaps a `filename`. A part of an MTOM message has a `content_id`."""

    name: str = ""
    filename: str = ""
    content_id: str = ""
    charset: str = ""


class MimePart(NamedTuple):
    headers: PartHeaders
    content: Blob | bytes
    """Only files go into the store. Any other part stays in memory, because it may contain a password."""


async def read_parts(call: Call[JobServices], is_file: Callable[[PartHeaders], bool]) -> list[MimePart]:
    with ExitStack() as open_file:
        collector = _PartCollector(call.controller.store, call.limits, is_file, open_file)
        try:
            await _feed(collector.parser(call.media_parameter("boundary")), call)
        except FormParserError:
            remedy = "Check the parts' headers, and that the boundary is the one that the Content-Type names."
            raise Fault("bad-request", "The multipart request is malformed.", remedy) from None
    if not collector.complete:
        raise Fault("bad-request", "The multipart request is cut short: it has no last boundary.", "Send it again.")
    return collector.parts


async def _feed(parser: MultipartParser, call: Call[JobServices]) -> None:
    pending, size = bytearray(), 0
    async for chunk in call.request.stream():
        pending += chunk
        size += len(chunk)
        if len(pending) >= _BATCH:
            await asyncio.to_thread(parser.write, bytes(pending))
            pending.clear()
    if size <= SMALL_BODY and pending.count(b"\r\n--") <= _FEW_PARTS:
        parser.write(bytes(pending))
    else:
        await asyncio.to_thread(parser.write, bytes(pending))


class _PartCollector:
    """Assembles parts from the pieces that the parser passes to its callbacks."""

    def __init__(
        self, store: Store, limits: Limits, is_file: Callable[[PartHeaders], bool], open_file: ExitStack
    ) -> None:
        self.parts: list[MimePart] = []
        self.complete = False
        self._store = store
        self._limits = limits
        self._is_file = is_file
        self._open_file = open_file
        self._bytes_in_memory = 0
        self._parts_in_memory = 0
        self._header_name, self._header_value = bytearray(), bytearray()
        self._headers: dict[bytes, bytes] = {}
        self._part = PartHeaders()
        self._content: StoreWriter | bytearray = bytearray()

    def parser(self, boundary: str) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._buffer(self._header_name, data[start:end]),
                "on_header_value": lambda data, start, end: self._buffer(self._header_value, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._add_content,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _buffer(self, buffer: bytearray, piece: bytes) -> None:
        self._bytes_in_memory += len(piece)
        self._limits.enforce("command_bytes", self._bytes_in_memory, "The command")
        buffer += piece

    def _end_header(self) -> None:
        self._headers[bytes(self._header_name).lower()] = bytes(self._header_value).strip()
        self._header_name.clear()
        self._header_value.clear()

    def _begin_content(self) -> None:
        encoding = self._headers.get(b"content-transfer-encoding", b"binary").lower().decode("latin-1")
        if encoding in ("base64", "quoted-printable"):  # The encoded text would be mistaken for the file.
            message = f"A part has the Content-Transfer-Encoding {encoding}, which is not supported."
            raise Fault("bad-request", message, "Send the part as binary.")
        self._part = _parse_headers(self._headers)
        self._headers = {}
        if self._is_file(self._part):
            self._content = self._open_file.enter_context(self._store.writer())
        else:
            self._content = bytearray()
            self._parts_in_memory += 1
            check_parameter_count(self._parts_in_memory)

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        if isinstance(self._content, bytearray):
            self._buffer(self._content, data[start:end])
        else:
            name = self._part.filename or self._part.content_id or self._part.name
            self._limits.enforce("file_bytes", self._content.size + end - start, f"'{name}'")
            self._content.write(data[start:end])

    def _end_part(self) -> None:
        content = bytes(self._content) if isinstance(self._content, bytearray) else self._content.finish()
        self.parts.append(MimePart(self._part, content))
        self._open_file.close()

    def _end(self) -> None:
        self.complete = True


def _parse_headers(headers: dict[bytes, bytes]) -> PartHeaders:
    disposition = headers.get(b"content-disposition", b"")
    _, options = parse_options_header(disposition)
    _, type_options = parse_options_header(headers.get(b"content-type"))
    filename = _filename(disposition, plain=options.get(b"filename", b""))
    return PartHeaders(
        name=without_nul(options.get(b"name", b"").decode(errors="replace"), "A part's name"),
        filename=without_nul(filename, "A file's name"),
        content_id=headers.get(b"content-id", b"").decode(errors="replace").strip("<>"),
        charset=type_options.get(b"charset", b"").decode("latin-1"),
    )


def _filename(disposition: bytes, plain: bytes) -> str:
    """Returns `filename*` if it is present and can be decoded, and otherwise `filename`."""
    try:
        if extended := _extended_filename(disposition):
            return extended
    except Fault:
        if not plain:
            raise
    return _plain_filename(plain)


def _extended_filename(disposition: bytes) -> str:
    """Decodes the parameter `filename*` (RFC 8187). python-multipart skips it, so it is renamed before parsing."""
    renamed, found = re.subn(rb"(?i)filename\*", b"extended-filename", disposition)
    value = parse_options_header(renamed)[1].get(b"extended-filename", b"") if found else b""
    match value.split(b"'", 2):
        case charset, _, name:
            return _decode_filename(unquote_to_bytes(name), charset.decode("latin-1") or "utf-8")
        case _:
            return ""


def _plain_filename(value: bytes) -> str:
    """Decodes `filename`. .NET encodes non-ASCII names as in RFC 2047, and browsers and curl write `"` as `%22`."""
    name = value.decode(errors="replace")
    if name.startswith("=?") and name.isascii():
        with suppress(HeaderParseError):  # The name only looks as if it were encoded.
            name = "".join(
                word if isinstance(word, str) else _decode_filename(word, charset or "utf-8")
                for word, charset in decode_header(name)
            )
    return name.replace("%22", '"')


def _decode_filename(content: bytes, charset: str) -> str:
    if codec := find_codec(charset):
        with suppress(UnicodeError):
            return content.decode(codec)
    raise Fault("bad-request", f"A file's name cannot be read in the charset '{charset}'.", "Send the name as UTF-8.")
