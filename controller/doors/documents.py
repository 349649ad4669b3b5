"""The HTTP routes for the renditions of the sources' objects."""

import time
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace
from starlette.responses import Response

from ...model.failure import Failure, Fault
from ...model.renditions import ObjectStatus, Part, TextState, Width
from ..database.records import JobRecord
from ..renditions.links import Grant
from ..renditions.objects import Address
from ..renditions.previews import Asked, Found
from ..views import view
from .answers import file_response, job_response
from .problems import problem
from .routes import Call, Routes, json_response

routes = Routes()

_PAGE_WIDTH = 1240
"""A4 at 150 dpi."""
_YEAR = 365 * 86_400
_HALF = 16
"""Digits of the object's hash in a version, and then of the rendition's."""
_NOT_THERE = ("missing-key", "no-such-page", "no-such-part")
_RENDITIONS = {"application/pdf": bytes, "image/jpeg": bytes, "text/plain": bytes}


class Rendition(Struct, omit_defaults=True):
    as_: Literal["pdf", "thumbnail", "page", "pagecount", "text", "status", "parts"] = field(default="pdf", name="as")
    page: Annotated[int, Meta(ge=1, le=10**9, description="For `thumbnail` and `page`.")] = 1
    width: Width | None = None
    part: Annotated[str, Meta(description="A part of a mail or archive, as `as=parts` lists it.")] = ""
    project: str = "default"
    v: Annotated[str, Meta(pattern="^([0-9a-f]{32})?$", description="The version in `Content-Location`.")] = ""


class LinkRequest(Rendition):
    expires_in: Annotated[int, Meta(ge=1, le=7 * 86_400, description="Seconds.")] = 3600


class Link(Struct):
    href: str
    expires: datetime


