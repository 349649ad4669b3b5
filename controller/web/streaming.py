"""A response whose body comes from a generator that has files open."""

from collections.abc import Generator, Mapping
from contextlib import suppress

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class GeneratorResponse(StreamingResponse):
    """Closes its generator when the client disconnects. Starlette would leave that to the garbage collector."""

    def __init__(
        self, chunks: Generator[str | bytes], media_type: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(chunks, 200, headers, media_type)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with suppress(ValueError):  # When the server stops, a thread may still be running the generator.
                self._chunks.close()
