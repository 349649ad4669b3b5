"""Hands each request to the current controller. One follows another at a reload or a takeover."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress

from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ....model.failure import Failure
from ..problems import problem_response
from .listener import Listener, serve

_STANDBY = Failure(
    "standby", "This controller stands by, or cannot reach its database.", "Ask the one that is ready.", "passing"
)
_LAST_ANSWERS = 5
"""Seconds that requests get to end once their controller stops."""


def _standby_answer() -> Response:
    """It ends the connection, since the caller's next one may be passed on to the active controller."""
    answer = problem_response(_STANDBY)
    answer.headers["Connection"] = "close"
    return answer


class HttpServer:
    def __init__(self) -> None:
        self._application: ASGIApp | None = None
        self._active: Callable[[], bool] = lambda: False
        self._decided = asyncio.Event()
        self._requests = 0
        self._idle = asyncio.Event()
        self._idle.set()

    def hold_requests(self) -> None:
        """Have requests wait for the controller that is about to start."""
        self._decided.clear()

    def route_requests_to(self, application: ASGIApp, active: Callable[[], bool]) -> None:
        self._application, self._active = application, active
        self._decided.set()

    def reject_requests(self) -> None:
        self._application = None
        self._decided.set()

    async def wait_until_idle(self) -> None:
        """Wait, but not for long, until no request is being answered."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_ANSWERS):
                await self._idle.wait()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz" and scope["method"] in ("GET", "HEAD"):  # With or without a controller.
            await PlainTextResponse("ok\n")(scope, receive, send)
            return
        await self._decided.wait()
        application = self._application if self._application and self._active() else _standby_answer()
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
