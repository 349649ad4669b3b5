"""The pages for a project's templates, windows, timetables, members and log of changes."""

import re
from datetime import datetime
from typing import get_args

from starlette.responses import Response

from ...model.schedules import DAYS, time_zone
from ..access import EVERY_PROJECT, Role
from ..api.access import ChangesQuery
from ..app import Controller
from ..web.call import Call
from .drawings import calendar
from .rendering import Pages, project_of, render

routes = Pages()


@routes.page("/console/templates")
async def templates(call: Call[Controller]) -> Response:
    available = call.controller.templates.available(project_of(call)).values()
    without_namespaces = [(each, re.sub(r"{[^{}]*}", "", each.accepts)) for each in available]
    return render(call, "templates.html", templates=without_namespaces)


@routes.page("/console/windows")
async def windows(call: Call[Controller]) -> Response:
    times = call.controller.windows.for_project(project_of(call))
    now, flows = datetime.now(time_zone(times.timezone)), call.controller.topology.commands
    return render(call, "windows.html", times=times, week=calendar(times.windows), days=DAYS, now=now, flows=flows)


@routes.page("/console/timetables")
async def timetables(call: Call[Controller]) -> Response:
    return render(call, "timetables.html", timetables=await call.controller.timetables.for_project(project_of(call)))


@routes.page("/console/access")
async def members_and_tokens(call: Call[Controller]) -> Response:
    access, project = call.controller.access, call.require("administrator", project_of(call))
    members = [(scope, member) for scope in (EVERY_PROJECT, project) for member in access.members(scope)]
    names = {member.requester for _, member in members}
    tokens = [
        token
        for token in access.tokens(call.requester)
        if token.project == project or (token.project == EVERY_PROJECT and token.requester in names)
    ]
    priority = access.projects[project]
    return render(call, "access.html", members=members, tokens=tokens, roles=get_args(Role), priority=priority)


@routes.page("/console/changes")
async def changes(call: Call[Controller]) -> Response:
    """Shows the changes in the project. An administrator of the cluster also sees the changes to the cluster."""
    project, query = call.require("administrator", project_of(call)), call.query(ChangesQuery)
    scopes = [scope for scope in (project, EVERY_PROJECT) if call.requester.may("administrator", scope)]
    found = await call.controller.access.changes.newest(scopes, query.before, query.limit)
    return render(call, "changes.html", changes=found, older=found[-1].id if len(found) == query.limit else None)
