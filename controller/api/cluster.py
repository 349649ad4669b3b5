"""The HTTP routes for the state of the cluster: health, flows, devices, queues and metrics."""

from prometheus_client import generate_latest
from starlette.responses import PlainTextResponse, Response

from ...messenger.shortage import shortage
from ...model.failure import OUT_OF_RESOURCES, STOPPING, Fault, suggest
from ...model.messages import Drain
from ...model.queues import QueueView
from ...model.tree import DeviceView, FlowView
from ..access import EVERY_PROJECT
from ..app import Controller
from ..web.call import Call
from ..web.routes import Routes
from .flow_views import flow_views
from .prometheus import MetricsCollector
from .tree_view import tree_view

routes = Routes()


@routes.add("GET", "/healthz", public=True, returns={"text/plain": str})
async def health(call: Call[Controller]) -> Response:
    """Succeeds if the process is responding, even on standby."""
    return PlainTextResponse("ok\n")


@routes.add("GET", "/readyz", public=True, returns={"text/plain": str})
async def readiness(call: Call[Controller]) -> Response:
    """Succeeds if the controller accepts jobs and its host has the resources to run them."""
    if not call.controller.submission.open:
        raise Fault.from_failure(STOPPING)
    if shortage.is_present():
        raise Fault.from_failure(OUT_OF_RESOURCES)
    return PlainTextResponse("ready\n")


@routes.add("GET", "/v1/flows")
async def list_flows(call: Call[Controller]) -> list[FlowView]:
    """Lists the flows that a command can name, with their parameters."""
    return flow_views(call.controller.topology)


@routes.add("GET", "/v1/tree")
async def get_tree(call: Call[Controller]) -> DeviceView:
    """Returns the tree of devices, each with its state, slots and load."""
    return tree_view(call.controller.topology, call.controller.root.device.statuses)


@routes.add("GET", "/v1/queues")
async def list_queues(call: Call[Controller]) -> list[QueueView]:
    """Lists the queue of every operation, and marks the bottleneck."""
    return call.controller.metrics.queues()


@routes.add("GET", "/metrics", returns={"text/plain": str})
async def prometheus(call: Call[Controller]) -> Response:
    """Returns metrics for Prometheus: on queues, tasks, devices, and the jobs of the caller's projects."""
    text = generate_latest(MetricsCollector(call.controller, call.requester))
    return Response(text, media_type="text/plain; version=0.0.4")


@routes.add("POST", "/v1/tree/{device:path}/drain")
async def drain_device(call: Call[Controller]) -> None:
    """Makes a device finish its running tasks and accept no more, until it is resumed or its host restarts."""
    _set_draining(call, draining=True)


@routes.add("POST", "/v1/tree/{device:path}/resume")
async def resume_device(call: Call[Controller]) -> None:
    """Makes a drained device accept tasks again."""
    _set_draining(call, draining=False)


def _set_draining(call: Call[Controller], draining: bool) -> None:
    call.require("administrator", EVERY_PROJECT)
    root, path = call.controller.root.device, call.path("device")
    if not path or path not in root.statuses:
        raise Fault("not-found", f"No device '{path}' is connected.", suggest(path, filter(None, root.statuses)))
    root.from_parent([Drain(path, draining)])
