"""Identifies the sender of a request, by a bearer token or by the cookie of a console session."""

from starlette.requests import Request

from ...model.failure import Fault
from ..access import Access, Requester
from .proxy import path_prefix, route_path


def identify(access: Access, request: Request) -> Requester:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return access.authenticate(token.strip())
    requester = access.authenticate_session(request.cookies.get(cookie_name(request), ""))
    require_console_origin(request)
    return requester


def cookie_name(request: Request) -> str:
    """The name includes the port and the prefix, because browsers share cookies between the clusters on one host."""
    return f"oakgall{request.url.port or ''}{path_prefix(request).replace('/', '.')}"


def require_console_origin(request: Request) -> None:
    """Rejects cross-site request forgery.

    A browser also sends the cookie with requests that other sites make, but it lets only our pages add a header.
    """
    headers = request.headers
    if request.method in ("GET", "HEAD"):
        is_same_origin = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        is_link_to_a_page = headers.get("sec-fetch-dest") == "document" and not route_path(request).startswith("/v1")
        allowed = is_same_origin or is_link_to_a_page
    else:
        allowed = "oakgall-console" in headers
    if not allowed:
        raise Fault("forbidden", "The request did not come from the console.", "Send 'Authorization: Bearer TOKEN'.")
