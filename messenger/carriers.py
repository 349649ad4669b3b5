"""The two ways by which a file gets across an edge: over the edge itself, or through the bucket."""

import asyncio
from typing import Any, Protocol

import grpc

from ..model.document import Blob
from ..model.failure import Fault
from ..proto.tree_pb2 import Chunk, File, Files
from ..storage.store import Store
from .files import chunks_of, store_chunks


class Carrier(Protocol):
    async def fetch(self, file: Blob) -> None: ...
    async def push(self, file: Blob) -> None: ...


class OverEdge:
    """The receiver hashes what arrives. So the sender checks its own copy only once that went wrong."""

    def __init__(self, store: Store, channel: grpc.aio.Channel, claims: grpc.aio.Metadata) -> None:
        self._download: Any = channel.unary_stream("/oakgall.Tree/Download", File.SerializeToString, Chunk.FromString)
        self._lacking: Any = channel.unary_unary("/oakgall.Tree/Lacking", Files.SerializeToString, Files.FromString)
        self._upload: Any = channel.stream_unary("/oakgall.Tree/Upload", Chunk.SerializeToString, File.FromString)
        self._claims = claims
        self._store = store

    async def fetch(self, file: Blob) -> None:
        for doubted in False, True:
            chunks = self._download(File(sha256=file.sha256, size=file.size, doubted=doubted), metadata=self._claims)
            if await store_chunks(self._store, chunks) == file:
                return
        raise _changed()

    async def push(self, file: Blob) -> None:
        asked = Files(files=[File(sha256=file.sha256, size=file.size)])
        if not (await self._lacking(asked, metadata=self._claims)).files:
            return
        if self._store.here(file):
            arrived = await self._upload(chunks_of(self._store.path(file.sha256)), metadata=self._claims)
            if arrived.sha256 == file.sha256:
                return
        await asyncio.to_thread(self._store.verified, file)
        raise _changed()


class ThroughBucket:
    """`channel` leads to a parent on another host. Only a leaf needs its files at hand."""

    def __init__(self, store: Store, channel: grpc.aio.Channel | None, claims: grpc.aio.Metadata, leaf: bool) -> None:
        self._share: Any = channel and channel.unary_unary(
            "/oakgall.Tree/Share", File.SerializeToString, File.FromString
        )
        self._claims = claims
        self._store = store
        self._leaf = leaf

    async def fetch(self, file: Blob) -> None:
        if self._share:
            await self._share(File(sha256=file.sha256, size=file.size), metadata=self._claims)
        if self._leaf:
            await asyncio.to_thread(self._store.verified, file)

    async def push(self, file: Blob) -> None:
        if self._share:
            await asyncio.to_thread(self._store.sync, [file])


def _changed() -> Fault:
    return Fault("transfer-failed", "A file changed on its way between hosts.", "Retry.", "passing")
