"""Transfers a task's files between a child and a parent that do not share a folder.

The gate sits at the child's end of the link. It delays each message until the files that it refers to have arrived.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

import grpc
import structlog
from msgspec.structs import replace

from ..model.assets import read_manifest
from ..model.document import Blob, referenced_files
from ..model.failure import INTERNAL_ERROR, OUT_OF_RESOURCES, Failure, Fault, host_failure, is_shortage
from ..model.messages import Commit, Down, Finish, Report, Task, Up, Withdraw
from ..storage.holds import Hold
from ..storage.store import CACHE_SECONDS, Store
from .carriers import Carrier
from .link import log_unexpected

log = structlog.get_logger()

_MAX_TRANSFERS = 8
_OUTAGE_SECONDS = 300
"""How long a transfer waits for a bucket, a connection or free resources before the attempt fails."""
_OUTAGES = ("store-away", "host-away", OUT_OF_RESOURCES.code)
_CODES = {
    grpc.StatusCode.DATA_LOSS: "corrupt-file",
    grpc.StatusCode.UNAVAILABLE: "host-away",
    grpc.StatusCode.INTERNAL: "host-away",  # A write fails with this when the connection ends.
}

_Move = Callable[[Blob], Coroutine[None, None, None]]


class _Push(NamedTuple):
    """Uploads a result to the parent. It compares equal for all tasks of a job, so that they share an upload."""

    carrier: Carrier
    job: int

    async def __call__(self, file: Blob) -> None:
        await self.carrier.push(file, self.job)


@dataclass(slots=True)
class _Attempt:
    """A task, from its arrival until its `Finish` is sent to the parent."""

    job: int
    received: set[Blob]
    """The files that came with the task. The parent has them already."""
    hold: ExitStack = field(default_factory=ExitStack)
    """Keeps the task's files in this host's cache while it runs."""
    downloading: asyncio.Task[None] | None = None
    uploading: asyncio.Task[None] | None = None
    """The task's latest delayed message. Later messages wait for it, so that they stay in order."""
    failure: Failure | None = None
    """Why the files of a `Commit` could not be uploaded. The task then ends with this failure."""


