"""The interceptor for the stage `review`, whose tasks need a person rather than a device.

While any of a job's documents is undecided, the job waits in the state `review` and is unloaded. After the last
decision it is loaded again. Its checkpoints bring it back to this stage, where the decisions answer its tasks.
"""

import asyncio
import time
from itertools import chain

import msgspec
import structlog

from ...devices.duty import Duty, ItemGuard
from ...model.document import Document
from ...model.failure import Failure
from ...model.job import public_id
from ...model.messages import Finish, Task
from ...model.review import DECISION, REVIEW, ReviewParams
from ...scheduler.stage_run import StageRun
from ...scheduler.tasks import ActiveTask, Subtask
from ..database.records import JobRecord
from ..jobs.services import JobServices
from . import queries
from .identity import match_approvals, review_id
from .queries import ReviewOutcome, ReviewRequest

log = structlog.get_logger()

_REJECTED = "rejected"
_POLL_INTERVAL = 0.05
"""Seconds between checks on a job whose documents are still arriving."""
_ANSWERS_PER_TURN = 200
"""How many tasks are answered before the event loop gets to do other work."""


class ReviewStage:
    def __init__(self, services: JobServices) -> None:
        self._services = services
        self._subtasks: dict[ActiveTask, list[Subtask]] = {}
        self._jobs_with_rejections: set[int] = set()
        self.duty = Duty("reviews", self._serve)

    def takes(self, subtask: Subtask) -> bool:
        if subtask.task.operation != REVIEW.name:
            return False
        self._subtasks.setdefault(subtask.owner, []).append(subtask)
        self.duty.wake()
        return True

    def forget(self, active: ActiveTask) -> None:
        self._subtasks.pop(active, None)

    def job_ended(self, job: JobRecord) -> None:
        """Has the job's rejections removed, so that a retry shows those documents to a verifier again."""
        documents = job.outcome.documents if job.state == "failed" and job.outcome else []
        if any(each.failure and each.failure.code == _REJECTED for each in documents):
            self._jobs_with_rejections.add(job.id)
            self.duty.wake()

    async def _serve(self) -> float | None:
        # A stage's documents arrive a few at a time. Until all have, the missing ones would look as if they were gone.
        complete = [active for active in self._subtasks if not (active.run and active.run.busy)]
        more_to_come = len(complete) < len(self._subtasks)
        if complete or self._jobs_with_rejections:
            await self._serve_jobs(complete)
        return time.time() + _POLL_INTERVAL if more_to_come else None

    async def _serve_jobs(self, complete: list[ActiveTask]) -> None:
        # The checkpoints keep the files that a verifier will see, so they must be written first.
        await self._services.root.journal.flush()
        for job in list(self._jobs_with_rejections):
            with ItemGuard("reviews", job=public_id(job)):
                await self._services.database.write(queries.remove_rejections, job)
            self._jobs_with_rejections.discard(job)
        for active in complete:
            if subtasks := list(self._subtasks.get(active, ())):
                with ItemGuard("reviews", job=public_id(active.task.job)) as guard:
                    await self._answer_or_suspend(active, subtasks)
                if guard.failure:
                    await self._answer(active, subtasks, [Finish(0, failure=guard.failure) for _ in subtasks])

    async def _answer_or_suspend(self, active: ActiveTask, subtasks: list[Subtask]) -> None:
        assert active.run
        services, task, stage = self._services, active.task, active.run.current.stage.name
        earlier = await self._earlier_approvals(task.job, active.run.current)
        requests = await asyncio.to_thread(lambda: [_requests(each.task, stage, earlier) for each in subtasks])
        flat = list(chain.from_iterable(requests))
        outcomes, suspended = await services.database.write(queries.open_reviews, task, flat, time.time())
        if outcomes is None:
            if active in self._subtasks:
                services.root.withdraw([task.job], graceful=True)
            if suspended:
                services.jobs.waiters.notify(suspended)
                log.info("job awaits review", job=public_id(suspended.id), flow=suspended.flow)
            return

        def results() -> list[Finish]:
            return [Finish(0, [self._decided(each.document, outcomes[each.id]) for each in some]) for some in requests]

        with services.store.hold():
            await self._answer(active, subtasks, await asyncio.to_thread(results))

    async def _earlier_approvals(self, job: int, current: StageRun) -> dict[str, str]:
        """Maps the ids that documents would get now to the ids of their earlier approvals.

        It includes the documents that checkpoints have answered. Otherwise their approvals could go to identical ones.
        """
        stage, shards = current.stage.name, current.shards
        documents = await asyncio.to_thread(
            lambda: {review_id(job, stage, each): each for shard in shards for each in shard.documents}
        )
        approvals = await self._services.database.read(queries.approvals_except, job, documents)
        return await asyncio.to_thread(match_approvals, documents, approvals, job, stage) if approvals else {}

    async def _answer(self, active: ActiveTask, subtasks: list[Subtask], finishes: list[Finish]) -> None:
        # More subtasks may have arrived meanwhile, and these answers may bring the job to another `review` stage.
        if later := self._subtasks.pop(active, [])[len(subtasks) :]:
            self._subtasks[active] = later
        device = self._services.root.device
        for number, (subtask, finish) in enumerate(zip(subtasks, finishes, strict=True), 1):
            device.node.from_interceptor(subtask, finish, time.time())
            if number % _ANSWERS_PER_TURN == 0:
                device.act()
                await asyncio.sleep(0)
        device.act()

    def _decided(self, document: Document, outcome: ReviewOutcome) -> Document:
        if outcome.verdict == "rejected":
            message = f"'{outcome.verifier}' rejected '{document.name}': {outcome.reason}"
            return document.failed(Failure(_REJECTED, message, "Scan it again, or retry the job for another review."))
        decision = self._services.store.put(outcome.decision.encode())
        return document.with_annexes({DECISION: decision}).with_facts(verified_by=outcome.verifier)


def _requests(task: Task, stage: str, earlier: dict[str, str]) -> list[ReviewRequest]:
    seconds = msgspec.convert(task.params, ReviewParams, strict=False).claim_seconds
    ids = (review_id(task.job, stage, each) for each in task.documents)
    return [ReviewRequest(earlier.get(id, id), each, seconds) for id, each in zip(ids, task.documents, strict=True)]