class Listing(Struct):
    project: str = "default"
    source: str = ""
    state: TextState | None = None
    after_source: str = ""
    after_key: Annotated[str, Meta(description="With `after_source`, the last object of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


@routes.add("GET", "/v1/documents", query=Listing, gives={"application/json": list[ObjectStatus]})
async def list_documents(call: Call) -> Response:
    """List the objects seen so far, with their full-text state. The header `Link` has the next page, if any."""
    listing = call.query(Listing)
    call.controller.access.require(call.requester, "viewer", listing.project)
    after = Address(listing.project, listing.after_source, listing.after_key)
    found = await call.controller.renditions.listing(after, listing.source, listing.state or "", listing.limit)
    headers: dict[str, str] = {}
    if len(found) == listing.limit:
        following = call.request.url.include_query_params(after_source=found[-1].source, after_key=found[-1].key)
        headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
    return json_response(found, 200, headers)


@routes.add(
    "GET",
    "/v1/documents/{source}/{key:path}",
    query=Rendition,
    gives={**_RENDITIONS, "application/json": ObjectStatus | list[Part]},
)
async def get_document(call: Call) -> Response:
    """An object's rendition, made now if it is missing or stale. 204 if the object has no file."""
    query = call.query(Rendition)
    return await _answer(call, _address(call, query), query, call.requester.name, _YEAR)


@routes.add("POST", "/v1/documents/{source}/{key:path}", query=LinkRequest, gives={"application/json": Link})
async def sign_link(call: Call) -> Response:
    """A link to the same rendition that needs no token, and expires."""
    query = call.query(LinkRequest)
    if await call.body():  # Ignoring it would give a link that lives longer, or shows more, than was meant.
        raise Fault("bad-request", "A request for a link has no body.", "Put 'expires_in' and the rest in the query.")
    expires = int(time.time()) + query.expires_in
    grant = Grant(_address(call, query), msgspec.to_builtins(query), call.requester.name, expires)
    href = f"/v1/links/{call.controller.renditions.links.sign(grant)}"
    return json_response(Link(href, datetime.fromtimestamp(expires, UTC)))


@routes.add("GET", "/v1/links/{signed}", public=True, gives=_RENDITIONS)
async def follow_link(call: Call) -> Response:
    """The rendition that a signed link stands for."""
    grant = call.controller.renditions.links.read(call.path("signed"))
    call.controller.renditions.previews.check(grant.address)
    query = msgspec.convert(grant.query, Rendition)
    response = await _answer(call, grant.address, query, grant.requester, int(grant.expires - time.time()))
    del response.headers["Content-Location"]
    return response


def _address(call: Call, query: Rendition) -> Address:
    call.controller.access.require(call.requester, "viewer", query.project)
    address = Address(query.project, call.path("source"), call.path("key"))
    call.controller.renditions.previews.check(address)
    if query.part and query.as_ in ("status", "parts"):
        raise Fault("bad-parameter", f"'as={query.as_}' is for the whole object.", "Leave 'part' out.")
    return address


async def _answer(call: Call, address: Address, query: Rendition, requester: str, max_age: int) -> Response:
    previews = call.controller.renditions.previews
    try:
        if query.as_ == "status":
            return json_response(await previews.status(address), 200, {"Cache-Control": "no-store"})
        if query.as_ in ("thumbnail", "page"):
            width = query.width or (_PAGE_WIDTH if query.as_ == "page" else previews.thumbnail.width)
            wanted = replace(previews.thumbnail, part=query.part, page=query.page, width=width)
            return await _serve(call, Asked(address, "picture", wanted, requester), query, max_age)
        wanted = replace(previews.thumbnail, part=query.part)
        return await _serve(call, Asked(address, query.as_, wanted, requester), query, max_age)
    except Fault as fault:
        if fault.failure.code in _NOT_THERE:
            return problem(fault.failure, 404)
        raise


async def _serve(call: Call, asked: Asked, query: Rendition, max_age: int, healing: bool = False) -> Response:
    previews = call.controller.renditions.previews
    found = await _at_version(call, asked, query.v) if query.v else await previews.current(asked)
    if found is None:
        return Response(status_code=204, headers={"Cache-Control": "no-store"})
    if isinstance(found, JobRecord):
        return _unmade(call, found)
    try:
        return await _respond(call, found, asked, query, max_age)
    except Fault as fault:
        if healing or fault.failure.code != "corrupt-file":
            raise
    await previews.drop(found)
    return await _serve(call, asked, query, max_age, healing=True)


async def _at_version(call: Call, asked: Asked, version: str) -> Found | JobRecord:
    """The source is asked only if the rendition has been evicted."""
    previews = call.controller.renditions.previews
    known, recorded = await previews.recorded(asked)
    if known.content.startswith(version[:_HALF]):
        found = recorded if recorded and _tag(recorded).startswith(version[_HALF:]) else await previews.current(asked)
        if isinstance(found, JobRecord) or (found and found.known.content == known.content):
            return found
    raise Fault("not-found", "The object has changed or was deleted since that version.", "Ask without 'v'.")


def _unmade(call: Call, record: JobRecord) -> Response:
    job = view(record)
    if job.error:
        status = 404 if job.error.code in _NOT_THERE else 422 if job.error.blame == "input" else 500
        locked = job.error.code == "password-required"
        remedy = "Renditions take no password. Use the flow 'convert', which does." if locked else job.error.remedy
        return problem(Failure(job.error.code, job.error.message, remedy), status, job=job.id)
    if job.state == "cancelled":
        return problem(Failure("wrong-state", "The job that made it was cancelled.", "Ask again."), job=job.id)
    return job_response(call, record) if call.requester.name else Response(status_code=202)


def _tag(found: Found) -> str:
    return (
        sha256(_own_content(found)).hexdigest()
        if found.kind in ("pagecount", "parts")
        else found.documents[0].file.sha256
    )


def _own_content(found: Found) -> bytes:
    """Of the renditions that are no file."""
    if found.kind == "pagecount":
        return b"%d" % len(found.documents[0].page_numbers)
    parts = [Part("/".join(each.origin[1:]), each.name, each.media_type, each.file.size) for each in found.documents]
    return msgspec.json.encode(parts)


async def _respond(call: Call, found: Found, asked: Asked, query: Rendition, max_age: int) -> Response:
    tag = _tag(found)
    version = found.known.content[:_HALF] + tag[:_HALF]
    headers = {"ETag": f'"{tag}"', "Cache-Control": "private, no-cache"}
    if version == query.v:
        headers["Cache-Control"] = f"private, max-age={max_age}, immutable"
    elif found.provisional:
        headers |= {"Cache-Control": "no-store", "Oakgall-Provisional": "true"}
    else:
        versioned = urlencode({"as": query.as_} | msgspec.to_builtins(replace(query, v=version)))
        source, key = quote(asked.address.source, ""), quote(asked.address.key)
        headers["Content-Location"] = f"/v1/documents/{source}/{key}?{versioned}"
    if headers["ETag"] in call.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if found.kind in ("pagecount", "parts"):
        return Response(
            _own_content(found), 200, headers, "application/json" if found.kind == "parts" else "text/plain"
        )
    document = found.documents[0]
    # Bytes that several keys share were made under the first one's name.
    stem = replace(document, name=(query.part or asked.address.key).rpartition("/")[2]).stem
    response = await file_response(call, f"{stem}.{document.name.rpartition('.')[2]}", document, headers)
    response.headers["Content-Disposition"] = response.headers["Content-Disposition"].replace("attachment", "inline", 1)
    if document.media_type == "application/pdf":
        del response.headers["Content-Security-Policy"]  # Browsers show no PDF in a sandbox.
    return response
