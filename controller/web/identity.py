"""Who sent a request: the holder of a token, or a browser that has signed in to the console."""

from starlette.requests import Request

from ...model.failure import Fault
from ..access import Access, Requester
from .proxy import path_prefix, route_path


def identify(access: Access, request: Request) -> Requester:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return access.authenticate(token.strip())
    requester = access.authenticate_session(request.cookies.get(cookie_name(request), ""))
    require_own_page(request)
    return requester


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports and paths of a host, where several clusters may run."""
    return f"oakgall{request.url.port or ''}{path_prefix(request).replace('/', '.')}"


def require_own_page(request: Request) -> None:
    """A browser adds its cookie to requests that other pages make, but lets only ours add a header."""
    headers = request.headers
    if request.method in ("GET", "HEAD"):
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        is_link_to_a_page = headers.get("sec-fetch-dest") == "document" and not route_path(request).startswith("/v1")
        allowed = is_own or is_link_to_a_page
    else:
        allowed = "oakgall-console" in headers
    if not allowed:
        raise Fault("forbidden", "The request did not come from the console.", "Send 'Authorization: Bearer TOKEN'.")
