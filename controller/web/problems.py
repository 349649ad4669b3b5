"""Turns a failure into an HTTP error response, in the format of RFC 9457 ("problem details")."""

from http import HTTPStatus

import msgspec
from msgspec import Struct
from starlette.responses import Response

from ...model.failure import Failure

_STATUS_BY_CODE = {
    "unauthorized": 401,
    "forbidden": 403,
    "not-found": 404,
    "method-not-allowed": 405,
    "request-timeout": 408,
    "cmd-id-conflict": 409,
    "wrong-state": 409,
    "limit-exceeded": 413,
    "unsupported-media-type": 415,
    "too-many-jobs": 429,
    "too-many-requests": 429,
    "headers-too-large": 431,
    "corrupt-file": 500,
    "disk-full": 507,
}
_STATUS_BY_BLAME = {"input": 400, "passing": 503, "system": 500}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "1"}}


class Problem(Struct, omit_defaults=True):
    """An error, as defined by RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    message: str
    remedy: str
    job: str = ""
    """The id of the job that failed to produce a rendition."""


def status_of(failure: Failure) -> int:
    return _STATUS_BY_CODE.get(failure.code) or _STATUS_BY_BLAME[failure.blame]


def error_headers(status: int) -> dict[str, str]:
    """Returns the headers that an error with this status needs, whatever the format of its body."""
    return _HEADERS.get(status, {})


def problem_response(failure: Failure, status: int = 0, job: str = "") -> Response:
    status = status or status_of(failure)
    body = Problem(
        type=f"urn:oakgall:problem:{failure.code}",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=f"{failure.message} {failure.remedy}".strip(),
        code=failure.code,
        message=failure.message,
        remedy=failure.remedy,
        job=job,
    )
    return Response(msgspec.json.encode(body), status, error_headers(status), "application/problem+json")
