"""Lets a standby forward connections to the active controller, so that a load balancer may send callers to either.

Kubernetes needs this: it sends callers to every pod that is ready, and a rollout ends only when all pods are ready.
Whole TCP connections are forwarded unread. The active controller is the peer whose health service `LEADER` is healthy.
"""

import asyncio
import re
import resource
import socket
import time
from contextlib import closing, suppress
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from ...devices.duty import Duty
from ...messenger.health import LEADER, Health
from ...messenger.network import CLIENT_OPTIONS, checked_address
from ...model.failure import Fault

_SEARCH_INTERVAL = 0.5
"""Seconds between searches for the active controller."""
_PEER_TIMEOUT = 2
"""Seconds that a peer has to answer."""
_CHUNK = 1 << 18
_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|([\da-fA-F]*:){2,7}[\da-fA-F]*", re.ASCII)


class Relay:
    def __init__(self, peers: str, http_port: int, health_address: str, health: Health) -> None:
        """`peers` are host names or addresses, separated by commas. All have the same two ports as this host."""
        if not health_address:
            raise Fault(
                "bad-option", "--peers needs --health, by which it finds the active controller.", "Add --health."
            )
        self._peers = peers.replace(",", " ").split()
        for peer in self._peers:
            if not _HOST.fullmatch(peer):
                raise Fault(
                    "bad-option", f"'{peer}' in --peers is not a host.", "Give a name or address, with no port."
                )
        self._http_port = http_port
        self._health_port = checked_address(health_address).rpartition(":")[2]
        self._health = health
        self._leader: str | None = None
        self._connections: dict[asyncio.Task[None], str] = {}
        """Maps each forwarding task to the leader's address at the time."""
        # Each takes two open files. The HTTP server, the health service and the database need the rest.
        self._max_connections = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 5
        self.duty = Duty("relay", self._find_leader)

    def forward(self, accepted: socket.socket) -> bool:
        """Starts to forward a connection. Returns False if this process must answer it (a standby with 503)."""
        if self._health.leads or not self._leader or len(self._connections) >= self._max_connections:
            return False
        connection = asyncio.create_task(self._pipe(accepted, self._leader))
        self._connections[connection] = self._leader
        connection.add_done_callback(self._connections.pop)
        return True

    async def _find_leader(self) -> float:
        addresses = [] if self._health.leads else await self._addresses()
        answers = await asyncio.gather(*map(self._leads, addresses))
        self._leader = next((address for address, leads in zip(addresses, answers, strict=True) if leads), None)
        if self._leader or self._health.leads:  # A leader that has frozen would keep its callers waiting for ever.
            for connection, address in self._connections.items():
                if address != self._leader:
                    connection.cancel()
        return time.time() + _SEARCH_INTERVAL

    async def _addresses(self) -> list[str]:
        found: set[str] = set()
        for peer in self._peers:
            with suppress(socket.gaierror):  # A service has no addresses until its pods have started.
                entries = await asyncio.get_running_loop().getaddrinfo(peer, None, type=socket.SOCK_STREAM)
                found.update(str(entry[4][0]) for entry in entries)
        return sorted(found)

    async def _leads(self, address: str) -> bool:
        target = f"ipv6:[{address}]" if ":" in address else f"ipv4:{address}"
        with suppress(grpc.aio.AioRpcError):
            async with grpc.aio.insecure_channel(f"{target}:{self._health_port}", CLIENT_OPTIONS) as channel:
                stub: Any = HealthStub(channel)
                answer = await stub.Check(HealthCheckRequest(service=LEADER), timeout=_PEER_TIMEOUT)
                return answer.status == HealthCheckResponse.SERVING
        return False

    async def _pipe(self, accepted: socket.socket, leader: str) -> None:
        with suppress(OSError):  # Either end has gone.
            from_caller, to_caller = await asyncio.open_connection(sock=accepted, limit=_CHUNK)
            with closing(to_caller):
                from_leader, to_leader = await asyncio.open_connection(leader, self._http_port, limit=_CHUNK)
                with closing(to_leader):
                    requests = asyncio.create_task(_copy(from_caller, to_leader))
                    try:
                        await _copy(from_leader, to_caller)
                    finally:
                        requests.cancel()


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(_CHUNK):
            target.write(data)
            await target.drain()
    with suppress(OSError):
        target.write_eof()
