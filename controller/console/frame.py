# pyright: reportUnknownMemberType=false
"""What all pages share: the frame around them, the headers that confine them, and their refusals."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ...model.failure import Failure
from ..access import EVERY_PROJECT
from ..app import Controller
from ..web.call import Call
from ..web.problems import error_headers, status_of
from ..web.proxy import path_prefix, route_path
from ..web.routes import Handler, Routes
from . import figures

if TYPE_CHECKING:
    from jinja2 import Environment

_HEADERS = {
    # Plots and calendars are laid out by `style` attributes. Nothing inline can run.
    "Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Pages(Routes):
    def page(self, path: str) -> Callable[[Handler], Handler]:
        return self.add("GET", path, returns={"text/html": str}, render_error=_refusal)


def project_of(call: Call[Controller]) -> str:
    """The project that the page is about: the one in its address, or else the requester's first."""
    access = call.controller.access
    visible = access.visible_projects(call.requester)
    first = visible[0] if visible and "default" not in visible else "default"
    project = call.request.query_params.get("project") or first
    access.require(call.requester, "viewer", project)
    return project


def render(call: Call[Controller], template: str, project: str = "", **values: Any) -> Response:
    """A page within the frame. It must be one that the requester may see."""
    project = project or project_of(call)
    frame = {
        "requester": call.requester,
        "project": project,
        "projects": call.controller.access.visible_projects(call.requester),
        "administers": call.requester.may("administrator", project),
        "operates": call.requester.may("administrator", EVERY_PROJECT),
        "prefix": call.prefix,
        "path": route_path(call.request),
    }
    return HTMLResponse(_environment().get_template(template).render(frame | values), headers=_HEADERS)


def _refusal(failure: Failure, request: Request) -> Response:
    """Signing in happens at whatever address was asked for, so links into the console survive it."""
    status = status_of(failure)
    template = _environment().get_template("sign_in.html" if status == 401 else "refusal.html")
    return HTMLResponse(
        template.render(failure=failure, prefix=path_prefix(request)), status, _HEADERS | error_headers(status)
    )


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(duration=figures.duration, number=figures.number)
    return environment
