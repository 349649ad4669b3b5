"""What all HTTP routes share: their declaration, the log of changes, and refusals as RFC 9457 problems."""

import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
import structlog
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ...model.failure import Failure, Fault, disk_failure
from ..access import Requester
from ..access.changes import administered
from ..controller import Controller
from .identity import identify
from .query import read_query

T = TypeVar("T")

log = structlog.get_logger()

NOBODY = Requester("", {})
_SMALL_BODY = 16 << 20
_STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not-found": 404,
    "method-not-allowed": 405,
    "cmd-id-conflict": 409,
    "wrong-state": 409,
    "limit-exceeded": 413,
    "unsupported-media-type": 415,
    "too-many-jobs": 429,
    "corrupt-file": 500,
    "disk-full": 507,
}


@dataclass(slots=True)
class Call:
    request: Request
    controller: Controller
    requester: Requester
    detail: str = ""
    """What the log of changes should say beyond the method and path. Never a secret."""

    def path(self, name: str) -> str:
        text: str = self.request.path_params[name]
        if "\0" in text:  # Which PostgreSQL cannot compare.
            raise Fault("bad-parameter", "The path has a NUL character.", "Remove it.")
        return text

    def accepts(self, media_type: str) -> bool:
        return media_type in self.request.headers.get("accept", "").lower()

    def query(self, kind: type[T]) -> T:
        return read_query(self.request.query_params.multi_items(), kind)

    async def body(self, most: int = _SMALL_BODY, what: str = "") -> bytes:
        chunks: list[bytes] = []
        size, announced = 0, int(self.request.headers.get("content-length", 0))
        stream = self.request.stream()
        while max(size, announced) <= most:
            if (chunk := await anext(stream, None)) is None:
                return b"".join(chunks)
            chunks.append(chunk)
            size += len(chunk)
        raise Fault("limit-exceeded", f"The request is past the limit {what}of {most:,} bytes.", "Send less.")

    async def json(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(await self.body(), type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Fault("bad-request", f"The request's JSON is wrong: {error}.", "Mend it.") from None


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
    gives: Mapping[str, Any] = field(default_factory=dict[str, Any])
    refusal: Callable[[Failure], Response] | None = None
    """Words a refusal, for a route whose callers would not understand a problem."""


class Routes(list[Route]):
    """The routes of one module."""

    def add(self, method: str, path: str, **described: Any) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **described))
            return handler

        return declare


async def answer(route: Route, controller: Controller, request: Request) -> Response:
    refuse = route.refusal or problem
    try:
        call = Call(request, controller, NOBODY if route.public else identify(controller.access, request))
        administered.set(projects := list[str]())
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
        return refuse(disk_failure(error))
    except Exception:
        log.error("a request failed", path=request.url.path, trace=traceback.format_exc())
        return refuse(Failure("internal-error", "The controller failed.", "Its log has the details.", "system"))


async def _log_change(route: Route, call: Call, project: str) -> None:
    action = route.handler.__name__.replace("_", " ")
    request = f"{route.method} {quote(call.request.scope['path'], '/*@')}"
    await call.controller.access.changes.record(call.requester.name, project, action, request, call.detail)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def status_of(failure: Failure) -> int:
    return _STATUS.get(failure.code) or {"input": 400, "passing": 503, "system": 500}[failure.blame]


def problem(failure: Failure, status: int = 0, **more: object) -> Response:
    status = status or status_of(failure)
    body = {
        "type": f"urn:oakgall:problem:{failure.code}",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": f"{failure.message} {failure.remedy}".strip(),
        "code": failure.code,
        "message": failure.message,
        "remedy": failure.remedy,
    }
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "1"}}.get(status)
    return Response(msgspec.json.encode(body | more), status, headers, "application/problem+json")
