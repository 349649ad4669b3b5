"""Queries on reviews. A job enters or leaves the state `review` in the same commit as the change that causes it.

A claim is just a verifier's name and an expiry time, so an abandoned claim lapses without any write.
"""

from collections.abc import Container, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Select, case, func, or_, select

from ...model.document import Document, Value
from ...model.failure import Fault
from ...model.messages import Task
from ...model.review import Decision, ReviewState
from ..database import bulk, job_changes
from ..database.records import JobRecord
from ..database.rows import batches, to_json
from ..database.tables import REVIEW_ORDER, jobs, reviews

Verdict = Literal["approved", "rejected"]


class ReviewRecord(Struct):
    """A row of `reviews` without its large columns."""

    id: str
    job: int
    project: str
    opened: float
    claim_seconds: float
    name: str
    facts: dict[str, Value]
    verifier: str | None
    claim_expires: float | None
    verdict: Verdict | None
    reason: str | None

    def state(self, now: float) -> ReviewState:
        return self.verdict or ("claimed" if (self.claim_expires or 0) > now else "waiting")


class ReviewOutcome(NamedTuple):
    verdict: Verdict
    verifier: str
    decision: str = "{}"
    """A `Decision` in JSON."""
    reason: str | None = None


class ReviewRequest(NamedTuple):
    """A document that has reached a `review` stage, with the id of its review."""

    id: str
    document: Document
    claim_seconds: float


class Approval(NamedTuple):
    id: str
    document: Document
    decision: Decision


_c = reviews.c
_RECORDS: Select[Any] = select(*_c[ReviewRecord.__struct_fields__])
_OUTCOME = _c[ReviewOutcome._fields]


def open_reviews(
    connection: Connection, task: Task, requests: Sequence[ReviewRequest], now: float
) -> tuple[dict[str, ReviewOutcome] | None, JobRecord | None]:
    """Opens a review for each document that has none yet.

    If all are decided, it returns their outcomes by id. Otherwise it returns the job, if it has just moved it to the
    state `review`.
    """
    rows = [_new_row(task, position, request, now) for position, request in enumerate(requests)]
    bulk.insert_missing(connection, reviews, rows)
    stored = connection.execute(select(_c.id, *_OUTCOME).where(_c.job == task.job)).all()
    outcomes = {
        row.id: ReviewOutcome(row.verdict, row.verifier, row.decision, row.reason) for row in stored if row.verdict
    }
    requested = {request.id for request in requests}
    # Work that was repeated, such as a page that timed out the first time, may have produced different documents.
    for stale in batches([row.id for row in stored if not row.verdict and row.id not in requested]):
        connection.execute(reviews.delete().where(_c.id.in_(stale)))
    if undecided := sum(request.id not in outcomes for request in requests):
        return None, job_changes.move(connection, task.job, ["queued", "running"], "review", _waiting_for(undecided))
    return outcomes, None


def approvals_except(connection: Connection, job: int, ids: Container[str]) -> list[Approval]:
    query = select(_c.id).where(_c.job == job, _c.verdict == "approved").order_by(_c.opened, _c.position)
    return [Approval(id, *contents(connection, id)) for id in connection.scalars(query).all() if id not in ids]


def find(connection: Connection, id: str) -> ReviewRecord | None:
    return next(iter(_read(connection, _RECORDS.where(_c.id == id))), None)


def contents(connection: Connection, id: str) -> tuple[Document, Decision]:
    """Returns the review's document, and its decision or draft."""
    if not (row := connection.execute(select(_c.document, _c.decision).where(_c.id == id)).first()):
        raise not_found(id)
    return msgspec.json.decode(row.document, type=Document), msgspec.json.decode(row.decision or "{}", type=Decision)


def queue(connection: Connection, priorities: Mapping[str, int], offset: int, limit: int) -> list[ReviewRecord]:
    """Lists the undecided reviews in the order in which they will be claimed.

    `priorities` has the projects in the order of their turns. Projects of equal priority alternate.
    """
    query = _queue(list(priorities))
    if len(priorities) > 1:
        turns = {project: turn for turn, project in enumerate(priorities)}
        query = query.order_by(None).order_by(
            case(dict(priorities), value=_c.project).desc(),
            func.row_number().over(partition_by=_c.project, order_by=REVIEW_ORDER),
            case(turns, value=_c.project),
        )
    return _read(connection, query.offset(offset).limit(limit))


def for_job(connection: Connection, job: int, offset: int, limit: int) -> list[ReviewRecord]:
    return _read(connection, _RECORDS.where(_c.job == job).order_by(_c.opened, _c.position).offset(offset).limit(limit))


