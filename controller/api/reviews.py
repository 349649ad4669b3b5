"""The HTTP routes with which verifiers claim, correct and decide reviews."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.document import Document
from ...model.failure import Fault
from ...model.review import Decision, Proof, Rejection, Review, ReviewSummary
from ..access import Role
from ..app import Controller
from ..reviews.queries import ReviewRecord
from ..web.call import Call
from ..web.responses import file_response
from ..web.routes import Routes

routes = Routes()

_DECISION = {"application/json": Decision}
_JPEG = {"image/jpeg": bytes}


class ProjectQuery(Struct):
    project: str = ""


class ReviewListQuery(ProjectQuery):
    job: Annotated[str, Meta(description="Lists this job's reviews instead, including decided ones.")] = ""
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


@routes.add("GET", "/v1/reviews", query=ReviewListQuery)
async def list_reviews(call: Call[Controller]) -> list[ReviewSummary]:
    """Lists the reviews that are waiting or claimed. Projects take turns, each ordered by priority and age."""
    query, reviews = call.query(ReviewListQuery), call.controller.reviews
    if query.job:
        job = await call.controller.jobs.find(query.job, call.requester)
        return await reviews.for_job(job.id, query.offset, query.limit)
    return await reviews.queue(_permitted_projects(call, query, "viewer"), query.offset, query.limit)


@routes.add("POST", "/v1/reviews/claim", query=ProjectQuery)
async def claim_next_review(call: Call[Controller]) -> Review | None:
    """Claims the first unclaimed review. The status is 204 if there is none."""
    projects = _permitted_projects(call, call.query(ProjectQuery), "verifier")
    id = await call.controller.reviews.claim_next(projects, call.requester)
    return await _review(call, id) if id else None


@routes.add("GET", "/v1/reviews/{id}")
async def get_review(call: Call[Controller]) -> Review:
    """Returns a review: the document's pages, how doubtful each is, and the decision so far."""
    return await _review(call, call.path("id"))


@routes.add("POST", "/v1/reviews/{id}/claim")
async def claim_review(call: Call[Controller]) -> Review:
    """Claims a review, or renews the caller's claim. The status is 409 if somebody else has claimed it."""
    await call.controller.reviews.claim(await _review_to_verify(call), call.requester)
    return await _review(call, call.path("id"))


@routes.add("POST", "/v1/reviews/{id}/release")
async def release_review(call: Call[Controller]) -> Review:
    """Returns a claimed review to the queue, with its draft. An administrator may release anybody's claim."""
    await call.controller.reviews.release(await _review_to_verify(call), call.requester)
    return await _review(call, call.path("id"))


@routes.add("PUT", "/v1/reviews/{id}/draft", body=_DECISION)
async def save_review_draft(call: Call[Controller]) -> None:
    """Saves the decision so far, and renews the claim."""
    await call.controller.reviews.save_draft(await _review_to_verify(call), call.requester, await call.json(Decision))


@routes.add("POST", "/v1/reviews/{id}/approve", body=_DECISION, body_required=False)
async def approve_review(call: Call[Controller]) -> None:
    """Approves a claimed review with the changes in the body, or with its draft if there is no body."""
    review, headers = await _review_to_verify(call), call.request.headers
    has_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
    await call.controller.reviews.approve(review, call.requester, await call.json(Decision) if has_body else None)


@routes.add("POST", "/v1/reviews/{id}/reject", body={"application/json": Rejection})
async def reject_review(call: Call[Controller]) -> None:
    """Rejects a claimed review. The document fails with this reason, and the job's other documents continue."""
    review, rejection = await _review_to_verify(call), await call.json(Rejection)
    await call.controller.reviews.reject(review, call.requester, rejection.reason)


@routes.add("GET", "/v1/reviews/{id}/file", returns={"*/*": bytes})
async def get_review_file(call: Call[Controller]) -> Response:
    """Returns the document as it was when the review began."""
    document = await _document(call)
    return await file_response(call, document.name, document)


@routes.add("GET", "/v1/reviews/{id}/pages/{page}", returns={"application/json": Proof})
async def get_review_page(call: Call[Controller]) -> Response:
    """Returns a page's words, each with its confidence and its box on the page's picture."""
    return await _annex_response(call, f"page/{call.path('page')}/proof", "application/json")


@routes.add("GET", "/v1/reviews/{id}/pages/{page}/picture", returns=_JPEG)
async def get_review_picture(call: Call[Controller]) -> Response:
    """Returns a page's picture."""
    return await _annex_response(call, f"page/{call.path('page')}/picture", "image/jpeg")


@routes.add("GET", "/v1/reviews/{id}/pages/{page}/thumbnail", returns=_JPEG)
async def get_review_thumbnail(call: Call[Controller]) -> Response:
    """Returns a page's thumbnail."""
    return await _annex_response(call, f"page/{call.path('page')}/thumbnail", "image/jpeg")


@routes.add("GET", "/v1/reviews/{id}/neighbours/{side}", returns=_JPEG)
async def get_review_neighbour(call: Call[Controller]) -> Response:
    """Returns a picture of the last page of the `previous` document in the batch, or the first of the `next`."""
    return await _annex_response(call, f"review/{call.path('side')}", "image/jpeg")


def _permitted_projects(call: Call[Controller], query: ProjectQuery, role: Role) -> list[str]:
    """Returns the requested projects in which the caller has the role. Raises a `Fault` if it has it in none."""
    named = [query.project] if query.project else call.controller.access.visible_projects(call.requester)
    allowed = [project for project in named if call.requester.may(role, project)]
    for project in allowed or named:
        call.require(role, project)
    return allowed


async def _review_to_verify(call: Call[Controller]) -> ReviewRecord:
    return await call.controller.reviews.find(call.path("id"), call.requester, "verifier")


async def _review(call: Call[Controller], id: str) -> Review:
    reviews = call.controller.reviews
    return await reviews.view(await reviews.find(id, call.requester))


async def _document(call: Call[Controller]) -> Document:
    reviews = call.controller.reviews
    return await reviews.document(await reviews.find(call.path("id"), call.requester))


async def _annex_response(call: Call[Controller], name: str, media_type: str) -> Response:
    document = await _document(call)
    if not (file := document.annexes.get(name)):
        raise Fault("not-found", f"The review has no '{name}'.", "Look up the review for its pages and neighbours.")
    annex = document.derive(name, file, media_type=media_type)
    return await file_response(call, name, annex, {"Cache-Control": "private, max-age=3600"})
