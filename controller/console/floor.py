from starlette.responses import Response

from ..doors.routes import Call
from .shell import Pages, render

routes = Pages()


@routes.page("/")
async def floor(call: Call) -> Response:
    """The tree."""
    return render(call, "frame.html")
