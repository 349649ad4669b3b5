"""The HTTP connection to a controller, and its refusals as faults."""

from contextlib import suppress

import httpx
import msgspec

from ..model.failure import Failure, Fault
from . import local


def connect(url: str, token: str) -> httpx.Client:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise Fault("bad-option", f"'{url}' is not a controller's address.", f"Write it like {local.DEFAULT_URL}.")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Fault("bad-option", "The token has characters that no token has.", "Copy it again.")
    tls = address.scheme == "https"
    return httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {token}".strip(), "Accept": "application/json"},
        timeout=timeout_after(None),
        verify=tls,  # Loading the authorities takes longer than a small job.
        trust_env=tls or address.host not in ("127.0.0.1", "::1", "localhost"),  # A proxy cannot reach our loopback.
    )


def timeout_after(silence: float | None) -> httpx.Timeout:
    return httpx.Timeout(silence, connect=10)


def raise_refusal(response: httpx.Response) -> None:
    """A failed job has a status of 422 or 500 too, but comes as plain JSON."""
    status = response.status_code
    media_type = response.headers.get("content-type", "").partition(";")[0]
    blame = "passing" if status in (408, 429, 502, 503, 504) else "input" if 400 <= status < 500 else "system"
    if media_type == "application/problem+json":
        with suppress(msgspec.DecodeError):
            problem = msgspec.json.decode(response.read(), type=Failure)
            raise Fault(problem.code, problem.message, problem.remedy, blame)
    if status >= 300 and not (media_type == "application/json" and status in (422, 500)):
        raise Fault("unreachable", f"{response.url} answered {status}, and not as a controller.", "Check it.", blame)