class FileGate:
    def __init__(
        self,
        carrier: Carrier,
        store: Store,
        to_child: Callable[[list[Down]], None],
        to_parent: Callable[[list[Up]], None],
        on_error: Callable[[BaseException], None],
    ) -> None:
        """`on_error` is called with an exception that may have lost a message, and must end the link."""
        self._on_error = on_error
        self._carrier = carrier
        self._store = store
        self._to_child = to_child
        self._to_parent = to_parent
        self._attempts: dict[int, _Attempt] = {}
        self._waiting: set[asyncio.Task[None]] = set()
        self._transfers: dict[tuple[_Move, Blob], asyncio.Task[Failure | None]] = {}
        self._renewed: set[tuple[int, Blob]] = set()  # Pairs of a job and a file.
        self._assets: dict[int, set[str]] = {}
        """The hashes of each job's assets, once all have been fetched or renewed."""
        self._renewed_since = time.time()
        self._transfer_slots = asyncio.Semaphore(_MAX_TRANSFERS)

    def down(self, messages: list[Down]) -> None:
        self._to_child([message for message in messages if self._passes_down(message)])

    def up(self, messages: list[Up]) -> None:
        try:
            if ready := [message for message in messages if self._passes_up(message)]:
                self._to_parent(ready)
        except Exception as error:  # The child calls this from its timers too, where nobody would catch it.
            self._on_error(error)

    async def flushed(self) -> None:
        while uploading := [
            each.uploading for each in self._attempts.values() if each.uploading and not each.uploading.done()
        ]:
            await asyncio.wait(uploading)

    def close(self) -> None:
        for task in *self._waiting, *self._transfers.values():
            task.cancel()
        for attempt in self._attempts.values():
            attempt.hold.close()

    def _passes_down(self, message: Down) -> bool:
        if isinstance(message, Task):
            received = (
                referenced_files(message.documents) | _checkpoint_files(message) | {*filter(None, [message.assets])}
            )
            attempt = self._attempts[message.attempt] = _Attempt(message.job, received)
            self._keep(attempt, {file.sha256 for file in received})
            missing = self._missing(message.job, received)
            if assets := self._assets.get(message.job):
                self._keep(attempt, assets)
            if missing or (message.assets and not assets):
                attempt.downloading = self._start(self._download_then_pass(message, missing))
            return not attempt.downloading
        if isinstance(message, Withdraw):
            attempt = self._attempts.get(message.attempt)
            if attempt and attempt.downloading and attempt.downloading.cancel():
                self.up([Finish(message.attempt)])
                return False
        return True

    def _passes_up(self, message: Up) -> bool:
        if not isinstance(message, Finish | Report | Commit):
            return True
        attempt = self._attempts[message.attempt]
        made = referenced_files(message.documents or ()) if isinstance(message, Finish) else _checkpoint_files(message)
        if (new := made - attempt.received) or attempt.uploading:
            attempt.uploading = self._start(self._upload_then_pass(message, new, after=attempt.uploading))
            return False
        self._forget_if_finished(message)
        return True

    def _start(self, waiting: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(waiting)
        self._waiting.add(task)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._waiting.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._on_error(error)

    def _forget_if_finished(self, message: Finish | Report | Commit) -> None:
        if isinstance(message, Finish):
            attempt = self._attempts.pop(message.attempt)
            attempt.hold.close()
            if message.failure:  # An asset may have been found damaged and removed, so the retry checks them all.
                self._assets.pop(attempt.job, None)

    def _keep(self, attempt: _Attempt, hashes: set[str]) -> None:
        attempt.hold.enter_context(self._store.holds.holding(Hold(hashes, {attempt.job})))

    def _missing(self, job: int, files: Collection[Blob]) -> list[Blob]:
        return [file for file in files if not self._is_local(job, file)]

    def _is_local(self, job: int, file: Blob) -> bool:
        """Returns whether a file is local, and renews it once for each job: renewing makes engines hash it again."""
        if time.time() - self._renewed_since > CACHE_SECONDS / 6:
            self._renewed, self._renewed_since = set(), time.time()
            self._assets.clear()
        if (job, file) in self._renewed:
            return self._store.has_locally(file)
        self._renewed.add((job, file))
        return self._store.renew_locally(file)

    async def _download_then_pass(self, task: Task, files: list[Blob]) -> None:
        if failure := await self._transfer(files, self._fetch) or await self._fetch_assets(task):
            self.up([Finish(task.attempt, failure=failure)])
        else:
            self._to_child([task])

    async def _fetch_assets(self, task: Task) -> Failure | None:
        if not task.assets:
            return None
        if failure := await self._transfer([task.assets], self._verify):
            return failure
        try:
            assets = read_manifest(self._store.path(task.assets.sha256).read_bytes())
        except Fault as fault:
            return fault.failure
        except OSError as error:
            return host_failure(error)
        self._keep(self._attempts[task.attempt], hashes := {file.sha256 for file in assets.files})
        if not (failure := await self._transfer(self._missing(task.job, assets.files), self._fetch)):
            self._assets[task.job] = hashes
        return failure

    async def _upload_then_pass(
        self, message: Finish | Report | Commit, files: set[Blob], after: asyncio.Task[None] | None
    ) -> None:
        failure = await self._transfer(files, _Push(self._carrier, self._attempts[message.attempt].job))
        if after:
            await after
        attempt = self._attempts[message.attempt]
        failure = attempt.failure or failure
        if failure and isinstance(message, Commit):
            attempt.failure = failure
            self._to_child([Withdraw(message.attempt, graceful=False)])
            return
        if failure and isinstance(message, Finish):
            message = replace(message, documents=None, failure=failure)
        elif failure:
            message = replace(message, checkpoints=[])
        self._forget_if_finished(message)
        self._to_parent([message])

    async def _transfer(self, files: Collection[Blob], move: _Move) -> Failure | None:
        """Transfers files and returns the first failure. Messages that wait for the same file share one transfer."""
        for file in files:
            if (move, file) not in self._transfers:
                self._transfers[move, file] = asyncio.create_task(self._retry_during_outages(move, file))
        failures = await asyncio.gather(*(asyncio.shield(self._transfers[move, file]) for file in files))
        return next(filter(None, failures), None)

    async def _retry_during_outages(self, move: _Move, file: Blob) -> Failure | None:
        give_up, pause = time.monotonic() + _OUTAGE_SECONDS, 0.25
        try:
            while (failure := await self._try(move, file)) and failure.code in _OUTAGES and time.monotonic() < give_up:
                log.warning("a file waits", reason=failure.message)
                await asyncio.sleep(pause)
                pause = min(2 * pause, 5)
            return failure
        finally:
            del self._transfers[move, file]

    async def _try(self, move: _Move, file: Blob) -> Failure | None:
        try:
            async with self._transfer_slots:
                await move(file)
        except grpc.aio.AioRpcError as error:
            message = f"A file could not be transferred between hosts: {error.details()}"
            return Failure(_CODES.get(error.code(), "transfer-failed"), message, "Retry.", "passing")
        except Fault as fault:
            return fault.failure
        except Exception as error:
            if is_shortage(error):
                return OUT_OF_RESOURCES
            if isinstance(error, OSError):
                return host_failure(error)
            log_unexpected(error, f"The file {file.sha256} cannot be moved between hosts")
            return INTERNAL_ERROR

    async def _fetch(self, file: Blob) -> None:
        if not self._store.has_locally(file):  # Another device on this host may have fetched it meanwhile.
            await self._carrier.fetch(file)

    async def _verify(self, file: Blob) -> None:
        """If there is a bucket, this also downloads the file, which a logical device's carrier does not do."""
        await asyncio.to_thread(self._store.verified_path, file)


def _checkpoint_files(message: Task | Report | Commit) -> set[Blob]:
    return referenced_files(document for checkpoint in message.checkpoints for document in checkpoint.documents)
