"""Sets up the HTTP connection to a controller, and turns its error responses into faults."""

from contextlib import suppress

import httpx
import msgspec

from ..model import local_server
from ..model.failure import Failure, Fault


def connect(url: str, token: str) -> httpx.Client:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise Fault(
            "bad-option", f"'{url}' is not a controller's address.", f"Write it like {local_server.DEFAULT_URL}."
        )
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Fault("bad-option", "The token contains invalid characters.", "Copy it again.")
    tls = address.scheme == "https"
    return httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {token}".strip(), "Accept": "application/json"},
        timeout=timeout_after(None),
        verify=tls,  # Loading the authorities takes longer than a small job.
        trust_env=tls or address.host not in ("127.0.0.1", "::1", "localhost"),  # A proxy cannot reach our loopback.
    )


def timeout_after(seconds: float | None) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=10)


def raise_refusal(response: httpx.Response) -> None:
    """Raises a `Fault` for an error response. A failed job also has status 422 or 500, but is plain JSON."""
    status = response.status_code
    media_type = response.headers.get("content-type", "").partition(";")[0]
    blame = "passing" if status in (408, 429, 502, 503, 504) else "input" if 400 <= status < 500 else "system"
    if media_type == "application/problem+json":
        with suppress(msgspec.DecodeError):
            problem = msgspec.json.decode(response.read(), type=Failure)
            raise Fault(problem.code, problem.message, problem.remedy, blame)
    if status >= 300 and not (media_type == "application/json" and status in (422, 500)):
        raise Fault(
            "unreachable", f"{response.url} answered {status}, and is not a controller.", "Check the URL.", blame
        )
