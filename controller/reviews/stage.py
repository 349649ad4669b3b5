"""The stage `review`. The controller intercepts its tasks, since no device can do them.

While any of a job's documents is undecided, the job is set aside and leaves memory. After the last decision it is paged
in again, its checkpoints bring it back to this stage, and each task is answered with what was decided.
"""

import asyncio
import time

import msgspec
import structlog

from ...model.document import Document
from ...model.failure import Failure, Fault
from ...model.keys import key_of
from ...model.messages import Finish
from ...model.review import DECISION, REVIEW, ReviewParams
from ...scheduler.node import Held, Subtask
from ..core import Core
from ..database.records import JobRecord
from ..views import public_id
from . import queries
from .queries import Arrival, Outcome

log = structlog.get_logger()

_REJECTED = "rejected"


class ReviewStage:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._subtasks: dict[Held, list[Subtask]] = {}
        self._rejected: set[int] = set()
        self._due = asyncio.Event()

    def takes(self, subtask: Subtask) -> bool:
        if subtask.task.operation != REVIEW.name:
            return False
        self._subtasks.setdefault(subtask.held, []).append(subtask)
        self._due.set()
        return True

    def forget(self, held: Held) -> None:
        self._subtasks.pop(held, None)

    def ended(self, job: JobRecord) -> None:
        """A retry is to bring rejected documents before a verifier again."""
        documents = job.outcome.documents if job.state == "failed" and job.outcome else []
        if any(each.failure and each.failure.code == _REJECTED for each in documents):
            self._rejected.add(job.id)
            self._due.set()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            try:
                await self._serve()
            except (Fault, OSError) as error:
                log.error("cannot record reviews, and will try again", reason=str(error))
                self._due.set()
                await asyncio.sleep(1)

    async def _serve(self) -> None:
        waiting = list(self._subtasks)
        # The job's checkpoints hold the files that a verifier sees, and must be safe before one sees them.
        await self._core.root.journal.flush()
        for job in list(self._rejected):
            await self._core.database.write(queries.forget_rejections, job)
            self._rejected.discard(job)
        for held in waiting:
            if subtasks := self._subtasks.get(held):
                await self._answer_or_set_aside(held, subtasks)

    async def _answer_or_set_aside(self, held: Held, subtasks: list[Subtask]) -> None:
        task, root = held.task, self._core.root
        seconds = msgspec.convert(subtasks[0].task.params, ReviewParams, strict=False).claim_seconds
        stage = held.run.stage.name if held.run else ""
        arrivals = [
            [Arrival(_id(task.job, stage, each), each, seconds) for each in subtask.task.documents]
            for subtask in subtasks
        ]
        everything = [arrival for some in arrivals for arrival in some]
        outcomes, set_aside = await self._core.database.write(queries.arrive, task, everything, time.time())
        if outcomes is None:
            if held in self._subtasks:
                root.withdraw([task.job], gently=True)
            for job in set_aside:
                self._core.jobs.watches.tell(job)
                log.info("job awaits review", job=public_id(job.id), flow=job.flow)
            return
        results = await asyncio.to_thread(
            lambda: [[self._decided(each.document, outcomes[each.id]) for each in some] for some in arrivals]
        )
        # Before the answers, which may bring the job to another `review` stage.
        self.forget(held)
        for subtask, documents in zip(subtasks, results, strict=True):
            root.device.node.from_interceptor(subtask, Finish(0, documents), time.time())
        root.device.act()

    def _decided(self, document: Document, outcome: Outcome) -> Document:
        if outcome.verdict == "rejected":
            message = f"'{outcome.verifier}' rejected '{document.name}': {outcome.reason}"
            return document.failed(Failure(_REJECTED, message, "Scan it again, or retry the job for another review."))
        decision = self._core.store.put(outcome.decision.encode())
        return document.with_annexes({DECISION: decision}).with_facts(verified_by=outcome.verifier)


def _id(job: int, stage: str, document: Document) -> str:
    """The same whenever the job brings the same document to the same stage."""
    return f"{public_id(job)}-{key_of(stage, [document], {})[:12]}"
