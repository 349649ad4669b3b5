"""Every query on reviews. A job enters and leaves the state `review` in the commit that gives it the reason to.

A claim is a name and a time. Nothing has to happen for an abandoned one to lapse.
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
from ..database import bulk, job_changes, tables
from ..database.records import JobRecord
from ..database.rows import to_json
from ..database.tables import reviews

_reviews, _jobs = reviews.c, tables.jobs.c
_IN_A_PROJECT = _reviews.lateness, _reviews.job, _reviews.place

Verdict = Literal["approved", "rejected"]


class ReviewRecord(Struct):
    facts: dict[str, Value]
    id: str
    job: int
    project: str
    opened: float
    claim_seconds: float
    name: str
    verifier: str | None
    claim_expires: float | None
    verdict: Verdict | None
    reason: str | None

    def state(self, now: float) -> ReviewState:
        return self.verdict or ("claimed" if (self.claim_expires or 0) > now else "waiting")


class Outcome(NamedTuple):
    verdict: Verdict
    verifier: str
    decision: str = "{}"
    """In JSON."""
    reason: str | None = None


_OUTCOME = [_reviews[name] for name in Outcome._fields]


class Arrival(NamedTuple):
    id: str
    document: Document
    claim_seconds: float


class Arrived(NamedTuple):
    outcomes: dict[str, Outcome] | None
    """By review, once all are decided."""
    set_aside: list[JobRecord]
    """Until then the job, if it was under way."""


def arrive(connection: Connection, task: Task, arrivals: Sequence[Arrival], now: float) -> Arrived:
    """Open a review for each document that has none, and put the job in the state `review` if any is undecided."""
    rows = [_row(task, place, arrival, now) for place, arrival in enumerate(arrivals)]
    bulk.insert(connection, reviews, rows)
    query = select(_reviews.id, *_OUTCOME).where(_reviews.job == task.job)
    stored = {id: Outcome(*rest) for id, *rest in connection.execute(query)}
    # Work that was done again, such as a page that timed out the first time, may have made other documents.
    if stale := {id for id, outcome in stored.items() if not outcome.verdict} - {each.id for each in arrivals}:
        given = select(bulk.given_rows(connection.dialect.name, [_reviews.id]))
        connection.execute(reviews.delete().where(_reviews.id.in_(given)), {"rows": to_json([[id] for id in stale])})
    if undecided := sum(not stored[each.id].verdict for each in arrivals):
        moved = job_changes.move(connection, [task.job], ["queued", "running"], "review", _waiting_for(undecided))
        return Arrived(None, moved)
    return Arrived(stored, [])


def approved_apart_from(connection: Connection, job: int, ids: Container[str]) -> list[tuple[str, Document, Decision]]:
    query = select(_reviews.id).where(_reviews.job == job, _reviews.verdict == "approved")
    approved = connection.scalars(query.order_by(_reviews.opened, _reviews.place)).all()
    return [(id, *contents(connection, id)) for id in approved if id not in ids]


def _row(task: Task, place: int, arrival: Arrival, now: float) -> tuple[object, ...]:
    """The table's first columns."""
    document = arrival.document
    queueing = task.job, task.project, -task.rank, place, now, arrival.claim_seconds
    name = document.name.replace("\0", "\ufffd")  # PostgreSQL stores no NUL in a text.
    return arrival.id, *queueing, name, to_json(document.facts), to_json(document)


def find(connection: Connection, id: str) -> ReviewRecord | None:
    return next(iter(_records(connection, _summaries().where(_reviews.id == id))), None)


def contents(connection: Connection, id: str) -> tuple[Document, Decision]:
    row = connection.execute(select(_reviews.document, _reviews.decision).where(_reviews.id == id)).first()
    if not row:
        raise unknown(id)
    return msgspec.json.decode(row[0], type=Document), msgspec.json.decode(row[1] or "{}", type=Decision)


def queue(connection: Connection, projects: Mapping[str, int], offset: int, limit: int) -> list[ReviewRecord]:
    """`projects` has their priorities, in the order of their turns. The list is in the order of the claims to come."""
    query = _queue(list(projects))
    if len(projects) > 1:
        turns = {project: turn for turn, project in enumerate(projects)}
        query = query.order_by(None).order_by(
            case(dict(projects), value=_reviews.project).desc(),
            func.row_number().over(partition_by=_reviews.project, order_by=_IN_A_PROJECT),
            case(turns, value=_reviews.project),
        )
    return _records(connection, query.offset(offset).limit(limit))


