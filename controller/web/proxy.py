"""Restores the URL that the caller used, when the controller runs behind a reverse proxy.

The URL is written into the ASGI scope, so that `request.url` is the caller's URL and `root_path` is the path prefix.
"""

from ipaddress import ip_address, ip_network

from python_multipart.multipart import parse_options_header
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ...model.failure import Failure
from ...topology.http import BaseUrl, HttpSection
from .problems import problem_response

_DEFAULT_PORTS = {"http": "80", "https": "443"}


def path_prefix(request: HTTPConnection) -> str:
    """Returns the prefix that every link needs. It is empty unless a proxy serves the controller under a path."""
    return request.scope["root_path"]


def route_path(request: HTTPConnection) -> str:
    """Returns the request's path without the prefix."""
    return request.scope["path"].removeprefix(path_prefix(request))


class BehindProxy:
    def __init__(self, application: ASGIApp, declared: HttpSection) -> None:
        self._application = application
        self._url = BaseUrl.parse(declared.url) if declared.url else None
        self._trusted = [ip_network(proxy, strict=False) for proxy in declared.trusted_proxies]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        application = self._application
        try:
            if url := self._url or (self._trusts(scope) and _forwarded_url(HTTPConnection(scope))):
                _apply_base_url(url, scope)
        except ValueError as error:
            message = f"The proxy's forwarding headers are invalid: {error}."
            application = problem_response(Failure("bad-request", message, "Correct the proxy's configuration."))
        await application(scope, receive, send)

    def _trusts(self, scope: Scope) -> bool:
        peer = scope.get("client")  # There is none if the connection was reset at once.
        return bool(peer) and any(ip_address(peer[0]) in network for network in self._trusted)


def _forwarded_url(request: HTTPConnection) -> BaseUrl:
    """Builds the caller's base URL from the `X-Forwarded-` headers, or else from `Forwarded` (RFC 7239)."""

    def first(header: str) -> str:
        """Returns a header's first value. In a chain of proxies, the first one saw the caller's URL."""
        return request.headers.get(header, "").partition(",")[0].strip()

    _, forwarded = parse_options_header(";" + first("forwarded"))
    scheme = first("x-forwarded-proto") or forwarded.get(b"proto", b"").decode() or request.url.scheme
    host = first("x-forwarded-host") or forwarded.get(b"host", b"").decode() or request.url.netloc
    port, has_port = first("x-forwarded-port"), ":" in host.rpartition("]")[2]
    if port and not has_port and port != _DEFAULT_PORTS.get(scheme):
        host += f":{port}"
    prefix = first("x-forwarded-prefix").strip("/")
    return BaseUrl.parse(f"{scheme}://{host}/{prefix}")


def _apply_base_url(url: BaseUrl, scope: Scope) -> None:
    """Rewrites the scope. Some proxies pass the prefix on and others strip it, so the path may or may not have it."""
    path: str = scope["path"]
    if f"{path}/".startswith(f"{url.prefix}/") and not path.startswith(("/v1/", "/console/")):
        path = path.removeprefix(url.prefix) or "/"
    scope.update(scheme=url.scheme, root_path=url.prefix, path=url.prefix + path)
    MutableHeaders(scope=scope)["host"] = url.host
