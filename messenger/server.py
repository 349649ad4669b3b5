"""The gRPC server of a host's parent devices. It links each admitted child to its parent, and transfers files."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Protocol

import grpc
import msgspec
import structlog

from ..model.document import Blob
from ..model.failure import OUT_OF_RESOURCES, Fault, host_failure, is_shortage
from ..model.messages import Up
from ..proto.tree_pb2 import Batch, Chunk, File, Presence
from ..storage.store import SHA256, Store
from .admission import ChildAdmission, Context, is_remote
from .chunks import chunks_of, store_chunks
from .health import Health
from .link import Link
from .network import Network, server_options

log = structlog.get_logger()
_decoder = msgspec.msgpack.Decoder(list[Up])


class Parent(Protocol):
    def child_joined(self, device: str, link: Link[Up], remote: bool) -> str:
        """Returns the name by which the parent knows this link."""
        ...

    def from_child(self, name: str, messages: list[Up]) -> None: ...
    def child_lost(self, name: str) -> None: ...


class TreeServer:
    def __init__(self, network: Network, store: Store, health: Health, parents: dict[str, Parent]) -> None:
        self._network = network
        self._store = store
        self._parents = parents
        self._admission = ChildAdmission(network, parents, store.bucket)
        self._server = grpc.aio.server(options=server_options(1 / 4))
        health.add_to(self._server)

    async def start(self) -> None:
        handlers: dict[str, Any] = {
            "Link": grpc.stream_stream_rpc_method_handler(self._link, Batch.FromString, Batch.SerializeToString),
            "Download": grpc.unary_stream_rpc_method_handler(self._download, File.FromString, Chunk.SerializeToString),
            "Renew": grpc.unary_unary_rpc_method_handler(self._renew, File.FromString, Presence.SerializeToString),
            "Upload": grpc.stream_unary_rpc_method_handler(self._upload, Chunk.FromString, File.SerializeToString),
            "Share": grpc.unary_unary_rpc_method_handler(self._share, File.FromString, File.SerializeToString),
        }
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("oakgall.Tree", handlers)])
        self._network.listen(self._server)
        await self._server.start()

    async def stop(self) -> None:
        await self._server.stop(None)

    async def _link(self, _requests: object, context: Context) -> None:
        claims, remote = await self._admission.admit(context), is_remote(context)
        parent = self._parents[claims.parent]
        link = Link[Up](context, _decoder, self._network.topology.declared.silence if remote else None)
        await context.write(Batch())
        name = parent.child_joined(claims.device.rpartition("/")[2], link, remote)
        try:
            await link.run(lambda messages: parent.from_child(name, messages))
        except TimeoutError:
            log.warning("child fell silent", device=claims.device)
        except grpc.aio.BaseError:
            pass  # The child went away in the middle of a write, which is just another way for a link to end.
        finally:
            parent.child_lost(name)

    async def _download(self, request: File, context: Context) -> AsyncIterator[Chunk]:
        async with self._file_call(context):
            file = _blob(request)
            if request.doubted or not self._store.has_locally(file):
                await asyncio.to_thread(self._store.verified_path, file)
            async for chunk in chunks_of(self._store.path(file.sha256)):
                yield chunk

    async def _renew(self, request: File, context: Context) -> Presence:
        async with self._file_call(context):
            return Presence(present=await asyncio.to_thread(self._renew_if_intact, _blob(request), request.job))

    def _renew_if_intact(self, file: Blob, job: int) -> bool:
        """Renews a file if its hash is right. A power failure can truncate a file that was never synced."""
        self._store.hold_for_job(job, file)
        try:
            return self._store.renew_locally(file) and bool(self._store.verified_path(file))
        except Fault:
            return False

    async def _upload(self, chunks: AsyncIterator[Chunk], context: Context) -> File:
        async with self._file_call(context):
            try:
                file = await store_chunks(self._store, chunks)
            except OSError:
                async for _ in chunks:  # A child that is still sending would get "internal error" instead of the cause.
                    pass
                raise
            return File(sha256=file.sha256, size=file.size)

    async def _share(self, request: File, context: Context) -> File:
        async with self._file_call(context):
            await asyncio.to_thread(self._store.sync, [_blob(request)])
            return request

    @asynccontextmanager
    async def _file_call(self, context: Context) -> AsyncGenerator[None]:
        """Admits the caller, and reports errors with the status codes that tree.proto lists."""
        await self._admission.admit(context)
        try:
            yield
        except Fault as fault:
            statuses = {"store-away": grpc.StatusCode.UNAVAILABLE, "corrupt-file": grpc.StatusCode.DATA_LOSS}
            status = statuses.get(fault.failure.code, grpc.StatusCode.INVALID_ARGUMENT)
            await context.abort(status, fault.failure.message)
        except Exception as error:
            if is_shortage(error):
                await context.abort(grpc.StatusCode.UNAVAILABLE, OUT_OF_RESOURCES.message)
            if isinstance(error, OSError):
                await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, host_failure(error).message)
            raise  # gRPC logs it, and answers UNKNOWN.


def _blob(file: File) -> Blob:
    if not SHA256.fullmatch(file.sha256):
        raise Fault("bad-request", "A file is named by its SHA-256.")
    return Blob(file.sha256, file.size)
