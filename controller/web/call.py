"""The argument of every route handler."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from ...model.failure import Fault
from ...model.limits import Limits
from ...model.values import decode_json, read_query
from ..access import Requester, Role
from ..jobs.services import JobServices
from .negotiation import Accept, parse_accept
from .proxy import path_prefix
from .texts import url_encoded_pairs, without_nul

T = TypeVar("T")
Services_co = TypeVar("Services_co", bound=JobServices, covariant=True)

SMALL_BODY = 1 << 16
"""Up to this many bytes, parsing a request on the event loop costs less than passing it to a thread."""
_BODY_LIMIT = 4 << 20
"""JSON is decoded on the event loop, which a larger body could block for too long."""


@dataclass(slots=True)
class Call(Generic[Services_co]):
    """An HTTP request, its sender, and the controller that serves it.

    A door takes a `Call[JobServices]`. The API and the console take a `Call[Controller]`, which has every service.
    """

    request: Request
    controller: Final[Services_co]
    requester: Requester
    change_detail: str = ""
    """A handler may set this to add to the request's entry in the log of changes. It must not contain a secret."""

    @property
    def limits(self) -> Limits:
        return self.controller.topology.declared.limits

    @property
    def prefix(self) -> str:
        return path_prefix(self.request)

    @property
    def base_url(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc}{self.prefix}"

    def require(self, role: Role, project: str) -> str:
        """Returns `project` if the caller has the role in it, and raises a `Fault` otherwise."""
        self.controller.access.require(self.requester, role, project)
        return project

    def reserve_connection(self, holder: str) -> None:
        """Protects the connection from being closed to make room for another. It counts towards the holder's quota."""
        self.request.state.reserve(holder)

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
        """Returns the `Link` header for the next page of a list: this URL with some query parameters changed."""
        url = self.request.url.include_query_params(**changed)
        return {"Link": f'<{url.path}?{url.query}>; rel="next"'}

    async def body(self, limit: int = _BODY_LIMIT) -> bytes:
        def check_size(size: int) -> None:
            if size > limit:
                message = f"The request body is larger than the limit of {limit:,} bytes."
                raise Fault("limit-exceeded", message, "Send a smaller one.")

        return await self._read_body(check_size)

    async def command_body(self) -> bytes:
        return await self._read_body(lambda size: self.limits.enforce("command_bytes", size, "The command"))

    async def json(self, kind: type[T], limit: int = _BODY_LIMIT) -> T:
        return decode_json(await self.body(limit), kind)

    async def _read_body(self, check_size: Callable[[int], None]) -> bytes:
        check_size(int(self.request.headers.get("content-length", 0)))
        chunks: list[bytes] = []
        size = 0
        async for chunk in self.request.stream():
            size += len(chunk)
            check_size(size)
            chunks.append(chunk)
        return b"".join(chunks)
