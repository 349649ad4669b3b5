"""The pages for verifiers. They only lay the desk out: its script works through the same API as any caller."""

import time

from starlette.responses import Response

from ..app import Controller
from ..web.call import Call
from .frame import Pages, project_of, render

routes = Pages()

_SHOWN = 100


@routes.page("/console/verification")
async def verification_queue(call: Call[Controller]) -> Response:
    """The documents that wait for a verifier."""
    project = project_of(call)
    queue = await call.controller.reviews.queue([project], 0, _SHOWN + 1)
    verifies = call.requester.may("verifier", project)
    values = {"queue": queue[:_SHOWN], "more": len(queue) > _SHOWN, "verifies": verifies, "now": time.time()}
    return render(call, "verification.html", project, **values)


@routes.page("/console/verification/{id}")
async def verification_desk(call: Call[Controller]) -> Response:
    """One document, with each doubtful word beside its piece of the scan."""
    review = await call.controller.reviews.find(call.path("id"), call.requester)
    verifies = call.requester.may("verifier", review.project)
    return render(call, "verification_desk.html", review.project, review=review, verifies=verifies)
