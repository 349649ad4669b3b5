"""The HTTP routes about the cluster itself."""

from starlette.responses import PlainTextResponse, Response

from ...messenger.shortage import shortage
from ...model.failure import OUT_OF_RESOURCES, STOPPING, Fault, suggest
from ...model.messages import Drain
from ...model.queues import QueueView
from ...model.tree import DeviceView, FlowView
from ..access import EVERY_PROJECT
from ..app import Controller
from ..web.call import Call
from ..web.responses import json_response
from ..web.routes import Routes
from .flow_views import flow_views
from .tree_view import tree_view

routes = Routes()


@routes.add("GET", "/healthz", public=True, returns={"text/plain": str})
async def health(call: Call[Controller]) -> Response:
    """The process answers, even while it stands by."""
    return PlainTextResponse("ok\n")


@routes.add("GET", "/readyz", public=True, returns={"text/plain": str})
async def readiness(call: Call[Controller]) -> Response:
    """The controller takes jobs, and its host has the resources to run them."""
    if not call.controller.jobs.open:
        raise Fault.from_failure(STOPPING)
    if shortage.is_present():
        raise Fault.from_failure(OUT_OF_RESOURCES)
    return PlainTextResponse("ready\n")


@routes.add("GET", "/v1/flows", returns={"application/json": list[FlowView]})
async def list_flows(call: Call[Controller]) -> Response:
    """The flows that can be sent, with their parameters."""
    return json_response(flow_views(call.controller.topology))


@routes.add("GET", "/v1/tree", returns={"application/json": DeviceView})
async def get_tree(call: Call[Controller]) -> Response:
    """The devices, each with its state, slots and load."""
    return json_response(tree_view(call.controller.topology, call.controller.root.device.statuses))


@routes.add("GET", "/v1/queues", returns={"application/json": list[QueueView]})
async def list_queues(call: Call[Controller]) -> Response:
    """The queue of every operation, and which of them is the bottleneck."""
    return json_response(call.controller.metrics.queues())


@routes.add("GET", "/metrics", returns={"text/plain": str})
async def prometheus(call: Call[Controller]) -> Response:
    """Queues, tasks and devices for Prometheus, and the jobs of the caller's projects."""
    from .prometheus import Scrape  # Late, since an embedded cluster starts sooner without it.

    return Response(Scrape(call.controller, call.requester).text(), media_type="text/plain; version=0.0.4")


@routes.add("POST", "/v1/tree/{device:path}/drain")
async def drain_device(call: Call[Controller]) -> Response:
    """Have a device finish what it runs and take no more, until it is resumed or its host restarts."""
    return _set_draining(call, draining=True)


@routes.add("POST", "/v1/tree/{device:path}/resume")
async def resume_device(call: Call[Controller]) -> Response:
    """Have a drained device take tasks again."""
    return _set_draining(call, draining=False)


def _set_draining(call: Call[Controller], draining: bool) -> Response:
    call.controller.access.require(call.requester, "administrator", EVERY_PROJECT)
    root, path = call.controller.root.device, call.path("device")
    if not path or path not in root.statuses:
        raise Fault("not-found", f"No device '{path}' is connected.", suggest(path, filter(None, root.statuses)))
    root.from_parent([Drain(path, draining)])
    return Response(status_code=204)
