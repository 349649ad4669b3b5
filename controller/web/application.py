"""The ASGI application. It finds a request's route, identifies the caller, and turns exceptions into responses."""

import traceback
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

import structlog
from starlette import routing
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...model.failure import INTERNAL_ERROR, Failure, Fault, host_failure
from ..access import Requester
from ..access.changes import administered_projects
from ..jobs.services import JobServices
from .call import Call
from .identity import identify
from .problems import problem_response
from .proxy import BehindProxy, route_path
from .responses import json_response
from .routes import Route

log = structlog.get_logger()

_ANONYMOUS = Requester("", {})


def application(routes: Iterable[Route], controller: JobServices) -> ASGIApp:
    by_path: defaultdict[str, dict[str, Route]] = defaultdict(dict)
    for route in routes:
        by_path[route.path][route.method] = route
    endpoints = [routing.Route(path, _Endpoint(controller, methods)) for path, methods in by_path.items()]
    not_found = problem_response(Failure("not-found", "There is no such route.", "See /openapi.json."))
    router = routing.Router(endpoints, redirect_slashes=False, default=not_found)
    http = controller.topology.declared.http
    return BehindProxy(router, http) if http.url or http.trusted_proxies else router


class _Endpoint:
    """Serves all the routes that share a path."""

    def __init__(self, controller: JobServices, by_method: dict[str, Route]) -> None:
        self._controller = controller
        self._by_method = by_method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if route := self._by_method.get("GET" if scope["method"] == "HEAD" else scope["method"]):
            response = await self._respond(route, Request(scope, receive))
        else:
            allowed = ", ".join(self._by_method)
            response = problem_response(Failure("method-not-allowed", f"This route accepts only {allowed}."))
            response.headers["Allow"] = allowed
        await response(scope, receive, send)

    async def _respond(self, route: Route, request: Request) -> Response:
        try:
            return await self._run_handler(route, request)
        except ClientDisconnect:
            return Response(status_code=400)
        except Fault as fault:
            failure = fault.failure
        except OSError as error:
            failure = host_failure(error)
        except Exception:
            log.error("a request failed", path=request.url.path, trace=traceback.format_exc())
            failure = INTERNAL_ERROR
        return route.render_error(failure, request) if route.render_error else problem_response(failure)

    async def _run_handler(self, route: Route, request: Request) -> Response:
        """Runs the handler, and records the request in the log of changes if an administrator changed something."""
        access = self._controller.access
        call = Call(request, self._controller, _ANONYMOUS if route.public else identify(access, request))
        if not route.public:
            call.reserve_connection(call.requester.name)
        projects: list[str] = []
        administered_projects.set(projects)
        with self._controller.store.hold():
            response = await route.handler(call)
        if not isinstance(response, Response):
            response = Response(status_code=204) if response is None else json_response(response)
        if projects and route.method != "GET" and response.status_code < 400:
            action = route.handler.__name__.replace("_", " ")
            request_line = f"{route.method} {quote(route_path(request), '/*@')}"
            await access.changes.record(call.requester.name, projects[-1], action, request_line, call.change_detail)
        return response
