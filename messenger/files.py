"""A file as a stream of chunks, in either direction. The disk and the hash are kept off the event loop."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from ..model.document import Blob
from ..proto.tree_pb2 import Chunk
from ..storage.store import Store

_CHUNK_BYTES = 1 << 20


async def chunks_of(path: Path) -> AsyncIterator[Chunk]:
    with path.open("rb") as stream:
        while data := await asyncio.to_thread(stream.read, _CHUNK_BYTES):
            yield Chunk(data=data)


async def store_chunks(store: Store, chunks: AsyncIterable[Chunk]) -> Blob:
    with store.writer() as writer:
        async for chunk in chunks:
            await asyncio.to_thread(writer.write, chunk.data)
        return await asyncio.to_thread(writer.finish)
