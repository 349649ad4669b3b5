"""What a verifier can do with the documents that wait for review."""

import asyncio
import time
from datetime import UTC, datetime
from itertools import count

from msgspec.structs import asdict

from ...model.document import Document
from ...model.job import public_id
from ...model.review import Decision, Review, ReviewSummary
from ..access import Requester, Role
from ..database.rows import to_json
from ..jobs.services import JobServices
from . import proofs, queries
from .queries import ReviewOutcome, ReviewRecord
from .stage import ReviewStage


class Reviews:
    def __init__(self, services: JobServices) -> None:
        self._services = services
        self._database = services.database
        self.stage = ReviewStage(services)
        self._turns = count(1)
        self._last_turn: dict[str, int] = {}

    async def find(self, id: str, requester: Requester, role: Role = "viewer") -> ReviewRecord:
        """A review in a project that the requester cannot see is refused as if it did not exist."""
        review = await self._database.read(queries.find, id) if id.isprintable() else None
        if not (review and requester.may("viewer", review.project)):
            raise queries.not_found(id)
        self._services.access.require(requester, role, review.project)
        return review

    async def queue(self, projects: list[str], offset: int, limit: int) -> list[ReviewSummary]:
        found = await self._database.read(queries.queue, self._in_serving_order(projects), offset, limit)
        return [_summary(each) for each in found]

    async def for_job(self, job: int, offset: int, limit: int) -> list[ReviewSummary]:
        return [_summary(each) for each in await self._database.read(queries.for_job, job, offset, limit)]

    async def document(self, review: ReviewRecord) -> Document:
        document, _ = await self._database.read(queries.contents, review.id)
        return document

    async def view(self, review: ReviewRecord) -> Review:
        document, decision = await self._database.read(queries.contents, review.id)
        pages = await asyncio.to_thread(proofs.pages_of, document, document.page_numbers, self._services.store)
        return Review(
            **asdict(_summary(review)),
            findings=document.findings,
            pages=pages,
            neighbours=proofs.neighbours_of(document),
            decision=decision,
            reason=review.reason,
        )

    async def claim_next(self, projects: list[str], verifier: Requester) -> str | None:
        ordered = list(self._in_serving_order(projects))
        if not (claimed := await self._database.write(queries.claim_next, ordered, verifier.name, time.time())):
            return None
        project, id = claimed
        self._last_turn[project] = next(self._turns)
        return id

    async def claim(self, review: ReviewRecord, verifier: Requester) -> None:
        await self._database.write(queries.claim, review.id, verifier.name, time.time())

    async def release(self, review: ReviewRecord, requester: Requester) -> None:
        is_administrator = requester.may("administrator", review.project)
        await self._database.write(queries.release, review.id, None if is_administrator else requester.name)

    async def save_draft(self, review: ReviewRecord, verifier: Requester, draft: Decision) -> None:
        await self._check(review, draft)
        await self._database.write(queries.save_draft, review.id, verifier.name, draft, time.time())

    async def approve(self, review: ReviewRecord, verifier: Requester, decision: Decision | None) -> None:
        """Approves the document with the decision or, if there is none, with the saved draft."""
        if decision is None:
            _, decision = await self._database.read(queries.contents, review.id)
        await self._check(review, decision)
        await self._decide(review, ReviewOutcome("approved", verifier.name, decision=to_json(decision)))

    async def reject(self, review: ReviewRecord, verifier: Requester, reason: str) -> None:
        reason = " ".join("".join(each if each.isprintable() else " " for each in reason).split())
        await self._decide(review, ReviewOutcome("rejected", verifier.name, reason=reason))

    def _in_serving_order(self, projects: list[str]) -> dict[str, int]:
        """Returns the projects' priorities, highest first. Among equals, the least recently served comes first."""
        priorities = {name: self._services.access.projects.get(name, 0) for name in projects}
        return dict(sorted(priorities.items(), key=lambda each: (-each[1], self._last_turn.get(each[0], 0))))

    async def _check(self, review: ReviewRecord, decision: Decision) -> None:
        await asyncio.to_thread(proofs.check, decision, await self.document(review), self._services.store)

    async def _decide(self, review: ReviewRecord, outcome: ReviewOutcome) -> None:
        jobs = await self._services.jobs.by_ids([review.job])
        try:
            await self._database.write(queries.decide, review.id, outcome)
        finally:  # The commit may have gone through, even if the connection was lost.
            for job in jobs:
                self._services.root.backlog.rescan(job.lane, job.id)


def _summary(review: ReviewRecord) -> ReviewSummary:
    state = review.state(time.time())
    return ReviewSummary(
        id=review.id,
        job=public_id(review.job),
        project=review.project,
        name=review.name,
        state=state,
        verifier=None if state == "waiting" else review.verifier,
        claim_expires=datetime.fromtimestamp(review.claim_expires or 0, UTC) if state == "claimed" else None,
        opened=datetime.fromtimestamp(review.opened, UTC),
        facts=review.facts,
    )
