"""A child's link to its parent. It reconnects whenever the link ends."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any, Protocol

import grpc
import msgspec
import structlog

from ..model.failure import Fault
from ..model.messages import Down, Up
from ..proto.tree_pb2 import Batch
from ..storage.store import Store
from ..topology.tree import Device
from .admission import Claims
from .carriers import BucketCarrier, Carrier, GrpcCarrier
from .file_gate import FileGate
from .health import Health
from .link import Link
from .network import Network

log = structlog.get_logger()
_decoder = msgspec.msgpack.Decoder(list[Down])

_RECONNECT_DELAY = 0.25
_CONNECT_TIMEOUT = 5
"""Seconds for which a parent may leave a call unanswered before the next of its addresses is tried."""


class Child(Protocol):
    def parent_found(self, send: Callable[[list[Up]], None]) -> None: ...
    def from_parent(self, messages: list[Down]) -> None: ...
    def parent_lost(self) -> None: ...


class Uplink:
    def __init__(
        self, network: Network, store: Store, health: Health, parent: Device, device: Device, child: Child
    ) -> None:
        self._network = network
        self._store = store
        self._health = health
        self._parent = parent
        self._device = device
        self._child = child
        self._link: Link[Down] | None = None
        self._gate: FileGate | None = None
        self._turn = 0
        self._problems: set[str] = set()
        self._claims = Claims(parent.path, device.path, store.bucket)

    async def run(self) -> float:
        """Connects once, and serves the link until it ends. Returns the time at which to reconnect."""
        turn, self._turn = self._turn, self._turn + 1
        try:
            await self._connect(turn)
            problem = "The parent closed the link."
        except grpc.aio.AioRpcError as error:
            problem = error.details() or error.code().name
        except (TimeoutError, asyncio.InvalidStateError):  # gRPC raises the latter for a write after the end.
            problem = "The parent does not answer."
        except Fault as fault:
            problem = str(fault)
        if problem not in self._problems:
            log.warning("waiting for the parent", device=self._device.path, reason=problem)
        self._problems.add(problem)
        return time.time() + _RECONNECT_DELAY

    async def flushed(self) -> None:
        """Waits until all of the child's messages have been sent."""
        if self._gate:
            await self._gate.flushed()
        if self._link:
            await self._link.flushed.wait()

    async def _connect(self, turn: int) -> None:
        remote = self._parent.host != self._device.host
        async with AsyncExitStack() as stack:
            channel = await stack.enter_async_context(self._network.dial(self._parent.host, turn))
            call: Any = channel.stream_stream("/oakgall.Tree/Link", Batch.SerializeToString, Batch.FromString)
            stream = call(metadata=self._claims.metadata())
            async with asyncio.timeout(_CONNECT_TIMEOUT if remote else None):
                if not isinstance(await stream.read(), Batch):
                    return
            if self._problems:
                log.info("joined the parent", device=self._device.path)
            self._problems.clear()
            for_files = await stack.enter_async_context(self._network.dial(self._parent.host, turn)) if remote else None
            link = Link[Down](stream, _decoder, self._network.topology.declared.silence if remote else None)
            await self._serve(link, self._carrier(for_files))

    async def _serve(self, link: Link[Down], carrier: Carrier | None) -> None:
        self._link = link
        gate = FileGate(carrier, self._store, self._child.from_parent, link.send, link.fail) if carrier else None
        self._gate = gate
        async with AsyncExitStack() as cleanup:  # Each step is taken even if another raises.
            cleanup.push_async_callback(self._health.set_linked, [self._device.path], linked=False)
            if gate:
                cleanup.callback(gate.close)
            cleanup.callback(self._child.parent_lost)
            await self._health.set_linked([self._device.path], linked=True)
            self._child.parent_found(gate.up if gate else link.send)
            await link.run(gate.down if gate else self._child.from_parent)

    def _carrier(self, channel: grpc.aio.Channel | None) -> Carrier | None:
        """Returns None if the child shares its parent's folder, so that no file has to travel."""
        leaf = bool(self._device.function)
        if self._store.bucket and (channel or leaf):
            return BucketCarrier(self._store, channel, self._claims, leaf=leaf)
        return GrpcCarrier(self._store, channel, self._claims) if channel else None
