"""Sends and receives a file as a stream of chunks. Disk access and hashing run outside the event loop."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from ..model.document import Blob
from ..proto.tree_pb2 import Chunk
from ..storage.store import Store

_CHUNK_BYTES = 2 << 20


async def chunks_of(path: Path) -> AsyncIterator[Chunk]:
    with path.open("rb") as stream:
        while data := await asyncio.to_thread(stream.read, _CHUNK_BYTES):
            yield Chunk(data=data)


async def store_chunks(store: Store, chunks: AsyncIterable[Chunk]) -> Blob:
    """Stores a file. Each chunk is hashed and written while the next one arrives."""
    loop = asyncio.get_running_loop()
    with store.writer() as writer:
        writing = loop.run_in_executor(None, writer.write, b"")
        try:
            async for chunk in chunks:
                await writing
                writing = loop.run_in_executor(None, writer.write, chunk.data)
            await writing
        finally:
            writing.cancel()
        return await asyncio.to_thread(writer.finish)
