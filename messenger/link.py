"""One end of the stream between a parent and a child."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from ..model.messages import Message
from ..proto.tree_pb2 import Batch

Heard = TypeVar("Heard", bound=Message)

_encode = msgspec.msgpack.Encoder().encode


class Stream(Protocol):
    async def read(self) -> Any: ...
    async def write(self, message: Batch, /) -> None: ...


class Link(Generic[Heard]):
    """`silence` is how long the other end may say nothing. Within one process there is no need for heartbeats."""

    def __init__(self, stream: Stream, decoder: msgspec.msgpack.Decoder[list[Heard]], silence: float | None) -> None:
        self._stream = stream
        self._decoder = decoder
        self._silence = silence
        self._queued: list[Message] = []
        self._waiting = asyncio.Event()
        self.flushed = asyncio.Event()

    def send(self, messages: Iterable[Message]) -> None:
        self._queued += messages
        self._waiting.set()
        self.flushed.clear()

    async def run(self, hear: Callable[[list[Heard]], None]) -> None:
        """Carry messages both ways until the link ends. Raises `TimeoutError` if the other end falls silent."""
        halves = [asyncio.create_task(self._read(hear)), asyncio.create_task(self._write())]
        try:
            done, _ = await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
            for half in done:
                if not half.cancelled():  # gRPC cancels the one half when the call ends under the other.
                    half.result()
        finally:
            self.flushed.set()
            for half in halves:
                half.cancel()

    async def _read(self, hear: Callable[[list[Heard]], None]) -> None:
        while True:
            async with asyncio.timeout(self._silence):
                batch = await self._stream.read()
            if not isinstance(batch, Batch):
                return
            if messages := batch.messages:
                hear(self._decoder.decode(messages))

    async def _write(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            heartbeat = loop.call_later(self._silence / 4, self._waiting.set) if self._silence else None
            if not self._queued:
                self.flushed.set()
            await self._waiting.wait()
            if heartbeat:
                heartbeat.cancel()
            self._waiting.clear()
            messages, self._queued = self._queued, []
            await self._stream.write(Batch(messages=_encode(messages) if messages else b""))
