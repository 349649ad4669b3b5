"""Accepts HTTP connections. Left to itself, uvicorn would accept them until the process could open no more files."""

import asyncio
import resource
import socket
import time
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import uvicorn
from starlette.types import ASGIApp

from ....devices.duty import Duty
from .connection import Connection
from .connection_table import ConnectionTable
from .tls import Certificate

_BATCH = 50
"""How many connections are opened or checked before other tasks get to run."""


@dataclass(frozen=True)
class Listener:
    bound: socket.socket
    timeout: float = 60
    """How many seconds an upload or a download may stall."""
    certificate: Certificate | None = None
    diverts: Callable[[socket.socket], bool] | None = None
    """Is called with each new connection, and returns True if it has taken the connection over."""


@asynccontextmanager
async def serve(application: ASGIApp, listener: Listener) -> AsyncGenerator[None]:
    server = _Server(application, listener)
    running = asyncio.create_task(server.serve(sockets=[]))
    duties = Duty("accept connections", server.accept), Duty("connection deadlines", server.check_deadlines)
    tasks = [asyncio.create_task(duty.run()) for duty in duties]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        listener.bound.close()
        server.should_exit = True
        await running


class _Server(uvicorn.Server):
    def __init__(self, application: ASGIApp, listener: Listener) -> None:
        config = uvicorn.Config(
            application,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._listener = listener
        # A quarter of the open files is kept for engines, the database and the store. Each connection may need two:
        # its socket, and the file that is being uploaded or downloaded.
        open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._table = ConnectionTable[Connection](capacity=open_files * 3 // 4 // 2)
        # Connections inherit these options. The kernel then closes one whose client is gone or does not read.
        listener.bound.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listener.bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(listener.timeout * 1000))
        listener.bound.setblocking(False)

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # The tree drains before the server stops, so uvicorn must not handle the signals.

    async def accept(self) -> float:
        listener = self._listener
        for _ in range(_BATCH):
            accepted, _ = await asyncio.get_running_loop().sock_accept(listener.bound)
            if listener.diverts and listener.diverts(accepted):
                continue
            await self._make_room()
            tls = listener.certificate.context() if listener.certificate else None
            Connection(self, listener.timeout, self._table).open(accepted, tls)
        return time.time()

    async def _make_room(self) -> None:
        """Evicts connections until one more fits. Meanwhile, new connections wait in the kernel's queue."""
        while self._table.full:
            if connection := self._table.next_to_evict():
                connection.abort()
            else:
                await asyncio.sleep(0.02)

    async def check_deadlines(self) -> float:
        connections = self._table.connections()
        for start in range(0, len(connections), _BATCH):
            for connection in connections[start : start + _BATCH]:
                connection.check_deadline(time.monotonic())
            await asyncio.sleep(0)
        return time.time() + 1
