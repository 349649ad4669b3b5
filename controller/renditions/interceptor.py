"""Runs the operations on renditions in the controller, in place of a device."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import msgspec

from ...devices.duty import report_unexpected
from ...model.document import Document
from ...model.failure import INTERNAL_ERROR, Fault, host_failure
from ...model.job import public_id
from ...model.messages import Finish
from ...model.renditions import RenditionParams
from ...scheduler.tasks import ActiveTask, Subtask
from ..database.records import JobRecord
from ..jobs.root_node import RootNode
from .deletion import Deletion
from .operations import RenditionOperations
from .states import OBJECT_DELETED

_Handler = Callable[[JobRecord, list[Document], RenditionParams], Awaitable[list[Document]]]


class RenditionInterceptor:
    def __init__(self, root: RootNode, operations: RenditionOperations, deletion: Deletion) -> None:
        self._root = root
        self._deletion = deletion
        self._handlers: dict[str, _Handler] = {
            "look-up": operations.look_up,
            "store-parts": operations.store_parts,
            "store-pdf": operations.store_pdf,
            "store-thumbnail": operations.store_thumbnail,
            "store-words": operations.store_words,
            "store-text": operations.store_text,
            "store-found-text": operations.store_found_text,
            "forget": deletion.forget,
        }
        self._running: set[asyncio.Task[None]] = set()

    def takes(self, subtask: Subtask) -> bool:
        if subtask.task.operation not in self._handlers:
            return False
        running = asyncio.create_task(self._answer(subtask, self._root.backlog.loaded_jobs[subtask.task.job].job))
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        return True

    def forget(self, owner: ActiveTask) -> None:
        """Lets a started operation finish. It is short, and the node ignores the answer of a withdrawn job."""

    def close(self) -> None:
        for running in self._running:
            running.cancel()

    async def _answer(self, subtask: Subtask, job: JobRecord) -> None:
        finish, began = Finish(0, device="controller"), time.time()
        with self._root.store.hold():
            try:
                finish.documents = await self._run(subtask, job)
            except Fault as fault:
                finish.failure = fault.failure
            except OSError as error:
                finish.failure = host_failure(error)
            except Exception as error:
                report_unexpected(error, "renditions", job=public_id(job.id))
                finish.failure = INTERNAL_ERROR
            finish.ran = time.time() - began
            self._root.device.node.from_interceptor(subtask, finish, time.time())
            self._root.device.act()

    async def _run(self, subtask: Subtask, job: JobRecord) -> list[Document]:
        # A rendition is stored for good, so it must not have a notice in place of a part that only timed out.
        if failure := subtask.owner.transient_failure:
            raise Fault.from_failure(failure)
        task = subtask.task
        try:
            params = msgspec.convert(task.params, RenditionParams)
            return await self._handlers[task.operation](job, task.documents, params)
        except Fault as fault:
            if fault.failure.code == OBJECT_DELETED:
                await self._deletion.cancel([job])
            raise
