"""A child's link to its parent, dialled again whenever it ends."""

import asyncio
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
from .ferry import Ferry
from .link import Link
from .wiring import VERSION, Wiring

log = structlog.get_logger()
_decoder = msgspec.msgpack.Decoder(list[Down])


class Child(Protocol):
    def parent_found(self, tell: Callable[[list[Up]], None]) -> None: ...
    def from_parent(self, messages: list[Down]) -> None: ...
    def parent_lost(self) -> None: ...


class Uplink:
    def __init__(self, wiring: Wiring, store: Store, parent: Device, device: Device, child: Child) -> None:
        self._wiring = wiring
        self._store = store
        self._parent = parent
        self._device = device
        self._child = child
        self._link: Link[Down] | None = None
        self._ferry: Ferry | None = None
        self._trouble = ""
        # In hexadecimal, since gRPC metadata is ASCII and names need not be.
        self._claims = grpc.aio.Metadata(
            ("parent", parent.path.encode().hex()), ("device", device.path.encode().hex()), ("version", VERSION)
        )

    async def run(self) -> None:
        while True:
            try:
                await self._connect()
                trouble = "The parent closed the link."
            except grpc.aio.AioRpcError as error:
                trouble = error.details() or error.code().name
            except (TimeoutError, asyncio.InvalidStateError):  # The latter is gRPC's word for a write after the end.
                trouble = "The parent does not answer."
            except Fault as fault:
                trouble = str(fault)
            if trouble != self._trouble:
                log.warning("waiting for the parent", device=self._device.path, reason=trouble)
            self._trouble = trouble
            await asyncio.sleep(0.25)

    async def flushed(self) -> None:
        """Wait until all that the child has said is on its way."""
        if self._ferry:
            await self._ferry.flushed()
        if self._link:
            await self._link.flushed.wait()

    async def _connect(self) -> None:
        host = self._parent.host
        silence = None if host == self._device.host else self._wiring.topology.silence
        async with AsyncExitStack() as stack:
            channel = await stack.enter_async_context(self._wiring.dial(host))
            dial: Any = channel.stream_stream("/oakgall.Tree/Link", Batch.SerializeToString, Batch.FromString)
            stream = dial(metadata=self._claims)
            async with asyncio.timeout(silence):
                if not isinstance(await stream.read(), Batch):
                    return
            if self._trouble:
                log.info("joined the parent", device=self._device.path)
            self._trouble = ""
            link = self._link = Link[Down](stream, _decoder, silence)
            hear, tell = self._child.from_parent, link.send
            if silence:
                files = await stack.enter_async_context(self._wiring.dial(host))
                self._ferry = Ferry(files, self._claims, self._store, hear, tell)
                stack.callback(self._ferry.close)
                hear, tell = self._ferry.down, self._ferry.up
            stack.callback(self._child.parent_lost)
            self._child.parent_found(tell)
            await link.run(hear)