def for_job(connection: Connection, job: int, offset: int, limit: int) -> list[ReviewRecord]:
    query = _summaries().where(_reviews.job == job).order_by(_reviews.opened, _reviews.place)
    return _records(connection, query.offset(offset).limit(limit))


def claim_next(connection: Connection, projects: Sequence[str], verifier: str, now: float) -> tuple[str, str] | None:
    """From the first of the projects that has a free document. Returns that project and the review's id."""
    unclaimed = or_(_reviews.claim_expires.is_(None), _reviews.claim_expires <= now)
    for project in projects:
        if id := connection.scalar(_queue([project]).with_only_columns(_reviews.id).where(unclaimed).limit(1)):
            claim(connection, id, verifier, now)
            return project, id
    return None


def claim(connection: Connection, id: str, verifier: str, now: float) -> None:
    """Take a claim, or renew one's own."""
    review = _undecided(connection, id)
    if review.state(now) == "claimed" and review.verifier != verifier:
        raise _claimed(review)
    _change(connection, id, verifier=verifier, claim_expires=now + review.claim_seconds)


def release(connection: Connection, id: str, verifier: str | None) -> None:
    """With no verifier, whoever has the claim loses it."""
    review = _undecided(connection, id)
    if verifier and review.verifier not in (None, verifier):
        raise _claimed(review)
    _change(connection, id, verifier=None, claim_expires=None)


def save_draft(connection: Connection, id: str, verifier: str, draft: Decision, now: float) -> None:
    review = _claimed_by(connection, id, verifier)
    _change(connection, id, decision=to_json(draft), claim_expires=now + review.claim_seconds)


def decide(connection: Connection, id: str, outcome: Outcome) -> None:
    """The job is queued again with its last decision. Saying the same twice is harmless."""
    if connection.execute(select(*_OUTCOME).where(_reviews.id == id)).first() == outcome:
        return
    job = _claimed_by(connection, id, outcome.verifier).job
    _change(connection, id, **outcome._asdict(), claim_expires=None)
    if left := connection.scalar(select(func.count()).where(_reviews.job == job, _reviews.verdict.is_(None))):
        job_changes.move(connection, [job], ["review"], "review", _waiting_for(left))
    else:
        job_changes.move(connection, [job], ["review"], "queued")


def forget_rejections(connection: Connection, job: int) -> None:
    connection.execute(reviews.delete().where(_reviews.job == job, _reviews.verdict == "rejected"))


def unknown(id: str) -> Fault:
    return Fault("not-found", f"There is no review '{id}'.", "List those that wait at /v1/reviews.")


def _claimed(review: ReviewRecord) -> Fault:
    return Fault("wrong-state", f"'{review.verifier}' has claimed this document.", "Claim another.")


def _waiting_for(undecided: int) -> str:
    return "a verifier, for 1 document" if undecided == 1 else f"a verifier, for {undecided} documents"


def _summaries() -> Select[Any]:
    return select(*(_reviews[name] for name in ReviewRecord.__struct_fields__))


def _queue(projects: Sequence[str]) -> Select[Any]:
    """A cancelled job's documents leave the queue with no change to their rows, and are back if it is retried."""
    state = select(_jobs.state).where(_jobs.id == _reviews.job).scalar_subquery()
    query = _summaries().where(_reviews.verdict.is_(None), _reviews.project.in_(projects), state == "review")
    return query.order_by(*_IN_A_PROJECT)


def _records(connection: Connection, query: Select[Any]) -> list[ReviewRecord]:
    rows = connection.execute(query)
    return [ReviewRecord(msgspec.json.decode(facts), *rest) for facts, *rest in rows]


def _undecided(connection: Connection, id: str) -> ReviewRecord:
    if not (review := find(connection, id)):
        raise unknown(id)
    if review.verdict:
        raise Fault("wrong-state", f"'{review.verifier}' has {review.verdict} this document.", "Claim another.")
    if (state := connection.scalar(select(_jobs.state).where(_jobs.id == review.job))) != "review":
        raise Fault("wrong-state", f"The document's job awaits no review: its state is '{state}'.", "Claim another.")
    return review


def _claimed_by(connection: Connection, id: str, verifier: str) -> ReviewRecord:
    """A claim that has lapsed still counts, until somebody else takes the document."""
    review = _undecided(connection, id)
    if not review.verifier:
        raise Fault("wrong-state", "You have not claimed this document.", "Claim it first.")
    if review.verifier != verifier:
        raise _claimed(review)
    return review


def _change(connection: Connection, id: str, **values: object) -> None:
    connection.execute(reviews.update().where(_reviews.id == id).values(values))
