"""The HTTP server depends on a few internals of uvicorn and asyncio. These tests fail when those change."""

import asyncio
import ssl
from asyncio import sslproto
from unittest.mock import Mock

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

import oakgall.controller.web.server.tls  # noqa: F401 - Importing it sets the size of the buffer.
from oakgall.controller.web.server.connection import Connection


def test_uvicorn_has_the_methods_that_the_server_overrides():
    overridden = {name for name in vars(Connection) if name.startswith("on_")} | {"data_received", "connection_lost"}
    assert overridden <= vars(HttpToolsProtocol).keys()
    assert "capture_signals" in vars(uvicorn.Server)


def test_uvicorn_keeps_the_state_of_a_request_where_the_server_reads_it():
    async def check():
        respond = asyncio.Event()

        async def application(scope, receive, send):
            await respond.wait()
            await send({"type": "http.response.start", "status": 204})
            await send({"type": "http.response.body"})

        server = uvicorn.Server(uvicorn.Config(application, log_config=None, ws="none"))
        protocol = HttpToolsProtocol(server.config, server.server_state, app_state={"key": 1})
        protocol.connection_made(Mock(get_extra_info=lambda *_: None, is_closing=lambda: False))
        protocol.data_received(b"PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
        cycle = protocol.cycle
        assert (protocol.url, protocol.headers[1], cycle.scope["state"]) == (
            b"/a",
            (b"content-length", b"1"),
            {"key": 1},
        )
        assert cycle.more_body and cycle.keep_alive and cycle.waiting_for_100_continue
        assert not (cycle.response_started or cycle.response_complete or protocol.pipeline or protocol.flow.read_paused)

        protocol.data_received(b"a")
        respond.set()
        await asyncio.gather(*server.server_state.tasks)
        assert cycle.response_complete and not cycle.more_body
        assert isinstance(protocol.timeout_keep_alive_task, asyncio.TimerHandle)

    asyncio.run(check())


def test_a_tls_connection_has_a_small_buffer():
    async def buffer_size():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        protocol = sslproto.SSLProtocol(asyncio.get_running_loop(), asyncio.Protocol(), context, None, server_side=True)
        return len(protocol.get_buffer(-1))

    assert asyncio.run(buffer_size()) == 32 << 10
