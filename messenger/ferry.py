"""The child's end of an edge that files must cross: holds each message back until its files have."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from itertools import count

import grpc
import structlog
from msgspec.structs import replace

from ..model.document import Blob, files_of
from ..model.failure import Failure, Fault, disk_failure
from ..model.messages import Checkpoint, Down, Finish, Report, Task, Up, Withdraw
from ..storage.store import CACHE_SECONDS, Store
from .carriers import Carrier

log = structlog.get_logger()

_AT_ONCE = 8
_PATIENCE = 300
"""Seconds for which a bucket or a connection that is away costs a task no attempt."""

_Move = Callable[[Blob], Coroutine[None, None, None]]


class Ferry:
    def __init__(
        self,
        carrier: Carrier,
        store: Store,
        to_child: Callable[[list[Down]], None],
        to_parent: Callable[[list[Up]], None],
    ) -> None:
        self._carrier = carrier
        self._store = store
        self._to_child = to_child
        self._to_parent = to_parent
        self._arriving: dict[int, asyncio.Task[None]] = {}  # By attempt.
        self._leaving: dict[int, asyncio.Task[None]] = {}  # By attempt, its latest message.
        self._brought: dict[int, set[Blob]] = {}  # By attempt, the files that need not go back.
        self._crossing: dict[tuple[_Move, Blob], asyncio.Task[Failure | None]] = {}
        self._renewed: set[tuple[int, Blob]] = set()  # With the job for which that was done.
        self._renewed_since = time.time()
        self._lanes = asyncio.Semaphore(_AT_ONCE)

    def down(self, messages: list[Down]) -> None:
        ready: list[Down] = []
        for message in messages:
            if isinstance(message, Task) and (lacking := self._lacking_here(message)):
                self._arriving[message.attempt] = asyncio.create_task(self._arrive(message, lacking))
            elif isinstance(message, Withdraw) and (arriving := self._arriving.pop(message.attempt, None)):
                arriving.cancel()
                self.up([Finish(message.attempt)])
            else:
                ready.append(message)
        self._to_child(ready)

    def up(self, messages: list[Up]) -> None:
        ready: list[Up] = []
        for message in messages:
            if isinstance(message, Finish | Report):
                before, files = self._leaving.get(message.attempt), self._made(message)
                if files or before:
                    self._leaving[message.attempt] = asyncio.create_task(self._leave(message, files, before))
                    continue
            ready.append(message)
        if ready:
            self._to_parent(ready)

    async def flushed(self) -> None:
        while self._leaving:
            await asyncio.wait(self._leaving.values())

    def close(self) -> None:
        for task in (*self._arriving.values(), *self._leaving.values(), *self._crossing.values()):
            task.cancel()
        self._leaving.clear()

    def _lacking_here(self, task: Task) -> list[Blob]:
        files = self._brought[task.attempt] = files_of(task.documents) | _saved(task.checkpoints)
        return [file for file in files if not self._kept(task.job, file)]

    def _kept(self, job: int, file: Blob) -> bool:
        """A renewal makes engines verify the file anew, so it is not repeated for each of a job's pages."""
        if time.time() - self._renewed_since > CACHE_SECONDS / 6:
            self._renewed, self._renewed_since = set(), time.time()
        if (job, file) in self._renewed:
            return self._store.here(file)
        self._renewed.add((job, file))
        return self._store.renew_here(file)

    def _made(self, message: Finish | Report) -> set[Blob]:
        if isinstance(message, Report):
            return _saved(message.checkpoints).difference(self._brought.get(message.attempt, ()))
        return files_of(message.documents or ()).difference(self._brought.pop(message.attempt, ()))

    async def _arrive(self, task: Task, files: list[Blob]) -> None:
        failure = await self._cross(files, self._fetch)
        del self._arriving[task.attempt]
        if failure:
            self.up([Finish(task.attempt, failure=failure)])
        else:
            self._to_child([task])

    async def _leave(self, message: Finish | Report, files: set[Blob], before: asyncio.Task[None] | None) -> None:
        failure = await self._cross(files, self._carrier.push)
        if before:
            await before
        if failure and isinstance(message, Finish):
            message = replace(message, documents=None, failure=failure)
        elif failure:
            message = replace(message, checkpoints=[])
        self._to_parent([message])
        if self._leaving.get(message.attempt) is asyncio.current_task():
            del self._leaving[message.attempt]

    async def _cross(self, files: Iterable[Blob], move: _Move) -> Failure | None:
        """Move files, each of them once however many messages wait for it."""
        for file in files:
            if (move, file) not in self._crossing:
                self._crossing[move, file] = asyncio.create_task(self._persist(move, file))
        failures = await asyncio.gather(*(asyncio.shield(self._crossing[move, file]) for file in files))
        return next(filter(None, failures), None)

    async def _persist(self, move: _Move, file: Blob) -> Failure | None:
        give_up = time.monotonic() + _PATIENCE
        try:
            for tries in count():
                failure = await self._try(move, file)
                if not (failure and failure.code in ("store-away", "host-away") and time.monotonic() < give_up):
                    return failure
                log.warning("a file waits", reason=failure.message)
                await asyncio.sleep(min(0.25 * 2**tries, 5))
        finally:
            del self._crossing[move, file]

    async def _try(self, move: _Move, file: Blob) -> Failure | None:
        try:
            async with self._lanes:
                await move(file)
        except grpc.aio.AioRpcError as error:
            codes = {grpc.StatusCode.DATA_LOSS: "corrupt-file", grpc.StatusCode.UNAVAILABLE: "host-away"}
            message = f"A file did not cross between hosts: {error.details()}"
            return Failure(codes.get(error.code(), "transfer-failed"), message, "Retry.", "passing")
        except OSError as error:
            return disk_failure(error)
        except Fault as fault:
            return fault.failure

    async def _fetch(self, file: Blob) -> None:
        if not self._store.here(file):  # It may have come for a sibling meanwhile.
            await self._carrier.fetch(file)


def _saved(checkpoints: list[Checkpoint]) -> set[Blob]:
    return files_of(document for checkpoint in checkpoints for document in checkpoint.documents)