def claim_next(connection: Connection, projects: Sequence[str], verifier: str, now: float) -> tuple[str, str] | None:
    """Claims a review in the first project that has an unclaimed one. Returns that project and the review's id."""
    unclaimed = or_(_c.claim_expires.is_(None), _c.claim_expires <= now)
    for project in projects:
        if id := connection.scalar(_queue([project]).with_only_columns(_c.id).where(unclaimed).limit(1)):
            claim(connection, id, verifier, now)
            return project, id
    return None


def claim(connection: Connection, id: str, verifier: str, now: float) -> None:
    """Takes a claim, or renews the verifier's own."""
    review = _require_undecided(connection, id)
    if review.state(now) == "claimed" and review.verifier != verifier:
        raise _already_claimed(review)
    _update(connection, id, verifier=verifier, claim_expires=now + review.claim_seconds)


def release(connection: Connection, id: str, verifier: str | None) -> None:
    """Ends the verifier's claim. Without a verifier, it ends anybody's claim."""
    review = _require_undecided(connection, id)
    if verifier and review.verifier not in (None, verifier):
        raise _already_claimed(review)
    _update(connection, id, verifier=None, claim_expires=None)


def save_draft(connection: Connection, id: str, verifier: str, draft: Decision, now: float) -> None:
    review = _require_claim(connection, id, verifier)
    _update(connection, id, decision=to_json(draft), claim_expires=now + review.claim_seconds)


def decide(connection: Connection, id: str, outcome: ReviewOutcome) -> None:
    """Records the outcome, and queues the job again once all its reviews are decided. It is safe to repeat."""
    if connection.execute(select(*_OUTCOME).where(_c.id == id)).first() == outcome:
        return
    job = _require_claim(connection, id, outcome.verifier).job
    _update(connection, id, **outcome._asdict(), claim_expires=None)
    if undecided := connection.scalar(select(func.count()).where(_c.job == job, _c.verdict.is_(None))):
        job_changes.move(connection, job, ["review"], "review", _waiting_for(undecided))
    else:
        job_changes.move(connection, job, ["review"], "queued")


def remove_rejections(connection: Connection, job: int) -> None:
    connection.execute(reviews.delete().where(_c.job == job, _c.verdict == "rejected"))


def not_found(id: str) -> Fault:
    return Fault("not-found", f"There is no review '{id}'.", "List the waiting reviews at /v1/reviews.")


def _new_row(task: Task, position: int, request: ReviewRequest, now: float) -> dict[str, object]:
    return {
        "id": request.id,
        "job": task.job,
        "project": task.project,
        "rank": task.rank,
        "position": position,
        "opened": now,
        "claim_seconds": request.claim_seconds,
        "name": request.document.name.replace("\0", "\ufffd"),  # PostgreSQL cannot store a NUL in text.
        "facts": to_json(request.document.facts),
        "document": to_json(request.document),
    }


def _waiting_for(undecided: int) -> str:
    return "a verifier, for 1 document" if undecided == 1 else f"a verifier, for {undecided} documents"


def _queue(projects: Sequence[str]) -> Select[Any]:
    """The job's state is part of the query, so its reviews leave the queue on a cancel and return on a retry."""
    state = select(jobs.c.state).where(jobs.c.id == _c.job).scalar_subquery()
    return _RECORDS.where(_c.verdict.is_(None), _c.project.in_(projects), state == "review").order_by(*REVIEW_ORDER)


def _read(connection: Connection, query: Select[Any]) -> list[ReviewRecord]:
    rows = (dict(row) for row in connection.execute(query).mappings())
    return [ReviewRecord(facts=msgspec.json.decode(row.pop("facts")), **row) for row in rows]


def _require_undecided(connection: Connection, id: str) -> ReviewRecord:
    if not (review := find(connection, id)):
        raise not_found(id)
    if review.verdict:
        raise Fault("wrong-state", f"'{review.verifier}' has {review.verdict} this document.", "Claim another.")
    if (state := connection.scalar(select(jobs.c.state).where(jobs.c.id == review.job))) != "review":
        raise Fault("wrong-state", f"The document's job awaits no review: its state is '{state}'.", "Claim another.")
    return review


def _require_claim(connection: Connection, id: str, verifier: str) -> ReviewRecord:
    """A claim that has lapsed still counts until somebody else claims the document."""
    review = _require_undecided(connection, id)
    if not review.verifier:
        raise Fault("wrong-state", "You have not claimed this document.", "Claim it first.")
    if review.verifier != verifier:
        raise _already_claimed(review)
    return review


def _already_claimed(review: ReviewRecord) -> Fault:
    return Fault("wrong-state", f"'{review.verifier}' has claimed this document.", "Claim another.")


def _update(connection: Connection, id: str, **values: object) -> None:
    connection.execute(reviews.update().where(_c.id == id).values(values))
