"""One HTTP connection: uvicorn's protocol, with limits on the time and memory that a client can use.

uvicorn has no settings for these limits, so this extends a class that is not part of its public API. That is why its
version has an upper bound. tests/controller/web/test_library_internals.py lists what is used here.
"""

import asyncio
import socket
import time
from functools import partial
from http import HTTPStatus
from ssl import SSLContext

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import Server

from ....model.failure import Failure, Fault
from ..problems import problem_response
from .connection_table import ConnectionTable

_HEAD_SECONDS = 20
"""The time that a new connection has to begin a request, and then to send the request line and headers."""
_HEAD_BYTES = 64 << 10
_HEADER_COUNT = 200
_PROGRESS_BYTES = 1 << 10
"""An upload has stalled if fewer bytes than this arrive within the timeout."""
_PIPELINED_REQUESTS = 16
_TLS_CLOSE_SECONDS = 600
"""After this time, asyncio drops the unsent data of a closed TLS connection. Its default would cut slow downloads."""

_MALFORMED = Failure("bad-request", "The request is not valid HTTP/1.1.", "Check that its URL is percent-encoded.")
_TIMED_OUT = Failure("request-timeout", "The rest of the request did not arrive in time.", "Send it again.", "passing")
_HEAD_TOO_LARGE = Failure(
    "headers-too-large",
    f"The request's URL and headers exceed the limit of {_HEAD_BYTES:,} bytes or {_HEADER_COUNT} headers.",
    "Send long values in the body.",
)


class Connection(HttpToolsProtocol):
    """A connection has a deadline while the client should be sending, but not while it waits for a response."""

    def __init__(self, server: Server, timeout: float, table: ConnectionTable["Connection"]) -> None:
        super().__init__(server.config, server.server_state, app_state={"reserve": partial(table.reserve, self)})
        self._timeout = timeout
        self._head_timeout = min(timeout, _HEAD_SECONDS)
        self._table = table
        self._deadline = time.monotonic() + self._head_timeout
        self._reading_head = False
        self._head_bytes = 0
        self._body_bytes = 0
        """Body bytes received since the deadline was last extended."""
        self._buffered_bytes = 0
        """Bytes received since the parser last called back. It keeps an unfinished header or trailer in memory."""

    def open(self, accepted: socket.socket, tls: SSLContext | None) -> None:
        async def connect() -> None:
            linger = _TLS_CLOSE_SECONDS if tls else None
            try:
                await self.loop.connect_accepted_socket(lambda: self, accepted, ssl=tls, ssl_shutdown_timeout=linger)
            except (OSError, asyncio.CancelledError):  # The TLS handshake failed, or was aborted.
                self._table.remove(self)

        self._table.add(self)
        self._connecting = self.loop.create_task(connect())

    def abort(self) -> None:
        self._table.remove(self)
        self._connecting.cancel()
        if self.transport:
            self.transport.abort()

    def check_deadline(self, now: float) -> None:
        if self._has_open_request() and not self._awaiting_body():
            self._deadline = now + self._timeout
        elif now > self._deadline:
            self._time_out()

    def _time_out(self) -> None:
        stalled = self._reading_head or self._has_open_request()
        if stalled and not self.transport.is_closing():
            self._reject(_TIMED_OUT)
        elif stalled or not self.cycle:  # The client has sent nothing, or does not finish the TLS shutdown.
            self.abort()
        elif not self.transport.is_closing():
            self.transport.close()  # This still sends the rest of the last response.

    def _has_open_request(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete

    def _awaiting_body(self) -> bool:
        return self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _reject(self, failure: Failure) -> None:
        """Closes the connection. It first sends the error, unless that would be mistaken for another response."""
        cycle = self.cycle
        if not self._has_open_request() or (cycle.more_body and not cycle.response_started and not self.pipeline):
            response = problem_response(failure)
            status = f"HTTP/1.1 {response.status_code} {HTTPStatus(response.status_code).phrase}".encode()
            headers = [b": ".join(header) for header in response.raw_headers]
            self.transport.write(b"\r\n".join([status, *headers, b"connection: close", b"", response.body]))
        self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._table.remove(self)
        self.app_state.clear()  # This breaks a reference cycle, so that the connection is freed at once.

    def data_received(self, data: bytes) -> None:
        if self.transport.is_closing() or (
            self._has_open_request() and not (self.cycle.keep_alive or self.cycle.more_body)
        ):
            return  # The connection accepts no further request.
        self._buffered_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._ignore_upgrade(rest=data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            if self._has_open_request() and not self.cycle.more_body:
                self.cycle.keep_alive = False  # The complete requests before this one still get responses.
            else:
                self._reject(error.__context__.failure if isinstance(error.__context__, Fault) else _MALFORMED)
        else:
            if self._buffered_bytes > _HEAD_BYTES:
                self._reject(_HEAD_TOO_LARGE)

    def _ignore_upgrade(self, rest: bytes) -> None:
        """Parses the request again without its `Upgrade` header, which a server may ignore (RFC 9110, section 7.8).

        Java and `curl --http2` offer an upgrade to HTTP/2, and httptools then skips the request's body.
        """
        line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([line, *headers, b"", rest]))

    # The parser calls the following methods. An exception in one of them stops it.

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= _PIPELINED_REQUESTS:
            raise OverflowError("The client must send its further requests on another connection.")
        super().on_message_begin()
        self._reading_head, self._head_bytes = True, 0
        self._deadline = time.monotonic() + self._head_timeout

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_bytes += len(name) + len(value)
        if self._head_bytes > _HEAD_BYTES or len(self.headers) >= _HEADER_COUNT:
            raise Fault.from_failure(_HEAD_TOO_LARGE)
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.url) + self._head_bytes > _HEAD_BYTES:
            raise Fault.from_failure(_HEAD_TOO_LARGE)
        if self.parser.get_method() == b"CONNECT":  # The parser always treats this method as an upgrade.
            raise Fault.from_failure(_MALFORMED)
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._reading_head, self._buffered_bytes = False, 0
            self._deadline = time.monotonic() + self._timeout

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._buffered_bytes = 0
        self._body_bytes += len(body)
        if self._body_bytes >= _PROGRESS_BYTES:
            self._body_bytes, self._deadline = 0, time.monotonic() + self._timeout

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._table.release(self)
        if self.timeout_keep_alive_task:  # The deadline replaces uvicorn's own timer for idle connections.
            self.timeout_keep_alive_task.cancel()
        self._deadline = time.monotonic() + self.timeout_keep_alive
