"""The parents' end of the tree's service: admits declared children and connects each with its parent."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any, Protocol

import grpc
import msgspec
import structlog

from ..model.document import Blob
from ..model.failure import Fault, disk_failure
from ..model.messages import Up
from ..proto.tree_pb2 import Batch, Chunk, File, Files
from ..storage.store import Store
from .files import chunks_of, store_chunks
from .health import Health
from .link import OPTIONS, Link
from .wiring import VERSION, Wiring

Context = grpc.aio.ServicerContext[Any, Any]

log = structlog.get_logger()
_decoder = msgspec.msgpack.Decoder(list[Up])


class Parent(Protocol):
    def child_joined(self, device: str, link: Link[Up], remote: bool) -> str:
        """Returns the name by which the parent knows this link."""
        ...

    def from_child(self, name: str, messages: list[Up]) -> None: ...
    def child_lost(self, name: str) -> None: ...


class Switchboard:
    def __init__(self, wiring: Wiring, store: Store, health: Health, parents: dict[str, Parent]) -> None:
        self._wiring = wiring
        self._store = store
        self._parents = parents
        self._server = grpc.aio.server(options=OPTIONS)
        self._edges = {(parent.path, child.path): child.host for parent, child in wiring.topology.root.edges()}
        self._logged: set[str] = set()
        health.add_to(self._server)

    async def start(self) -> None:
        handlers: dict[str, Any] = {
            "Link": grpc.stream_stream_rpc_method_handler(self._link, Batch.FromString, Batch.SerializeToString),
            "Download": grpc.unary_stream_rpc_method_handler(self._download, File.FromString, Chunk.SerializeToString),
            "Lacking": grpc.unary_unary_rpc_method_handler(self._lacking, Files.FromString, Files.SerializeToString),
            "Upload": grpc.stream_unary_rpc_method_handler(self._upload, Chunk.FromString, File.SerializeToString),
            "Share": grpc.unary_unary_rpc_method_handler(self._share, File.FromString, File.SerializeToString),
        }
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("oakgall.Tree", handlers)])
        self._wiring.listen(self._server)
        await self._server.start()

    async def stop(self) -> None:
        await self._server.stop(None)

    async def _admit(self, context: Context) -> tuple[str, str, bool]:
        """The paths of the parent and the child, and whether the child is on another host."""
        claims = {key: str(value) for key, value in context.invocation_metadata() or ()}
        dialled, device, bucket = (_text(claims.get(key, "")) for key in ("parent", "device", "bucket"))
        remote = not context.peer().startswith("unix:")
        names = context.auth_context().get("x509_subject_alternative_name", ())
        hosts = [name.decode() for name in names] if remote else [self._wiring.host]
        placed = self._edges.get((dialled, device))
        if claims.get("version") != VERSION:
            refusal = f"The parent runs Oakgall {VERSION}, and the child {claims.get('version')}."
        elif not placed or dialled not in self._parents:
            refusal = f"'{device}' is not a declared child of '{dialled or 'the controller'}' on this host."
        elif placed not in hosts:
            refusal = f"'{device}' belongs on the host '{placed}', but the certificate is for {hosts}."
        elif bucket != self._store.bucket:
            ours, theirs = (each or "a folder" for each in (self._store.bucket, bucket))
            refusal = f"The parent keeps files in {ours}, and the child in {theirs}. Give both the same --storage."
        else:
            refusal = ""
        if refusal:
            if refusal not in self._logged:  # A child that is refused asks again and again.
                self._logged = {refusal} if len(self._logged) > 100 else self._logged | {refusal}
                log.warning("child refused", peer=context.peer(), reason=refusal)
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)
        return dialled, device, remote

    async def _link(self, _requests: object, context: Context) -> None:
        dialled, device, remote = await self._admit(context)
        parent = self._parents[dialled]
        link = Link[Up](context, _decoder, self._wiring.topology.silence if remote else None)
        await context.write(Batch())
        name = parent.child_joined(device.rpartition("/")[2], link, remote)
        try:
            await link.run(lambda messages: parent.from_child(name, messages))
        except TimeoutError:
            log.warning("child fell silent", device=device)
        except grpc.aio.BaseError:
            pass  # The child went away in the middle of a write, which is just another way for a link to end.
        finally:
            parent.child_lost(name)

    async def _download(self, request: File, context: Context) -> AsyncIterator[Chunk]:
        await self._admit(context)
        file = await _blob(request, context)
        try:
            if request.doubted or not self._store.here(file):
                await asyncio.to_thread(self._store.verified, file)
        except Fault as fault:
            await context.abort(grpc.StatusCode.DATA_LOSS, fault.failure.message)
        async for chunk in chunks_of(self._store.path(file.sha256)):
            yield chunk

    async def _lacking(self, request: Files, context: Context) -> Files:
        await self._admit(context)
        return Files(files=[file for file in request.files if not self._store.renew_here(await _blob(file, context))])

    async def _upload(self, chunks: AsyncIterator[Chunk], context: Context) -> File:
        await self._admit(context)
        try:
            file = await store_chunks(self._store, chunks)
        except OSError as error:
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, disk_failure(error).message)
        return File(sha256=file.sha256, size=file.size)

    async def _share(self, request: File, context: Context) -> File:
        await self._admit(context)
        try:
            await asyncio.to_thread(self._store.sync, [await _blob(request, context)])
        except Fault as fault:
            away = fault.failure.code == "store-away"
            await context.abort(grpc.StatusCode.UNAVAILABLE if away else grpc.StatusCode.DATA_LOSS, str(fault))
        return request


def _text(claim: str) -> str:
    return bytes.fromhex(claim).decode(errors="replace")


async def _blob(file: File, context: Context) -> Blob:
    if not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "A file is named by its SHA-256.")
    return Blob(file.sha256, file.size)
