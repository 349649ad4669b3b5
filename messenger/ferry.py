"""The child's end of an edge between hosts: holds each message back until its files have crossed."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import grpc
from msgspec.structs import replace

from ..model.document import Blob, files_of
from ..model.failure import Failure, Fault, disk_failure
from ..model.messages import Checkpoint, Down, Finish, Report, Task, Up, Withdraw
from ..proto.tree_pb2 import Chunk, File, Files
from ..storage.store import Store
from .files import chunks_of, store_chunks

_AT_ONCE = 8


class Ferry:
    def __init__(
        self,
        channel: grpc.aio.Channel,
        claims: grpc.aio.Metadata,
        store: Store,
        to_child: Callable[[list[Down]], None],
        to_parent: Callable[[list[Up]], None],
    ) -> None:
        self._download: Any = channel.unary_stream("/oakgall.Tree/Download", File.SerializeToString, Chunk.FromString)
        self._lacking: Any = channel.unary_unary("/oakgall.Tree/Lacking", Files.SerializeToString, Files.FromString)
        self._upload: Any = channel.stream_unary("/oakgall.Tree/Upload", Chunk.SerializeToString, File.FromString)
        self._claims = claims
        self._store = store
        self._to_child = to_child
        self._to_parent = to_parent
        self._arriving: dict[int, asyncio.Task[None]] = {}  # By attempt.
        self._leaving: dict[int, asyncio.Task[None]] = {}  # By attempt, its latest message.
        self._crossing: dict[Blob, asyncio.Task[Failure | None]] = {}
        self._lanes = asyncio.Semaphore(_AT_ONCE)

    def down(self, messages: list[Down]) -> None:
        ready: list[Down] = []
        for message in messages:
            if isinstance(message, Task) and (lacking := self._lacking_here(message)):
                self._arriving[message.attempt] = asyncio.create_task(self._arrive(message, lacking))
            elif isinstance(message, Withdraw) and (arriving := self._arriving.pop(message.attempt, None)):
                arriving.cancel()
                self._to_parent([Finish(message.attempt)])
            else:
                ready.append(message)
        self._to_child(ready)

    def up(self, messages: list[Up]) -> None:
        for message in messages:
            if isinstance(message, Finish | Report):
                before = self._leaving.get(message.attempt)
                files = (
                    files_of(message.documents or ()) if isinstance(message, Finish) else _saved(message.checkpoints)
                )
                if files or before:
                    self._leaving[message.attempt] = asyncio.create_task(self._leave(message, files, before))
                    continue
            self._to_parent([message])

    async def flushed(self) -> None:
        while self._leaving:
            await asyncio.wait(self._leaving.values())

    def close(self) -> None:
        for task in (*self._arriving.values(), *self._leaving.values(), *self._crossing.values()):
            task.cancel()
        self._leaving.clear()

    def _lacking_here(self, task: Task) -> list[Blob]:
        return [file for file in files_of(task.documents) | _saved(task.checkpoints) if not self._store.renew(file)]

    async def _arrive(self, task: Task, files: list[Blob]) -> None:
        failure = await self._cross(files, self._fetch)
        del self._arriving[task.attempt]
        if failure:
            self._to_parent([Finish(task.attempt, failure=failure)])
        else:
            self._to_child([task])

    async def _leave(self, message: Finish | Report, files: set[Blob], before: asyncio.Task[None] | None) -> None:
        failure = await self._cross(files, self._push)
        if before:
            await before
        if failure and isinstance(message, Finish):
            message = replace(message, documents=None, failure=failure)
        elif failure:
            message = replace(message, checkpoints=[])
        self._to_parent([message])
        if self._leaving.get(message.attempt) is asyncio.current_task():
            del self._leaving[message.attempt]

    async def _cross(
        self, files: Iterable[Blob], move: Callable[[Blob], Coroutine[None, None, None]]
    ) -> Failure | None:
        """Move files, each of them once however many messages wait for it."""

        async def cross(file: Blob) -> Failure | None:
            try:
                async with self._lanes:
                    await move(file)
            except grpc.aio.AioRpcError as error:
                code = "corrupt-file" if error.code() is grpc.StatusCode.DATA_LOSS else "transfer-failed"
                return Failure(code, f"A file did not cross between hosts: {error.details()}", "Retry.", "passing")
            except OSError as error:
                return disk_failure(error)
            except Fault as fault:
                return fault.failure
            finally:
                del self._crossing[file]

        for file in set(files) - self._crossing.keys():
            self._crossing[file] = asyncio.create_task(cross(file))
        failures = await asyncio.gather(*(asyncio.shield(self._crossing[file]) for file in files))
        return next(filter(None, failures), None)

    async def _fetch(self, file: Blob) -> None:
        if not self._store.renew(file):
            chunks = self._download(File(sha256=file.sha256, size=file.size), metadata=self._claims)
            _compare(file, (await store_chunks(self._store, chunks)).sha256)

    async def _push(self, file: Blob) -> None:
        asked = Files(files=[File(sha256=file.sha256, size=file.size)])
        if (await self._lacking(asked, metadata=self._claims)).files:
            path = await asyncio.to_thread(self._store.verified, file)
            _compare(file, (await self._upload(chunks_of(path), metadata=self._claims)).sha256)


def _saved(checkpoints: list[Checkpoint]) -> set[Blob]:
    return files_of(document for checkpoint in checkpoints for document in checkpoint.documents)


def _compare(file: Blob, arrived: str) -> None:
    if arrived != file.sha256:
        raise Fault("transfer-failed", "A file changed on its way between hosts.", "Retry.", "passing")
