"""A child's link to its parent, dialled again whenever it ends."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from itertools import count
from typing import Any, Protocol

import grpc
import msgspec
import structlog

from ..model.failure import Fault
from ..model.messages import Down, Up
from ..proto.tree_pb2 import Batch
from ..storage.store import Store
from ..topology.tree import Device
from .carriers import Carrier, OverEdge, ThroughBucket
from .ferry import Ferry
from .health import Health
from .link import Link
from .wiring import VERSION, Wiring

log = structlog.get_logger()
_decoder = msgspec.msgpack.Decoder(list[Down])

_GREETING = 5
"""Seconds for which a parent may leave a call unanswered before the next of its addresses is tried."""


class Child(Protocol):
    def parent_found(self, tell: Callable[[list[Up]], None]) -> None: ...
    def from_parent(self, messages: list[Down]) -> None: ...
    def parent_lost(self) -> None: ...


class Uplink:
    def __init__(
        self, wiring: Wiring, store: Store, health: Health, parent: Device, device: Device, child: Child
    ) -> None:
        self._wiring = wiring
        self._store = store
        self._health = health
        self._parent = parent
        self._device = device
        self._child = child
        self._link: Link[Down] | None = None
        self._ferry: Ferry | None = None
        self._troubles: set[str] = set()
        # In hexadecimal, since gRPC metadata is ASCII and names need not be.
        names = {"parent": parent.path, "device": device.path, "bucket": store.bucket}
        self._claims = grpc.aio.Metadata(("version", VERSION), *((k, v.encode().hex()) for k, v in names.items()))

    async def run(self) -> None:
        for turn in count():
            try:
                await self._connect(turn)
                trouble = "The parent closed the link."
            except grpc.aio.AioRpcError as error:
                trouble = error.details() or error.code().name
            except (TimeoutError, asyncio.InvalidStateError):  # The latter is gRPC's word for a write after the end.
                trouble = "The parent does not answer."
            except Fault as fault:
                trouble = str(fault)
            if trouble not in self._troubles:
                log.warning("waiting for the parent", device=self._device.path, reason=trouble)
            self._troubles.add(trouble)
            await asyncio.sleep(0.25)

    async def flushed(self) -> None:
        """Wait until all that the child has said is on its way."""
        if self._ferry:
            await self._ferry.flushed()
        if self._link:
            await self._link.flushed.wait()

    async def _connect(self, turn: int) -> None:
        host, path = self._parent.host, self._device.path
        silence = None if host == self._device.host else self._wiring.topology.silence
        async with AsyncExitStack() as stack:
            channel = await stack.enter_async_context(self._wiring.dial(host, turn))
            dial: Any = channel.stream_stream("/oakgall.Tree/Link", Batch.SerializeToString, Batch.FromString)
            stream = dial(metadata=self._claims)
            async with asyncio.timeout(silence and _GREETING):
                if not isinstance(await stream.read(), Batch):
                    return
            if self._troubles:
                log.info("joined the parent", device=path)
            self._troubles.clear()
            link = self._link = Link[Down](stream, _decoder, silence)
            hear, tell = self._child.from_parent, link.send
            files = await stack.enter_async_context(self._wiring.dial(host, turn)) if silence else None
            if carrier := self._carrier(files):
                self._ferry = Ferry(carrier, self._store, hear, tell)
                stack.callback(self._ferry.close)
                hear, tell = self._ferry.down, self._ferry.up
            await self._health.tell([path], linked=True)
            stack.push_async_callback(self._health.tell, [path], linked=False)
            stack.callback(self._child.parent_lost)
            self._child.parent_found(tell)
            await link.run(hear)

    def _carrier(self, files: grpc.aio.Channel | None) -> Carrier | None:
        leaf = bool(self._device.function)
        if self._store.bucket and (files or leaf):
            return ThroughBucket(self._store, files, self._claims, leaf)
        return files and OverEdge(self._store, files, self._claims)
