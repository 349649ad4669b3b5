"""What all HTTP routes share: their declaration, the caller's identity, and refusals as RFC 9457 problems."""

import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
import structlog
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ...model.failure import Failure, Fault, disk_failure, suggest
from ..access import Requester
from ..controller import Controller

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

    def path(self, name: str) -> str:
        return self.request.path_params[name]

    def accepts(self, media_type: str) -> bool:
        return media_type in self.request.headers.get("accept", "").lower()

    def query(self, kind: type[T]) -> T:
        """The query string as a struct. An unknown name is refused, so that a typo does not go unnoticed."""
        given = {name: value for name, value in self.request.query_params.items() if value}
        known = [each.encode_name for each in msgspec.structs.fields(kind)]  # pyright: ignore[reportArgumentType]
        for name in given.keys() - known:
            raise Fault("unknown-parameter", f"There is no query parameter '{name}'.", suggest(name, known))
        if any("\0" in value for value in given.values()):
            raise Fault("bad-parameter", "The query has a NUL character.", "Remove it.")
        try:
            return msgspec.convert(given, kind, strict=False)
        except msgspec.ValidationError as error:
            raise Fault("bad-parameter", f"The query is wrong: {error}.", "Mend it.") from None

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


class Routes(list[Route]):
    """The routes of one module."""

    def add(self, method: str, path: str, **described: Any) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **described))
            return handler

        return declare


async def answer(route: Route, controller: Controller, request: Request) -> Response:
    try:
        requester = NOBODY if route.public else _identify(controller, request)
        with controller.store.hold():
            return await route.handler(Call(request, controller, requester))
    except Fault as fault:
        return problem(fault.failure)
    except ClientDisconnect:
        return Response(status_code=400)
    except OSError as error:
        return problem(disk_failure(error))
    except Exception:
        log.error("a request failed", path=request.url.path, trace=traceback.format_exc())
        return problem(Failure("internal-error", "The controller failed.", "Its log has the details.", "system"))


def _identify(controller: Controller, request: Request) -> Requester:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return controller.access.requester(token.strip() if scheme.lower() == "bearer" else "")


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
