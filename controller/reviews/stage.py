"""The stage `review`. The controller intercepts its tasks, since no device can do them.

While any of a job's documents is undecided, the job is set aside and leaves memory. After the last decision it is paged
in again, its checkpoints bring it back to this stage, and each task is answered with what was decided.
"""

import asyncio
import time
from collections import defaultdict
from itertools import compress

import msgspec
import structlog

from ...devices.duty import Duty, ItemGuard
from ...model.document import Document
from ...model.failure import Failure
from ...model.job import public_id
from ...model.keys import content_key
from ...model.messages import Finish, Task
from ...model.review import DECISION, REVIEW, ReviewParams, neighbour_annex
from ...scheduler.stage_run import StageRun
from ...scheduler.tasks import ActiveTask, Subtask
from ..database.records import JobRecord
from ..jobs.services import JobServices
from . import queries
from .queries import ReviewOutcome, ReviewRequest

log = structlog.get_logger()

_REJECTED = "rejected"
_NEIGHBOURS = neighbour_annex("previous"), neighbour_annex("next")
_LOOK_AGAIN = 0.05
"""Seconds after which to look again at a job whose documents are still arriving."""
_SLICE = 200
"""Tasks that are answered between two turns of the event loop."""


class ReviewStage:
    def __init__(self, services: JobServices) -> None:
        self._services = services
        self._subtasks: dict[ActiveTask, list[Subtask]] = {}
        self._rejected: set[int] = set()
        self.duty = Duty("reviews", self._serve)

    def takes(self, subtask: Subtask) -> bool:
        if subtask.task.operation != REVIEW.name:
            return False
        self._subtasks.setdefault(subtask.owner, []).append(subtask)
        self.duty.wake()
        return True

    def forget(self, held: ActiveTask) -> None:
        self._subtasks.pop(held, None)

    def job_ended(self, job: JobRecord) -> None:
        """A retry is to bring rejected documents before a verifier again."""
        documents = job.outcome.documents if job.state == "failed" and job.outcome else []
        if any(each.failure and each.failure.code == _REJECTED for each in documents):
            self._rejected.add(job.id)
            self.duty.wake()

    async def _serve(self) -> float | None:
        # A stage's documents arrive a few at a time, and those that had not would count as gone from the job.
        complete = [held for held in self._subtasks if not (held.run and held.run.busy)]
        more_to_come = len(complete) < len(self._subtasks)
        if complete or self._rejected:
            await self._serve_jobs(complete)
        return time.time() + _LOOK_AGAIN if more_to_come else None

    async def _serve_jobs(self, waiting: list[ActiveTask]) -> None:
        # The job's checkpoints hold the files that a verifier sees, and must be safe before one sees them.
        await self._services.root.journal.flush()
        for job in list(self._rejected):
            with ItemGuard("reviews", job=public_id(job)):
                await self._services.database.write(queries.remove_rejections, job)
            self._rejected.discard(job)
        for held in waiting:
            if subtasks := list(self._subtasks.get(held, ())):
                with ItemGuard("reviews", job=public_id(held.task.job)) as guard:
                    await self._answer_or_set_aside(held, subtasks)
                if guard.failure:
                    await self._answer(held, subtasks, [Finish(0, failure=guard.failure) for _ in subtasks])

    async def _answer_or_set_aside(self, held: ActiveTask, subtasks: list[Subtask]) -> None:
        assert held.run
        task, stage = held.task, held.run.current.stage.name
        earlier = await self._earlier_reviews(task.job, held.run.current)
        arrivals = await asyncio.to_thread(lambda: [_arrivals(each.task, stage, earlier) for each in subtasks])
        everything = [arrival for some in arrivals for arrival in some]
        outcomes, set_aside = await self._services.database.write(queries.open_reviews, task, everything, time.time())
        if outcomes is None:
            if held in self._subtasks:
                self._services.root.withdraw([task.job], graceful=True)
            if job := set_aside:
                self._services.jobs.waiters.notify(job)
                log.info("job awaits review", job=public_id(job.id), flow=job.flow)
            return
        with self._services.store.hold():
            finishes = await asyncio.to_thread(
                lambda: [
                    Finish(0, [self._decided(each.document, outcomes[each.id]) for each in some]) for some in arrivals
                ]
            )
            await self._answer(held, subtasks, finishes)

    async def _earlier_reviews(self, job: int, current: StageRun) -> dict[str, str]:
        """The ids of earlier approvals that still hold, by the ids that their documents would have now.

        The documents that checkpoints have answered count too, or their approvals would go to identical documents.
        """
        stage, shards = current.stage.name, current.shards
        documents = await asyncio.to_thread(
            lambda: {_id(job, stage, each): each for shard in shards for each in shard.documents}
        )
        approved = await self._services.database.read(queries.approvals_except, job, documents)
        return await asyncio.to_thread(_match_approvals, documents, approved, job, stage) if approved else {}

    async def _answer(self, held: ActiveTask, subtasks: list[Subtask], finishes: list[Finish]) -> None:
        # More may have come meanwhile, and the answers may bring the job to another `review` stage.
        if later := self._subtasks.pop(held, [])[len(subtasks) :]:
            self._subtasks[held] = later
        device = self._services.root.device
        for number, (subtask, finish) in enumerate(zip(subtasks, finishes, strict=True), 1):
            device.node.from_interceptor(subtask, finish, time.time())
            if number % _SLICE == 0:
                device.act()
                await asyncio.sleep(0)
        device.act()

    def _decided(self, document: Document, outcome: ReviewOutcome) -> Document:
        if outcome.verdict == "rejected":
            message = f"'{outcome.verifier}' rejected '{document.name}': {outcome.reason}"
            return document.failed(Failure(_REJECTED, message, "Scan it again, or retry the job for another review."))
        decision = self._services.store.put(outcome.decision.encode())
        return document.with_annexes({DECISION: decision}).with_facts(verified_by=outcome.verifier)


def _arrivals(task: Task, stage: str, earlier: dict[str, str]) -> list[ReviewRequest]:
    seconds = msgspec.convert(task.params, ReviewParams, strict=False).claim_seconds
    ids = (_id(task.job, stage, each) for each in task.documents)
    return [ReviewRequest(earlier.get(id, id), each, seconds) for id, each in zip(ids, task.documents, strict=True)]


def _id(job: int, stage: str, document: Document) -> str:
    """A review has the same id whenever its job brings the same document to the same stage."""
    return f"{public_id(job)}-{content_key(stage, [document], {})[:12]}"


def _match_approvals(
    documents: dict[str, Document], approved: list[queries.Approval], job: int, stage: str
) -> dict[str, str]:
    """Give a document its earlier review if only its place in the batch has changed, as when a retry adds an input.

    A decision to join a neighbour holds only for the neighbour that the verifier saw.
    """
    earlier = defaultdict[str, list[queries.Approval]](list)
    for id, document, decision in approved:
        if id == _id(job, stage, document):
            earlier[_content(document)].append((id, document, decision))
    matches: dict[str, str] = {}
    for id, document in documents.items():
        if alike := earlier.get(_content(document)):
            earlier_id, seen, decision = alike.pop(0)
            joined = compress(_NEIGHBOURS, (decision.join_previous, decision.join_next))
            if all(seen.annexes.get(side) == document.annexes.get(side) for side in joined):
                matches[id] = earlier_id
    return matches


def _content(document: Document) -> str:
    annexes = {name: file for name, file in document.annexes.items() if name not in _NEIGHBOURS}
    return content_key(document.origin[:1], document.file, document.pages, annexes)
