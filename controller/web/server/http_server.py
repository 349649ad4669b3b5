"""Passes each request to the current controller, which is replaced at a reload or a failover."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress

from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ....model.failure import Failure
from ..problems import problem_response
from .listener import Listener, serve

_STANDBY = Failure(
    "standby", "This controller is on standby, or cannot reach its database.", "Use the active controller.", "passing"
)
_SHUTDOWN_SECONDS = 5
"""How long the requests in progress have to finish when their controller stops."""


def _standby_response() -> Response:
    """Closes the connection, because the caller's next connection may be relayed to the active controller."""
    response = problem_response(_STANDBY)
    response.headers["Connection"] = "close"
    return response


class HttpServer:
    def __init__(self) -> None:
        self._application: ASGIApp | None = None
        self._active: Callable[[], bool] = lambda: False
        self._not_holding = asyncio.Event()
        self._requests = 0
        self._idle = asyncio.Event()
        self._idle.set()

    def hold_requests(self) -> None:
        """Makes new requests wait for the controller that is about to start."""
        self._not_holding.clear()

    def route_requests_to(self, application: ASGIApp, active: Callable[[], bool]) -> None:
        self._application, self._active = application, active
        self._not_holding.set()

    def reject_requests(self) -> None:
        self._application = None
        self._not_holding.set()

    async def wait_until_idle(self) -> None:
        """Waits until no request is in progress, for a few seconds at most."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await self._idle.wait()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz" and scope["method"] in ("GET", "HEAD"):  # This works on standby too.
            await PlainTextResponse("ok\n")(scope, receive, send)
            return
        await self._not_holding.wait()
        application = self._application if self._application and self._active() else _standby_response()
        self._requests += 1
        self._idle.clear()
        try:
            await application(scope, receive, send)
        finally:
            self._requests -= 1
            if not self._requests:
                self._idle.set()

    @asynccontextmanager
    async def serving(self, listener: Listener) -> AsyncGenerator[None]:
        async with serve(self, listener):
            try:
                yield
            finally:
                self.reject_requests()
