# pyright: reportUnknownMemberType=false
"""Renders a page of the console, with its navigation and security headers, or an error page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ...model.failure import Failure
from ..access import EVERY_PROJECT
from ..app import Controller
from ..web.call import Call
from ..web.problems import error_headers, status_of
from ..web.proxy import path_prefix, route_path
from ..web.routes import Handler, Routes
from . import formatting

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_templates.filters.update(duration=formatting.duration, number=formatting.number)

_HEADERS = {
    # Plots and calendars are laid out by `style` attributes. Inline scripts are not allowed.
    "Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Pages(Routes):
    def page(self, path: str) -> Callable[[Handler], Handler]:
        return self.add("GET", path, returns={"text/html": str}, render_error=_error_page)


def project_of(call: Call[Controller]) -> str:
    """Returns the project that the page is about: the one in its URL, or else `default` or the requester's first."""
    visible = call.controller.access.visible_projects(call.requester)
    first = visible[0] if visible and "default" not in visible else "default"
    return call.require("viewer", call.request.query_params.get("project") or first)


def render(call: Call[Controller], template: str, project: str = "", **values: Any) -> Response:
    """Renders a template with the values that the navigation needs. The caller must check access to `project`."""
    project = project or project_of(call)
    frame = {
        "requester": call.requester,
        "project": project,
        "projects": call.controller.access.visible_projects(call.requester),
        "administers": call.requester.may("administrator", project),
        "administers_cluster": call.requester.may("administrator", EVERY_PROJECT),
        "prefix": call.prefix,
        "path": route_path(call.request),
    }
    return HTMLResponse(_templates.get_template(template).render(frame | values), headers=_HEADERS)


def _error_page(failure: Failure, request: Request) -> Response:
    """Renders the sign-in form or an error. The form keeps the requested URL, so a link works after signing in."""
    status = status_of(failure)
    template = _templates.get_template("sign_in.html" if status == 401 else "error.html")
    return HTMLResponse(
        template.render(failure=failure, prefix=path_prefix(request)), status, _HEADERS | error_headers(status)
    )
