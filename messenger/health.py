"""A host's answers to gRPC's standard health check.

The service with the empty name is healthy while the process runs. A device's path is healthy while that device is
linked to its parent. `/` is healthy while all of the host's devices are linked and the host has enough resources.
`/leader` is healthy while the host is the active controller.
"""

from collections.abc import AsyncGenerator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse

from ..model.failure import Fault
from ..topology.checks import checked_address
from .network import server_options
from .shortage import shortage

READY, LEADER = "/", "/leader"


class _Servicer(health.aio.HealthServicer):  # pyright: ignore
    async def Check(self, request: Any, context: Any) -> Any:
        if request.service == READY and shortage.is_present():
            return HealthCheckResponse(status=HealthCheckResponse.NOT_SERVING)
        return await super().Check(request, context)  # pyright: ignore


class Health:
    def __init__(self) -> None:
        self._servicer: Any = _Servicer()
        self._unlinked: set[str] = set()
        self.leads = False

    def add_to(self, server: grpc.aio.Server) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._servicer, server)  # pyright: ignore

    async def set_linked(self, devices: Iterable[str], linked: bool) -> None:
        for device in devices:
            if linked:
                self._unlinked.discard(device)
            else:
                self._unlinked.add(device)
            await self._set(device, linked)
        await self._set(READY, not self._unlinked)

    async def expect(self, devices: Iterable[str]) -> None:
        """Sets the host's devices, none of which is linked yet."""
        self._unlinked.clear()
        await self.set_linked(devices, linked=False)

    @asynccontextmanager
    async def leading(self) -> AsyncGenerator[None]:
        self.leads = True
        try:
            await self._set(LEADER, True)
            yield
        finally:
            self.leads = False
            await self._set(LEADER, False)

    @asynccontextmanager
    async def serving(self, address: str) -> AsyncGenerator[None]:
        """Serves health checks on a separate port if one is given, because Kubernetes probes cannot use TLS."""
        if not address:
            yield
            return
        server = grpc.aio.server(options=[*server_options(1 / 16), ("grpc.max_connection_idle_ms", 10_000)])
        self.add_to(server)
        try:
            server.add_insecure_port(checked_address(address))
        except RuntimeError:
            raise Fault("bad-option", f"Cannot listen on {address}.", "Choose another --health HOST:PORT.") from None
        await self._set(READY, False)
        await self._set(LEADER, False)
        await server.start()
        try:
            yield
        finally:
            await server.stop(None)

    async def _set(self, service: str, serving: bool) -> None:
        await self._servicer.set(service, HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING)
