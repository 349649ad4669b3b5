"""What all HTTP routes share: how one is declared, what its handler is given, and what is done around it."""

import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
import structlog
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ...model.failure import Failure, Fault, host_failure
from ...model.limits import Limits
from ..access import Requester
from ..access.changes import administered
from ..app import Controller
from .identity import identify
from .negotiation import Accept, parse_accept
from .problems import problem
from .proxy import prefix_of, route_path
from .query import read_query
from .texts import url_encoded_pairs, without_nul

T = TypeVar("T")

log = structlog.get_logger()

SMALL_BODY = 1 << 16
"""Bytes up to which parsing a request on the event loop costs less than handing it to a thread."""
_BODY_LIMIT = 4 << 20
"""JSON is decoded on the event loop, and more of it could take too long."""
_NOBODY = Requester("", {})


@dataclass(slots=True)
class Call:
    """A request whose sender is known."""

    request: Request
    controller: Controller
    requester: Requester
    detail: str = ""
    """What the log of changes should say beyond the method and path. Never a secret."""

    @property
    def limits(self) -> Limits:
        return self.controller.topology.declared.limits

    @property
    def prefix(self) -> str:
        return prefix_of(self.request)

    @property
    def base_url(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc}{self.prefix}"

    def reserve_connection(self, holder: str) -> None:
        """Keep this request's connection from being closed to make room. It counts towards the holder's share."""
        self.request.scope["state"]["reserve"](holder)

    @property
    def media_type(self) -> str:
        return self.request.headers.get("content-type", "").partition(";")[0].strip().lower()

    def media_parameter(self, name: str) -> str:
        _, parameters = parse_options_header(self.request.headers.get("content-type"))
        return parameters.get(name.encode(), b"").decode("latin-1")

    @property
    def accept(self) -> Accept:
        return parse_accept(",".join(self.request.headers.getlist("accept")))

    def path(self, name: str) -> str:
        return without_nul(self.request.path_params[name], "The path")

    def query_pairs(self) -> list[tuple[str, str]]:
        return url_encoded_pairs(self.request.scope["query_string"])

    def query(self, kind: type[T]) -> T:
        return read_query(self.query_pairs(), kind)

    def link_to_next(self, **changed: object) -> dict[str, str]:
        """The header that leads to the next page of a list, which is this request with some other values."""
        following = self.request.url.include_query_params(**changed)
        return {"Link": f'<{following.path}?{following.query}>; rel="next"'}

    async def body(self, most: int = _BODY_LIMIT) -> bytes:
        def check(size: int) -> None:
            if size > most:
                raise Fault("limit-exceeded", f"The request is past the limit of {most:,} bytes.", "Send less.")

        return await self._body(check)

    async def command_body(self) -> bytes:
        return await self._body(lambda size: self.limits.enforce("command_bytes", size, "The command"))

    async def json(self, kind: type[T], most: int = _BODY_LIMIT) -> T:
        try:
            return msgspec.json.decode(await self.body(most), type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Fault("bad-request", f"The request's JSON is wrong: {error}.", "Correct it.") from None

    async def _body(self, check_size: Callable[[int], None]) -> bytes:
        check_size(int(self.request.headers.get("content-length", 0)))
        chunks: list[bytes] = []
        size = 0
        async for chunk in self.request.stream():
            size += len(chunk)
            check_size(size)
            chunks.append(chunk)
        return b"".join(chunks)


Handler = Callable[[Call], Awaitable[Response]]


@dataclass(frozen=True)
class Route:
    """Beyond method and path, this is what the OpenAPI document says. The handler's docstring describes it there."""

    method: str
    path: str
    handler: Handler
    public: bool = False
    query: type | None = None
    takes: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """By media type, the type of the body: a struct, or `bytes`."""
    needs_body: bool = True
    gives: Mapping[str, Any] = field(default_factory=dict[str, Any])
    refusal: Callable[[Failure, Request], Response] | None = None
    """Words a refusal, for a route whose callers would not understand a problem."""


class Routes(list[Route]):
    """The routes of one module."""

    def add(self, method: str, path: str, **described: Any) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **described))
            return handler

        return declare


async def answer(route: Route, controller: Controller, request: Request) -> Response:
    def refuse(failure: Failure) -> Response:
        return route.refusal(failure, request) if route.refusal else problem(failure)

    try:
        call = Call(request, controller, _NOBODY if route.public else identify(controller.access, request))
        if not route.public:
            call.reserve_connection(call.requester.name)
        projects: list[str] = []
        administered.set(projects)
        with controller.store.hold():
            response = await route.handler(call)
        if projects and route.method != "GET" and response.status_code < 400:
            await _log_change(route, call, projects[-1])
        return response
    except Fault as fault:
        return refuse(fault.failure)
    except ClientDisconnect:
        return Response(status_code=400)
    except OSError as error:
        return refuse(host_failure(error))
    except Exception:
        log.error("a request failed", path=request.url.path, trace=traceback.format_exc())
        return refuse(Failure("internal-error", "The controller failed.", "Its log has the details.", "system"))


async def _log_change(route: Route, call: Call, project: str) -> None:
    action = route.handler.__name__.replace("_", " ")
    request = f"{route.method} {quote(route_path(call.request), '/*@')}"
    await call.controller.access.changes.record(call.requester.name, project, action, request, call.detail)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")
