"""The HTTP routes for projects, their members, tokens, and the log of changes."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from ...model.access import Change, Grant, IssuedToken, Member, Project, ProjectPriority, Token, TokenOrder
from ..access import EVERY_PROJECT, scope
from ..app import Controller
from ..web.call import Call
from ..web.responses import json_response
from ..web.routes import Routes

routes = Routes()


class ChangesQuery(Struct):
    project: str = ""
    before: Annotated[int, Meta(ge=0, le=2**62, description="A change's id: list those before it.")] = 2**62
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


@routes.add("GET", "/v1/projects", returns={"application/json": list[Project]})
async def list_projects(call: Call[Controller]) -> Response:
    """The caller's projects, each with the caller's role and its priority."""
    access, requester = call.controller.access, call.requester
    names = access.visible_projects(requester)
    return json_response([Project(name, requester.role_in(name) or "viewer", access.projects[name]) for name in names])


@routes.add("PUT", "/v1/projects/{name}")
async def add_project(call: Call[Controller]) -> Response:
    """Create a project, unless it exists. Its name is up to 63 of `a-z`, `0-9`, `-` and `_`."""
    call.controller.access.require(call.requester, "administrator", EVERY_PROJECT)
    await call.controller.access.add_project(call.path("name"))
    return Response(status_code=204)


@routes.add("DELETE", "/v1/projects/{name}")
async def remove_project(call: Call[Controller]) -> Response:
    """Remove a project that has no jobs, templates or timetables, with its members, tokens, windows and renditions."""
    project = _as_operator(call)
    await call.controller.cache.flush()  # Or its last entries would be written after it has gone.
    await call.controller.access.remove_project(project)
    return Response(status_code=204)


@routes.add("PUT", "/v1/projects/{name}/priority", body={"application/json": ProjectPriority})
async def set_project_priority(call: Call[Controller]) -> Response:
    """Put a project ahead of the others, or behind them. It holds at once, also for jobs that are waiting."""
    project = _as_operator(call)
    wanted = await call.json(ProjectPriority)
    await call.controller.access.set_priority(project, wanted.priority)
    call.change_detail = str(wanted.priority)
    return Response(status_code=204)


@routes.add("GET", "/v1/projects/{name}/members", returns={"application/json": list[Member]})
async def list_members(call: Call[Controller]) -> Response:
    """The requesters with a role in a project. The project `*` has those with a role in every project."""
    return json_response(call.controller.access.members(_administered(call, call.path("name"))))


@routes.add("PUT", "/v1/projects/{name}/members/{requester}", body={"application/json": Grant})
async def grant_role(call: Call[Controller]) -> Response:
    """Give a requester a role, in place of the one that it had in the project."""
    project = _administered(call, call.path("name"))
    grant = await call.json(Grant)
    await call.controller.access.set_role(call.path("requester"), project, grant.role)
    call.change_detail = grant.role
    return Response(status_code=204)


@routes.add("DELETE", "/v1/projects/{name}/members/{requester}")
async def remove_member(call: Call[Controller]) -> Response:
    """Take a requester's role away, and revoke its tokens for the project."""
    await call.controller.access.set_role(call.path("requester"), _administered(call, call.path("name")), None)
    return Response(status_code=204)


@routes.add("GET", "/v1/tokens", returns={"application/json": list[Token]})
async def list_tokens(call: Call[Controller]) -> Response:
    """The valid tokens of the projects that the caller administers."""
    return json_response(call.controller.access.tokens(call.requester))


@routes.add("POST", "/v1/tokens", body={"application/json": TokenOrder}, returns={"application/json": IssuedToken})
async def issue_token(call: Call[Controller]) -> Response:
    """Create a token. Only this answer has it: the controller keeps its hash."""
    order = await call.json(TokenOrder)
    _administered(call, order.project)
    token = await call.controller.access.issue(order, call.requester)
    call.change_detail = f"{token.id} for {token.requester}" + (f" as {order.role}" if order.role else "")
    return json_response(token, 201, {"Cache-Control": "no-store"})


@routes.add("DELETE", "/v1/tokens/{token}")
async def revoke_token(call: Call[Controller]) -> Response:
    """Revoke a token, by its id. Browsers that signed in with it are signed out."""
    token = await call.controller.access.revoke(call.path("token"), call.requester)
    call.change_detail = f"of {token.requester}"
    return Response(status_code=204)


@routes.add("GET", "/v1/changes", query=ChangesQuery, returns={"application/json": list[Change]})
async def list_changes(call: Call[Controller]) -> Response:
    """What administrators have changed in the projects that the caller administers, newest first."""
    asked, roles = call.query(ChangesQuery), call.requester.roles
    if asked.project:
        projects = [str(_administered(call, asked.project))]
    elif call.requester.may("administrator", EVERY_PROJECT):
        projects = None
    else:
        projects = [project for project, role in roles.items() if role == "administrator"]
    return json_response(await call.controller.access.changes.newest(projects, asked.before, asked.limit))


def _administered(call: Call[Controller], typed: str) -> str:
    project = scope(typed)
    call.controller.access.require(call.requester, "administrator", project)
    return project


def _as_operator(call: Call[Controller]) -> str:
    """The project in the path, for what only an administrator of every project may do with it."""
    call.controller.access.require(call.requester, "viewer", call.path("name"))  # To others it does not exist.
    call.controller.access.require(call.requester, "administrator", EVERY_PROJECT)
    return call.path("name")
