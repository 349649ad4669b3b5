"""The HTTP routes for a project's execution windows and timetables."""

from msgspec.structs import replace

from ...model.schedules import Timetable, TimetableView, Windows
from ..app import Controller
from ..database.rows import to_json
from ..web.call import Call
from ..web.routes import Routes

routes = Routes()


@routes.add("GET", "/v1/projects/{name}/windows")
async def get_windows(call: Call[Controller]) -> Windows:
    """Returns the times at which the project's jobs may run."""
    return call.controller.windows.for_project(call.require("viewer", call.path("name")))


@routes.add("PUT", "/v1/projects/{name}/windows", body={"application/json": Windows})
async def put_windows(call: Call[Controller]) -> Windows:
    """Sets the windows for new jobs. If all are removed, the jobs that a window paused wait to be resumed."""
    project, windows = call.require("administrator", call.path("name")), await call.json(Windows)
    windows = replace(windows, flows=tuple(call.controller.admission.catalogue.find(flow)[0] for flow in windows.flows))
    await call.controller.windows.replace(project, windows)
    call.change_detail = to_json(windows)
    return windows


@routes.add("POST", "/v1/projects/{name}/resume")
async def resume_project(call: Call[Controller]) -> dict[str, int]:
    """Resumes all of the project's jobs that are waiting to be resumed."""
    resumed = await call.controller.windows.resume_all(call.require("administrator", call.path("name")))
    return {"resumed": resumed}


@routes.add("GET", "/v1/projects/{name}/timetables")
async def list_timetables(call: Call[Controller]) -> list[TimetableView]:
    """Lists the project's timetables."""
    return await call.controller.timetables.for_project(call.require("viewer", call.path("name")))


@routes.add("PUT", "/v1/projects/{name}/timetables/{timetable}", body={"application/json": Timetable})
async def put_timetable(call: Call[Controller]) -> None:
    """Stores a command, which is submitted at each time that the cron expression gives."""
    project, table = call.require("administrator", call.path("name")), await call.json(Timetable)
    await call.controller.timetables.put(project, call.path("timetable"), table, call.requester)
    call.change_detail = f"{table.cron} in {table.timezone}"


@routes.add("DELETE", "/v1/projects/{name}/timetables/{timetable}")
async def remove_timetable(call: Call[Controller]) -> None:
    """Removes a timetable. The jobs that it has submitted are kept."""
    await call.controller.timetables.remove(call.require("administrator", call.path("name")), call.path("timetable"))
