"""One HTTP connection: uvicorn's protocol, with limits on the time and memory that a client can take up."""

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
"""For a new connection to begin a request, and again for that request's line and headers."""
_HEAD_BYTES = 64 << 10
_HEADER_COUNT = 200
_PROGRESS_BYTES = 1 << 10
"""An upload that brings less than this within the timeout has stalled."""
_PIPELINED_REQUESTS = 16
_TLS_CLOSE_SECONDS = 600
"""After this, asyncio drops what a closed TLS connection has not sent. Its default would cut slow downloads short."""

_MALFORMED = Failure("bad-request", "The request is not valid HTTP/1.1.", "Check that its address is percent-encoded.")
_TIMED_OUT = Failure("request-timeout", "The request stopped arriving before its end.", "Send it again.", "passing")
_HEAD_TOO_LARGE = Failure(
    "headers-too-large",
    f"The request's address and headers are past the limit of {_HEAD_BYTES:,} bytes or {_HEADER_COUNT} headers.",
    "Send long values in the body.",
)


class Connection(HttpToolsProtocol):
    """It has a deadline while it is the client's turn to send, and none while the client waits for its answer."""

    def __init__(self, server: Server, timeout: float, table: ConnectionTable["Connection"]) -> None:
        super().__init__(server.config, server.server_state, app_state={"reserve": partial(table.reserve, self)})
        self._timeout = timeout
        self._head_timeout = min(timeout, _HEAD_SECONDS)
        self._table = table
        self._deadline = time.monotonic() + self._head_timeout
        self._reading_head = False
        self._head_bytes = 0
        self._body_bytes = 0
        """Since the deadline was last moved."""
        self._unreported_bytes = 0
        """Since the parser last reported anything. It holds an unfinished header or trailer in memory."""

    def open(self, accepted: socket.socket, tls: SSLContext | None) -> None:
        async def opening() -> None:
            flushing = _TLS_CLOSE_SECONDS if tls else None
            try:
                await self.loop.connect_accepted_socket(lambda: self, accepted, ssl=tls, ssl_shutdown_timeout=flushing)
            except (OSError, asyncio.CancelledError):  # The TLS handshake failed, or was aborted.
                self._table.remove(self)

        self._table.add(self)
        self._opening = self.loop.create_task(opening())

    def abort(self) -> None:
        self._table.remove(self)
        self._opening.cancel()
        if self.transport:
            self.transport.abort()

    def check_deadline(self, now: float) -> None:
        if self._answering() and not self._awaiting_body():
            self._deadline = now + self._timeout
        elif now > self._deadline:
            self._time_out()

    def _time_out(self) -> None:
        stalled = self._reading_head or self._answering()
        if stalled and not self.transport.is_closing():
            self._refuse(_TIMED_OUT)
        elif stalled or not self.cycle:  # It has sent nothing, or does not take part in closing its TLS session.
            self.abort()
        elif not self.transport.is_closing():
            self.transport.close()  # The rest of its last answer is still sent.

    def _answering(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete

    def _awaiting_body(self) -> bool:
        return self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _refuse(self, failure: Failure) -> None:
        """Close the connection. The client is told why, unless that would land in the place of another answer."""
        cycle = self.cycle
        if not self._answering() or (cycle.more_body and not cycle.response_started and not self.pipeline):
            response = problem_response(failure)
            status = f"HTTP/1.1 {response.status_code} {HTTPStatus(response.status_code).phrase}".encode()
            headers = [b": ".join(header) for header in response.raw_headers]
            self.transport.write(b"\r\n".join([status, *headers, b"connection: close", b"", response.body]))
        self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        self._table.remove(self)
        self.app_state.clear()  # It refers to this object, which would otherwise wait for the garbage collector.

    def data_received(self, data: bytes) -> None:
        if self.transport.is_closing() or (self._answering() and not (self.cycle.keep_alive or self.cycle.more_body)):
            return  # The connection's last request has come.
        self._unset_keepalive_if_required()
        self._unreported_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._ignore_upgrade(rest=data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            if self._answering() and not self.cycle.more_body:
                self.cycle.keep_alive = False  # The complete requests before this one still get their answers.
            else:
                self._refuse(error.__context__.failure if isinstance(error.__context__, Fault) else _MALFORMED)
        else:
            if self._unreported_bytes > _HEAD_BYTES:
                self._refuse(_HEAD_TOO_LARGE)

    def _ignore_upgrade(self, rest: bytes) -> None:
        """Java and `curl --http2` offer an upgrade to HTTP/2, and httptools then skips the request's body.

        A server may ignore the offer (RFC 9110, section 7.8), so the request is parsed again without it.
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
        if self.parser.get_method() == b"CONNECT":  # The parser takes it for an upgrade, whatever its headers.
            raise Fault.from_failure(_MALFORMED)
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._reading_head, self._unreported_bytes = False, 0
            self._deadline = time.monotonic() + self._timeout

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._unreported_bytes = 0
        self._body_bytes += len(body)
        if self._body_bytes >= _PROGRESS_BYTES:
            self._body_bytes, self._deadline = 0, time.monotonic() + self._timeout

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._table.release(self)
        self._deadline = time.monotonic() + self.timeout_keep_alive
