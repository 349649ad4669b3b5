"""The pages for verifiers. They provide only the layout: their scripts use the same API as any other caller."""

import time

from starlette.responses import Response

from ..app import Controller
from ..web.call import Call
from .rendering import Pages, project_of, render

routes = Pages()

_SHOWN = 100


@routes.page("/console/verification")
async def verification_queue(call: Call[Controller]) -> Response:
    project = project_of(call)
    queue = await call.controller.reviews.queue([project], 0, _SHOWN + 1)
    verifies = call.requester.may("verifier", project)
    values = {"queue": queue[:_SHOWN], "more": len(queue) > _SHOWN, "verifies": verifies, "now": time.time()}
    return render(call, "verification.html", project, **values)


@routes.page("/console/verification/{id}")
async def verification_desk(call: Call[Controller]) -> Response:
    """Shows one document, with each doubtful word next to its part of the scan."""
    review = await call.controller.reviews.find(call.path("id"), call.requester)
    verifies = call.requester.may("verifier", review.project)
    return render(call, "verification_desk.html", review.project, review=review, verifies=verifies)
