"""The pages about what a project keeps: templates, windows, timetables, members and the log of changes."""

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
from .frame import Pages, project_of, render

routes = Pages()


@routes.page("/console/templates")
async def templates(call: Call[Controller]) -> Response:
    """The templates that the project's jobs can use."""
    available = call.controller.templates.available(project_of(call)).values()
    without_namespaces = [(each, re.sub(r"{[^{}]*}", "", each.accepts)) for each in available]
    return render(call, "templates.html", templates=without_namespaces)


@routes.page("/console/windows")
async def windows(call: Call[Controller]) -> Response:
    """The project's execution windows, as a week."""
    times = call.controller.windows.of(project_of(call))
    now, flows = datetime.now(time_zone(times.timezone)), call.controller.topology.commands
    return render(call, "windows.html", times=times, week=calendar(times.windows), days=DAYS, now=now, flows=flows)


@routes.page("/console/timetables")
async def timetables(call: Call[Controller]) -> Response:
    """The project's timetables."""
    return render(call, "timetables.html", timetables=await call.controller.timetables.of(project_of(call)))


@routes.page("/console/access")
async def members_and_tokens(call: Call[Controller]) -> Response:
    """Who has a role in the project, and the tokens that open it."""
    access, project = call.controller.access, project_of(call)
    access.require(call.requester, "administrator", project)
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
    """What administrators have changed in the project and, for those who administer it, in the cluster."""
    access, project, asked = call.controller.access, project_of(call), call.query(ChangesQuery)
    access.require(call.requester, "administrator", project)
    scopes = [scope for scope in (project, EVERY_PROJECT) if call.requester.may("administrator", scope)]
    found = await access.changes.newest(scopes, asked.before, asked.limit)
    return render(call, "changes.html", changes=found, older=found[-1].id if len(found) == asked.limit else None)
