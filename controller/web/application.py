"""The web application: every module's routes."""

from collections import defaultdict

from starlette import routing
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from ...model.failure import Failure
from ..api import access, cluster, jobs, renditions, reviews, schedules, templates
from ..app import Controller
from ..console import pages
from ..doors import commands, soap
from . import openapi
from .problems import problem
from .proxy import BehindProxy
from .routes import Route, answer

_MODULES = commands, jobs, renditions, templates, reviews, schedules, access, cluster, soap
_API = [route for module in _MODULES for route in module.routes]
ROUTES: list[Route] = [*_API, openapi.route_describing(_API), *pages.routes]


class _Endpoint:
    """The routes of one path."""

    def __init__(self, controller: Controller, methods: dict[str, Route]) -> None:
        self._controller = controller
        self._methods = methods

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if route := self._methods.get("GET" if scope["method"] == "HEAD" else scope["method"]):
            response = await answer(route, self._controller, Request(scope, receive))
        elif self._methods:
            allowed = ", ".join(self._methods)
            response = problem(Failure("method-not-allowed", f"This route takes only {allowed}."))
            response.headers["Allow"] = allowed
        else:
            response = problem(Failure("not-found", "There is no such route.", "See /openapi.json."))
        await response(scope, receive, send)


def application(controller: Controller) -> ASGIApp:
    by_path: defaultdict[str, dict[str, Route]] = defaultdict(dict)
    for route in ROUTES:
        by_path[route.path][route.method] = route
    routes = [routing.Route(path, _Endpoint(controller, methods)) for path, methods in by_path.items()]
    router = routing.Router(routes, redirect_slashes=False, default=_Endpoint(controller, {}))
    declared = controller.topology.declared.http
    return BehindProxy(router, declared) if declared.url or declared.trusted_proxies else router
