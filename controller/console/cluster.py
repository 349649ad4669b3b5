"""The pages that show the tree of devices and the queues."""

from typing import Literal

from msgspec import Struct
from starlette.responses import Response

from ..api.tree_view import tree_view
from ..app import Controller
from ..web.call import Call
from .drawings import Plot, plot
from .rendering import Pages, render

routes = Pages()

_POINTS = 50


class QueuesQuery(Struct):
    project: str = ""
    minutes: Literal[5, 15, 60] = 5


@routes.page("/")
async def devices(call: Call[Controller]) -> Response:
    controller, queues = call.controller, call.controller.metrics.queues()
    tree = tree_view(controller.topology, controller.root.device.statuses)
    return render(call, "devices.html", tree=tree, queues=queues, unfinished=controller.root.backlog.unfinished.total())


@routes.page("/console/queues")
async def queues(call: Call[Controller]) -> Response:
    metrics, minutes = call.controller.metrics, call.query(QueuesQuery).minutes
    plots: dict[str, tuple[Plot, Plot]] = {}
    for operation, stats in metrics.by_operation.items():
        depths, rates = stats.series(minutes * 60, _POINTS)
        if any(depths) or any(rates):
            plots[operation] = plot(depths), plot(rates)
    return render(call, "queues.html", queues=metrics.queues(), plots=plots, minutes=minutes)
