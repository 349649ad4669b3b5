"""The HTTP routes for the renditions of the sources' objects."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace
from starlette.responses import Response

from ...model.failure import Failure, Fault
from ...model.renditions import ObjectStatus, Part, TextState, Width
from ..app import Controller
from ..database.records import JobRecord
from ..jobs.views import job_view
from ..renditions.links import LinkGrant
from ..renditions.objects import ObjectAddress
from ..renditions.on_demand import Rendition, RenditionRequest
from ..web.call import Call
from ..web.problems import problem_response
from ..web.responses import file_response, job_response, json_response
from ..web.routes import Routes

routes = Routes()

_PAGE_WIDTH = 1240
"""The width of an A4 page at 150 dpi."""
_YEAR = 365 * 86_400
_NOT_FOUND = ("missing-key", "no-such-page", "no-such-part")
_NO_STORE = {"Cache-Control": "no-store"}
_RENDITIONS = {"application/pdf": bytes, "image/jpeg": bytes, "text/plain": bytes}


class RenditionQuery(Struct, omit_defaults=True):
    as_: Literal["pdf", "thumbnail", "page", "pagecount", "text", "status", "parts"] = field(default="pdf", name="as")
    page: Annotated[int, Meta(ge=1, le=10**9, description="The page that `thumbnail` or `page` shows.")] | None = None
    width: Width | None = None
    part: Annotated[str, Meta(description="A part of a mail or archive, as `as=parts` lists it.")] = ""
    project: str = "default"
    v: Annotated[str, Meta(pattern="^([0-9a-f]{32})?$", description="The version in `Content-Location`.")] = ""


class LinkQuery(RenditionQuery):
    expires_in: Annotated[int, Meta(ge=1, le=7 * 86_400, description="The link's lifetime in seconds.")] = 3600


class Link(Struct):
    href: str
    expires: datetime


class ListingQuery(Struct):
    project: str = "default"
    source: str = ""
    state: TextState | None = None
    after_source: str = ""
    after_key: Annotated[str, Meta(description="With `after_source`, the last object of the previous page.")] = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


@routes.add("GET", "/v1/documents", query=ListingQuery, returns={"application/json": list[ObjectStatus]})
async def list_documents(call: Call[Controller]) -> Response:
    """List the objects seen so far, with their full-text state. The header `Link` has the next page, if any."""
    query = call.query(ListingQuery)
    call.controller.access.require(call.requester, "viewer", query.project)
    after = ObjectAddress(query.project, query.after_source, query.after_key)
    found = await call.controller.renditions.list_statuses(after, query.source, query.state or "", query.limit)
    if len(found) < query.limit:
        return json_response(found)
    return json_response(found, 200, call.link_to_next(after_source=found[-1].source, after_key=found[-1].key))


@routes.add(
    "GET",
    "/v1/documents/{source}/{key:path}",
    query=RenditionQuery,
    returns={**_RENDITIONS, "application/json": ObjectStatus | list[Part]},
)
async def get_document(call: Call[Controller]) -> Response:
    """Get an object's rendition, which is made if it is missing or stale. The status is 204 if there is no file."""
    query = call.query(RenditionQuery)
    return await _Responder(call, _checked_address(call, query), query, call.requester.name, max_age=_YEAR).response()


@routes.add("POST", "/v1/documents/{source}/{key:path}", query=LinkQuery, returns={"application/json": Link})
async def sign_link(call: Call[Controller]) -> Response:
    """Create a link to the same rendition. It needs no token, and it expires."""
    query = call.query(LinkQuery)
    if await call.body():  # Ignoring a body could give a link that lasts longer or shows more than intended.
        raise Fault(
            "bad-request", "A request for a link must have no body.", "Put 'expires_in' and the rest in the query."
        )
    expires = int(time.time()) + query.expires_in
    grant = LinkGrant(_checked_address(call, query), msgspec.to_builtins(query), call.requester.name, expires)
    href = f"{call.prefix}/v1/links/{call.controller.renditions.links.sign(grant)}"
    return json_response(Link(href, datetime.fromtimestamp(expires, UTC)))


@routes.add("GET", "/v1/links/{signed}", public=True, returns=_RENDITIONS)
async def follow_link(call: Call[Controller]) -> Response:
    """Get the rendition that a signed link stands for."""
    grant = call.controller.renditions.links.verify(call.path("signed"))
    call.reserve_connection(f"links of {grant.requester}")
    call.controller.renditions.on_demand.check_address(grant.address)
    query, max_age = msgspec.convert(grant.query, RenditionQuery), int(grant.expires - time.time())
    response = await _Responder(call, grant.address, query, grant.requester, max_age).response()
    del response.headers["Content-Location"]  # That URL needs a token.
    return response


