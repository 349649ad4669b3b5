"""How a module declares its HTTP routes."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from ...model.failure import Failure
from .call import Call

Handler = Callable[[Call[Any]], Awaitable[object]]
"""A handler returns a `Response`, a value to send as JSON, or None for the status 204."""


@dataclass(frozen=True)
class Route:
    """In the OpenAPI document, the handler's name is the operation's id and its docstring is the description."""

    method: str
    path: str
    handler: Handler
    public: bool = False
    """Whether the route can be called without a token."""
    render_error: Callable[[Failure, Request], Response] | None = None
    """Builds the error response for clients that do not understand RFC 9457 problems, such as browsers."""
    # The remaining fields only describe the route for OpenAPI. The handler still has to read the query and the body.
    query: type | None = None
    body: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """The type of the request body for each media type: a struct, or `bytes`."""
    body_required: bool = True
    returns: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """The type of the response body for each media type. For a JSON value, `Routes.add` takes it from the handler."""


class Routes(list[Route]):
    """The routes of one module."""

    def add(self, method: str, path: str, **fields: Any) -> Callable[[Handler], Handler]:
        """Returns a decorator that adds its function as a route. `fields` are the other fields of `Route`."""

        def register(handler: Handler) -> Handler:
            if (kind := handler.__annotations__["return"]) not in (Response, None):
                fields["returns"] = {"application/json": kind}
            self.append(Route(method, path, handler, **fields))
            return handler

        return register
