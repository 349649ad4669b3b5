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
    before: Annotated[int, Meta(ge=0, le=2**62, description="Lists only the changes before this id.")] = 2**62
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


@routes.add("GET", "/v1/projects")
async def list_projects(call: Call[Controller]) -> list[Project]:
    """Lists the caller's projects, each with its priority and the caller's role."""
    access, requester = call.controller.access, call.requester
    names = access.visible_projects(requester)
    return [Project(name, requester.role_in(name) or "viewer", access.projects[name]) for name in names]


@routes.add("PUT", "/v1/projects/{name}")
async def add_project(call: Call[Controller]) -> None:
    """Creates a project, unless it exists. The name has up to 63 characters from `a-z`, `0-9`, `-` and `_`."""
    call.require("administrator", EVERY_PROJECT)
    await call.controller.access.add_project(call.path("name"))


@routes.add("DELETE", "/v1/projects/{name}")
async def remove_project(call: Call[Controller]) -> None:
    """Removes a project with its members, tokens, windows and renditions.

    The project must have no jobs, templates or timetables.
    """
    project = _require_cluster_administrator(call)
    await call.controller.cache.flush()  # Otherwise cache entries could be written after the removal.
    await call.controller.access.remove_project(project)


@routes.add("PUT", "/v1/projects/{name}/priority", body={"application/json": ProjectPriority})
async def set_project_priority(call: Call[Controller]) -> None:
    """Sets a project's priority over other projects. It applies at once, also to jobs that are already waiting."""
    project = _require_cluster_administrator(call)
    wanted = await call.json(ProjectPriority)
    await call.controller.access.set_priority(project, wanted.priority)
    call.change_detail = str(wanted.priority)


@routes.add("GET", "/v1/projects/{name}/members")
async def list_members(call: Call[Controller]) -> list[Member]:
    """Lists the requesters that have a role in a project. The members of `*` have their role in every project."""
    return call.controller.access.members(_require_administrator(call, call.path("name")))


@routes.add("PUT", "/v1/projects/{name}/members/{requester}", body={"application/json": Grant})
async def grant_role(call: Call[Controller]) -> None:
    """Gives a requester a role in a project, replacing any role that it had there."""
    project = _require_administrator(call, call.path("name"))
    grant = await call.json(Grant)
    await call.controller.access.set_role(call.path("requester"), project, grant.role)
    call.change_detail = grant.role


@routes.add("DELETE", "/v1/projects/{name}/members/{requester}")
async def remove_member(call: Call[Controller]) -> None:
    """Removes a requester from a project, and revokes its tokens for that project."""
    await call.controller.access.set_role(call.path("requester"), _require_administrator(call, call.path("name")), None)


@routes.add("GET", "/v1/tokens")
async def list_tokens(call: Call[Controller]) -> list[Token]:
    """Lists the valid tokens of the projects that the caller administers."""
    return call.controller.access.tokens(call.requester)


@routes.add("POST", "/v1/tokens", body={"application/json": TokenOrder}, returns={"application/json": IssuedToken})
async def issue_token(call: Call[Controller]) -> Response:
    """Creates a token. It appears only in this response, because the controller stores just its hash."""
    order = await call.json(TokenOrder)
    _require_administrator(call, order.project)
    token = await call.controller.access.issue(order, call.requester)
    call.change_detail = f"{token.id} for {token.requester}" + (f" as {order.role}" if order.role else "")
    return json_response(token, 201, {"Cache-Control": "no-store"})


@routes.add("DELETE", "/v1/tokens/{token}")
async def revoke_token(call: Call[Controller]) -> None:
    """Revokes the token with this id. Browsers that signed in with it are signed out."""
    token = await call.controller.access.revoke(call.path("token"), call.requester)
    call.change_detail = f"of {token.requester}"


@routes.add("GET", "/v1/changes", query=ChangesQuery)
async def list_changes(call: Call[Controller]) -> list[Change]:
    """Lists what administrators have changed in the projects that the caller administers, newest first."""
    query, roles = call.query(ChangesQuery), call.requester.roles
    if query.project:
        projects = [_require_administrator(call, query.project)]
    elif call.requester.may("administrator", EVERY_PROJECT):
        projects = None
    else:
        projects = [project for project, role in roles.items() if role == "administrator"]
    return await call.controller.access.changes.newest(projects, query.before, query.limit)


def _require_administrator(call: Call[Controller], name: str) -> str:
    """Returns the project, or `*`, after checking that the caller administers it."""
    return call.require("administrator", scope(name))


def _require_cluster_administrator(call: Call[Controller]) -> str:
    """Returns the project in the path, after checking that the caller administers every project."""
    call.require("viewer", call.path("name"))  # A stranger to the project gets 404.
    call.require("administrator", EVERY_PROJECT)
    return call.path("name")
