"""The HTTP routes for a project's execution windows and timetables."""

from msgspec.structs import replace
from starlette.responses import Response

from ...model.schedules import Timetable, TimetableView, Windows
from ..app import Controller
from ..database.rows import to_json
from ..web.call import Call
from ..web.responses import json_response
from ..web.routes import Routes

routes = Routes()

_WINDOWS = {"application/json": Windows}


@routes.add("GET", "/v1/projects/{name}/windows", returns=_WINDOWS)
async def get_windows(call: Call[Controller]) -> Response:
    """Returns the times at which the project's jobs may run."""
    return json_response(call.controller.windows.for_project(call.require("viewer", call.path("name"))))


@routes.add("PUT", "/v1/projects/{name}/windows", body=_WINDOWS, returns=_WINDOWS)
async def put_windows(call: Call[Controller]) -> Response:
    """Sets the windows for new jobs. If all are removed, the jobs that a window paused wait to be resumed."""
    project, windows = call.require("administrator", call.path("name")), await call.json(Windows)
    windows = replace(windows, flows=tuple(call.controller.admission.catalogue.find(flow)[0] for flow in windows.flows))
    await call.controller.windows.replace(project, windows)
    call.change_detail = to_json(windows)
    return json_response(windows)


@routes.add("POST", "/v1/projects/{name}/resume", returns={"application/json": dict[str, int]})
async def resume_project(call: Call[Controller]) -> Response:
    """Resumes all of the project's jobs that are waiting to be resumed."""
    resumed = await call.controller.windows.resume_all(call.require("administrator", call.path("name")))
    return json_response({"resumed": resumed})


@routes.add("GET", "/v1/projects/{name}/timetables", returns={"application/json": list[TimetableView]})
async def list_timetables(call: Call[Controller]) -> Response:
    """Lists the project's timetables."""
    return json_response(await call.controller.timetables.for_project(call.require("viewer", call.path("name"))))


@routes.add("PUT", "/v1/projects/{name}/timetables/{timetable}", body={"application/json": Timetable})
async def put_timetable(call: Call[Controller]) -> Response:
    """Stores a command, which is submitted at each time that the cron expression gives."""
    project, table = call.require("administrator", call.path("name")), await call.json(Timetable)
    await call.controller.timetables.put(project, call.path("timetable"), table, call.requester)
    call.change_detail = f"{table.cron} in {table.timezone}"
    return Response(status_code=204)


@routes.add("DELETE", "/v1/projects/{name}/timetables/{timetable}")
async def remove_timetable(call: Call[Controller]) -> Response:
    """Removes a timetable. The jobs that it has submitted are kept."""
    await call.controller.timetables.remove(call.require("administrator", call.path("name")), call.path("timetable"))
    return Response(status_code=204)
