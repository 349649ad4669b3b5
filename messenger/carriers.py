"""The two ways in which a file travels between a parent and a child: over gRPC, or through the S3 bucket."""

import asyncio
from contextlib import suppress
from typing import Any, Protocol

import grpc

from ..model.document import Blob
from ..model.failure import Failure, Fault
from ..proto.tree_pb2 import Chunk, File, Presence
from ..storage.store import Store
from .admission import Claims
from .chunks import chunks_of, store_chunks

_CHANGED = Failure("transfer-failed", "A file changed on its way between hosts.", "Retry.", "passing")


class Carrier(Protocol):
    async def fetch(self, file: Blob) -> None: ...
    async def push(self, file: Blob, job: int) -> None: ...


class GrpcCarrier:
    """Streams files over gRPC. The receiver hashes them, so the sender checks its copy only after a mismatch."""

    def __init__(self, store: Store, channel: grpc.aio.Channel, claims: Claims) -> None:
        self._download: Any = channel.unary_stream("/oakgall.Tree/Download", File.SerializeToString, Chunk.FromString)
        self._renew: Any = channel.unary_unary("/oakgall.Tree/Renew", File.SerializeToString, Presence.FromString)
        self._upload: Any = channel.stream_unary("/oakgall.Tree/Upload", Chunk.SerializeToString, File.FromString)
        self._metadata = claims.metadata()
        self._store = store

    async def fetch(self, file: Blob) -> None:
        for doubted in False, True:
            chunks = self._download(File(sha256=file.sha256, size=file.size, doubted=doubted), metadata=self._metadata)
            if await store_chunks(self._store, chunks) == file:
                return
        raise Fault.from_failure(_CHANGED)

    async def push(self, file: Blob, job: int) -> None:
        if (await self._renew(File(sha256=file.sha256, size=file.size, job=job), metadata=self._metadata)).present:
            return
        if self._store.has_locally(file) and await self._send(file) == file.sha256:
            return
        await asyncio.to_thread(self._store.verified_path, file)
        raise Fault.from_failure(_CHANGED)

    async def _send(self, file: Blob) -> str:
        """Uploads a file and returns the hash of what arrived.

        It writes chunk by chunk because gRPC, given an iterator, would report a read error as a cancellation.
        """
        call = self._upload(metadata=self._metadata)
        try:
            with suppress(asyncio.InvalidStateError):  # The call has ended, and its status says why.
                async for chunk in chunks_of(self._store.path(file.sha256)):
                    await call.write(chunk)
                await call.done_writing()
            return (await call).sha256
        finally:
            call.cancel()


class BucketCarrier:
    """Passes files through the bucket. `channel` is set if the parent is remote. Only a leaf needs local copies."""

    def __init__(self, store: Store, channel: grpc.aio.Channel | None, claims: Claims, *, leaf: bool) -> None:
        self._store = store
        self._channel = channel
        self._metadata = claims.metadata()
        self._leaf = leaf

    async def fetch(self, file: Blob) -> None:
        if self._channel:
            share: Any = self._channel.unary_unary("/oakgall.Tree/Share", File.SerializeToString, File.FromString)
            await share(File(sha256=file.sha256, size=file.size), metadata=self._metadata)
        if self._leaf:
            await asyncio.to_thread(self._store.verified_path, file)

    async def push(self, file: Blob, job: int) -> None:
        if self._channel:
            await asyncio.to_thread(self._store.hold_for_job, job, file)
            await asyncio.to_thread(self._store.sync, [file])
