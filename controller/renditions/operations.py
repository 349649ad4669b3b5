"""Intercepts the operations `recall`, `keep` and `forget`, which the controller performs itself."""

import asyncio
import time

import msgspec

from ...devices.duty import report_unexpected
from ...model.document import Document
from ...model.failure import INTERNAL_ERROR, Fault, host_failure
from ...model.job import public_id
from ...model.messages import Finish, Task
from ...model.renditions import RENDITION_OPERATIONS, KeepParams, RenditionParams
from ...scheduler.tasks import ActiveTask, Subtask
from ..database.records import JobRecord
from ..jobs.root_node import RootNode
from .deletion import Deletion
from .planner import Planner
from .states import DELETED

_NAMES = frozenset(operation.name for operation in RENDITION_OPERATIONS)


class Operations:
    def __init__(self, root: RootNode, planner: Planner, deletion: Deletion) -> None:
        self._root = root
        self._planner = planner
        self._deletion = deletion
        self._running: set[asyncio.Task[None]] = set()

    def takes(self, subtask: Subtask) -> bool:
        if subtask.task.operation not in _NAMES:
            return False
        running = asyncio.create_task(self._answer(subtask, self._root.backlog.loaded_jobs[subtask.task.job].job))
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        return True

    def forget(self, held: ActiveTask) -> None:
        """What has begun is short, and the node ignores its answer."""

    def close(self) -> None:
        for running in self._running:
            running.cancel()

    async def _answer(self, subtask: Subtask, job: JobRecord) -> None:
        with self._root.store.hold():
            failure = subtask.owner.transient_failure if subtask.task.params.get("made") == "pdf" else None
            finish = Finish(0, failure=failure) if failure else await self._outcome(subtask.task, job)
            self._root.device.node.from_interceptor(subtask, finish, time.time())
            self._root.device.act()

    async def _outcome(self, task: Task, job: JobRecord) -> Finish:
        finish, began = Finish(0, device="controller"), time.time()
        try:
            finish.documents = await self._perform(task, job)
        except Fault as fault:
            finish.failure = fault.failure
        except OSError as error:
            finish.failure = host_failure(error)
        except Exception as error:
            report_unexpected(error, "renditions", job=public_id(job.id))
            finish.failure = INTERNAL_ERROR
        finish.ran = time.time() - began
        return finish

    async def _perform(self, task: Task, job: JobRecord) -> list[Document]:
        try:
            match task.operation:
                case "recall":
                    params = msgspec.convert(task.params, RenditionParams)
                    return await self._planner.recall(job, task.documents[0], params)
                case "keep":
                    return await self._planner.keep(job, task.documents, msgspec.convert(task.params, KeepParams))
                case _:
                    await self._deletion.forget(job)
                    return []
        except Fault as fault:
            if fault.failure.code == DELETED:
                await self._deletion.cancel([job])
            raise