def _checked_address(call: Call[Controller], query: RenditionQuery) -> ObjectAddress:
    call.controller.access.require(call.requester, "viewer", query.project)
    address = ObjectAddress(query.project, call.path("source"), call.path("key"))
    call.controller.renditions.on_demand.check_address(address)
    if query.part and query.as_ in ("status", "parts"):
        raise Fault("bad-parameter", f"'as={query.as_}' works only for the whole object.", "Leave 'part' out.")
    return address


@dataclass(slots=True)
class _Responder:
    """Answers one request for a rendition, which came with a token or through a signed link."""

    call: Call[Controller]
    address: ObjectAddress
    query: RenditionQuery
    requester: str
    max_age: int
    """The seconds for which a browser may cache the response to a versioned URL."""

    async def response(self) -> Response:
        on_demand, query = self.call.controller.renditions.on_demand, self.query
        params = replace(on_demand.defaults, part=query.part.strip())
        try:
            match query.as_:
                case "status":
                    return json_response(await on_demand.status(self.address), 200, _NO_STORE)
                case "thumbnail" | "page":
                    page, width = (1, _PAGE_WIDTH) if query.as_ == "page" else (params.page, params.width)
                    kind, params = "picture", replace(params, page=query.page or page, width=query.width or width)
                case kind:
                    pass
            return await self._serve(RenditionRequest(self.address, kind, params, self.requester))
        except Fault as fault:
            if fault.failure.code in _NOT_FOUND:
                return problem_response(fault.failure, 404)
            raise

    async def _serve(self, request: RenditionRequest, remake_if_damaged: bool = True) -> Response:
        on_demand, version = self.call.controller.renditions.on_demand, self.query.v
        found = await (on_demand.at_version(request, version) if version else on_demand.current(request))
        if found is None:
            return Response(status_code=204, headers=_NO_STORE)
        if isinstance(found, JobRecord):
            return await _unsuccessful_job_response(self.call, found)
        try:
            return await self._content(found)
        except Fault as fault:
            if not (remake_if_damaged and fault.failure.code == "corrupt-file"):
                raise
        await on_demand.discard(found)
        return await self._serve(request, remake_if_damaged=False)

    async def _content(self, rendition: Rendition) -> Response:
        headers = {"ETag": f'"{rendition.sha256}"', **self._caching_headers(rendition)}
        known = self.call.request.headers.get("if-none-match", "")
        if headers["ETag"] in known or known == "*":
            return Response(status_code=304, headers=headers)
        if (body := rendition.body) is not None:
            return Response(body, 200, headers, "application/json" if rendition.kind == "parts" else "text/plain")
        document = rendition.documents[0]
        # If several keys have the same bytes, the stored document has the name of the first.
        stem = replace(document, name=(self.query.part or self.address.key).rpartition("/")[2]).stem
        response = await file_response(self.call, f"{stem}.{document.name.rpartition('.')[2]}", document, headers)
        disposition = response.headers["Content-Disposition"]
        response.headers["Content-Disposition"] = disposition.replace("attachment", "inline", 1)
        if document.media_type == "application/pdf":
            del response.headers["Content-Security-Policy"]  # Browsers do not show a PDF in a sandbox.
        return response

    def _caching_headers(self, rendition: Rendition) -> dict[str, str]:
        if rendition.version == self.query.v:
            return {"Cache-Control": f"private, max-age={self.max_age}, immutable"}
        if rendition.provisional:
            # With range requests, a PDF viewer could get its later ranges from the searchable PDF.
            return {**_NO_STORE, "Accept-Ranges": "none", "Oakgall-Provisional": "true"}
        query = urlencode({"as": self.query.as_} | msgspec.to_builtins(replace(self.query, v=rendition.version)))
        path = f"{self.call.prefix}/v1/documents/{quote(self.address.source, safe='')}/{quote(self.address.key)}"
        return {"Cache-Control": "private, no-cache", "Content-Location": f"{path}?{query}"}


async def _unsuccessful_job_response(call: Call[Controller], record: JobRecord) -> Response:
    """Returns the response for a rendition whose job has failed, was cancelled, or is unfinished."""
    job = job_view(record)
    if error := job.error:
        status = 404 if error.code in _NOT_FOUND else 422 if error.blame == "input" else 500
        remedy = error.remedy
        if error.code == "password-required":
            remedy = "Renditions take no password. Use the flow 'convert', which does."
        return problem_response(Failure(error.code, error.message, remedy), status, job.id)
    if job.state == "cancelled":
        return problem_response(Failure("wrong-state", "The job that made it was cancelled.", "Ask again."), job=job.id)
    # A caller who has only a link may not see the job.
    return await job_response(call, record) if call.requester.name else Response(status_code=202)
