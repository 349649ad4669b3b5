"""Builds the responses that carry JSON, jobs, result files and zips."""

import asyncio
import io
import re
import zipfile
from collections.abc import Generator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from ...model.document import Document
from ...model.job import FINAL_STATES, Job
from ..database.records import JobRecord
from ..jobs.offload import on_thread_if_large, size_of_jobs
from ..jobs.result_xml import result_xml, results_xml
from ..jobs.services import JobServices
from ..jobs.views import job_view
from .call import Call

JOB = {"application/json": Job, "application/xml": bytes}
JOBS = {"application/json": list[Job], "application/xml": bytes}

_SMALL = 1 << 18
"""Up to this many bytes, reading a file on the event loop costs less than passing the work to a thread."""
# These headers stop a browser from running a user's file as one of our pages.
_SANDBOX = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


async def job_response(call: Call[JobServices], record: JobRecord, sync: bool = False, namespace: str = "") -> Response:
    """Returns a job as JSON or XML, with an error status if a `sync` job failed."""

    def render() -> Response:
        job = job_view(record, call.prefix)
        location = {"Location": f"{call.prefix}/v1/jobs/{job.id}"}
        status, headers = (200, None) if job.state in FINAL_STATES else (202, location)
        if sync and job.error:
            status = 422 if job.error.blame == "input" else 500
        if call.accept.prefers_json:
            return json_response(job, status, headers)
        return Response(result_xml(job, namespace), status, headers, "application/xml")

    return await on_thread_if_large(size_of_jobs([record]), render)


async def jobs_response(
    call: Call[JobServices],
    records: list[JobRecord],
    status: int,
    headers: Mapping[str, str] | None = None,
    namespace: str = "",
) -> Response:
    def render() -> Response:
        prefix = call.prefix
        jobs = (job_view(record, prefix) for record in records)
        if call.accept.prefers_json:  # Encode one job at a time, since no other thread can run during a call.
            return json_response([msgspec.Raw(msgspec.json.encode(job)) for job in jobs], status, headers)
        return Response(results_xml(jobs, namespace), status, headers, "application/xml")

    return await on_thread_if_large(size_of_jobs(records), render)


async def file_response(
    call: Call[JobServices], name: str, document: Document, headers: Mapping[str, str] | None = None
) -> Response:
    store, file = call.controller.store, document.file
    headers = {**_SANDBOX, **_attachment(name), "ETag": f'"{file.sha256}"', **(headers or {})}
    if not call.request.headers.get("range", "bytes=").lower().startswith("bytes="):
        del MutableHeaders(raw=call.request.scope["headers"])["range"]  # RFC 9110 says to ignore an unknown unit.
    if file.size <= _SMALL and "range" not in call.request.headers and store.has_locally(file):
        return Response(store.verified_path(file).read_bytes(), 200, headers, document.media_type)
    response = FileResponse(await asyncio.to_thread(store.verified_path, file), 200, headers, document.media_type)
    response.chunk_size = 1 << 20
    return response


async def zip_response(
    call: Call[JobServices], name: str, results: Mapping[str, Document], headers: Mapping[str, str]
) -> Response:
    store = call.controller.store
    paths = await asyncio.to_thread(lambda: {name: store.verified_path(each.file) for name, each in results.items()})
    return GeneratorResponse(_zip_chunks(paths), "application/zip", {**_SANDBOX, **_attachment(name), **headers})


def _attachment(path: str) -> dict[str, str]:
    """Returns a `Content-Disposition` with an ASCII name for clients such as curl, and the exact name (RFC 6266)."""
    name = PurePosixPath(path).name
    plain = re.sub(r'[^ -~]|["\\%]', "_", name)
    exact = f"; filename*=utf-8''{quote(name)}" if plain != name else ""
    return {"Content-Disposition": f'attachment; filename="{plain}"{exact}'}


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


class _ZipBuffer(io.RawIOBase):
    """Collects the output of a `ZipFile`. It cannot seek, so `ZipFile` never rewrites what has already been sent."""

    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: bytes, /) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.written += data
        return len(data)


def _zip_chunks(paths: Mapping[str, Path]) -> Generator[bytes]:
    buffer = _ZipBuffer()
    # Results are already compressed, but streaming readers reject stored entries of unknown size. So deflate at 0.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, path in paths.items():
            large = path.stat().st_size > 1 << 30
            with path.open("rb") as source, archive.open(name, "w", force_zip64=large) as entry:
                while chunk := source.read(1 << 20):
                    entry.write(chunk)
                    if len(buffer.written) >= 1 << 20:
                        yield bytes(buffer.written)
                        buffer.written.clear()
    yield bytes(buffer.written)
