"""The pages about the cluster itself: its tree and its queues."""

from typing import Literal

from msgspec import Struct
from starlette.responses import Response

from ..api.tree_view import tree_view
from ..app import Controller
from ..web.call import Call
from .drawings import Plot, plot
from .frame import Pages, render

routes = Pages()

_POINTS = 50


class QueuesQuery(Struct):
    project: str = ""
    minutes: Literal[5, 15, 60] = 5


@routes.page("/")
async def devices(call: Call[Controller]) -> Response:
    """The tree, with each device's state, slots and load."""
    controller = call.controller
    tree = tree_view(controller.topology, controller.root.device.statuses)
    return render(
        call, "devices.html", tree=tree, queues=controller.metrics.queues(), unended=controller.jobs.unfinished
    )


@routes.page("/console/queues")
async def queues(call: Call[Controller]) -> Response:
    """Every stage's queue, and the bottleneck."""
    metrics, minutes = call.controller.metrics, call.query(QueuesQuery).minutes
    plots: dict[str, tuple[Plot, Plot]] = {}
    for operation, tally in metrics.tallies.items():
        depths, rates = tally.series(minutes * 60, _POINTS)
        if any(depths) or any(rates):
            plots[operation] = plot(depths), plot(rates)
    return render(call, "queues.html", queues=metrics.queues(), plots=plots, minutes=minutes)
