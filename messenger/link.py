"""One end of the stream between a parent and a child."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar, cast

import msgspec

from ..model.failure import INTERNAL_ERROR
from ..model.messages import Finish, Message, Task
from ..proto.tree_pb2 import Batch

Received = TypeVar("Received", bound=Message)

_encode = msgspec.msgpack.Encoder().encode
_UNENCODABLE = (TypeError, ValueError, OverflowError)


class Stream(Protocol):
    async def read(self) -> Any: ...
    async def write(self, message: Batch, /) -> None: ...


class Link(Generic[Received]):
    """Sends and receives batches. `silence` is the heartbeat timeout in seconds, or None within one process."""

    def __init__(self, stream: Stream, decoder: msgspec.msgpack.Decoder[list[Received]], silence: float | None) -> None:
        self._stream = stream
        self._decoder = decoder
        self._silence = silence
        self._queued: list[Message] = []
        self._waiting = asyncio.Event()
        self._error: BaseException | None = None
        self.flushed = asyncio.Event()

    def send(self, messages: Iterable[Message]) -> None:
        self._queued += messages
        self._waiting.set()
        self.flushed.clear()

    def fail(self, error: BaseException) -> None:
        """Ends the link after an error that may have lost a message. The parent then reschedules the link's tasks."""
        self._error = error
        self._waiting.set()

    async def run(self, receive: Callable[[list[Received]], None]) -> None:
        """Carries messages both ways until the link ends. Raises `TimeoutError` if the heartbeats stop."""
        halves = [asyncio.create_task(self._read(receive)), asyncio.create_task(self._write(receive))]
        try:
            done, _ = await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
            for half in done:
                if not half.cancelled():  # gRPC cancels one half when the call ends during the other.
                    half.result()
        finally:
            self.flushed.set()
            for half in halves:
                half.cancel()

    async def _read(self, receive: Callable[[list[Received]], None]) -> None:
        while True:
            async with asyncio.timeout(self._silence):
                batch = await self._stream.read()
            if not isinstance(batch, Batch):
                return
            if messages := batch.messages:
                receive(self._decoder.decode(messages))

    async def _write(self, receive: Callable[[list[Received]], None]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            heartbeat = loop.call_later(self._silence / 4, self._waiting.set) if self._silence else None
            if not self._queued:
                self.flushed.set()
            await self._waiting.wait()
            if heartbeat:
                heartbeat.cancel()
            if self._error:
                raise self._error
            self._waiting.clear()
            messages, self._queued = self._queued, []
            try:
                encoded = _encode(messages) if messages else b""
            except _UNENCODABLE:
                encoded = _encode([sent for each in messages for sent in self._encodable(each, receive)])
            await self._stream.write(Batch(messages=encoded))

    def _encodable(self, message: Message, receive: Callable[[list[Received]], None]) -> list[Message]:
        """Fails the task of a message that cannot be encoded. Ending the link would only cause it to be resent."""
        try:
            _encode(message)
        except _UNENCODABLE as error:
            log_unexpected(error, f"A {type(message).__name__} message cannot be encoded")
            if isinstance(message, Task):
                receive([cast(Received, Finish(message.attempt, failure=INTERNAL_ERROR))])
            return [Finish(message.attempt, failure=INTERNAL_ERROR)] if isinstance(message, Finish) else []
        return [message]


def log_unexpected(error: Exception, message: str) -> None:
    """Passes a caught exception to the event loop's handler, through which the host logs and counts it."""
    asyncio.get_running_loop().call_exception_handler({"message": message, "exception": error})
