"""An answer that is made piece by piece from open files."""

from collections.abc import Generator, Mapping
from contextlib import suppress

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class GeneratedResponse(StreamingResponse):
    """Closes its generator when the caller hangs up. Starlette would leave its files open for the garbage collector."""

    def __init__(
        self, pieces: Generator[str | bytes], media_type: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(pieces, 200, headers, media_type)
        self._pieces = pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with suppress(ValueError):  # When the server stops, a thread may still be running the generator.
                self._pieces.close()
