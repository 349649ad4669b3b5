"""Sets up the S3 client for the cluster's store and for sources and targets, and explains its errors.

The client library takes every missing setting from the environment, and this cannot be turned off. A declared bucket
would then be mixed with the host's settings: the host's session token would be sent with declared keys, and a variable
could override a declared endpoint. So the variables that do not apply are hidden while a client is created.
"""

import os
import re
import threading
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from ...model.sources import BucketSettings, is_transient_status

ERRORS = (BaseError, FileNotFoundError)
"""What the client raises for a request that fails."""
UPLOAD_SECONDS = 900
"""The client counts the time in which it sends a request as the server's silence, so uploads need a longer limit."""

_REGION = re.compile(r"AWS_(DEFAULT_)?REGION")
_CREDENTIALS = re.compile(
    r"AWS_(\w*ACCESS_KEY\w*|\w*TOKEN\w*|ROLE_\w+|CONTAINER_\w+|\w*METADATA_\w+|IMDS\w+|\w*STS\w*|SKIP_SIGNATURE)"
)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
"""The first of these that is set is used."""
_SOURCES_OF_KEYS = (
    ("AWS_ACCESS_KEY_ID",),
    ("AWS_SKIP_SIGNATURE",),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
"""Without any of these sets of variables, the client asks the machine's metadata service for its role."""
_METADATA_ADDRESSES = "169.254.0.0/16,fd00:ec2::/32"
_AMAZON = re.compile(r"https?://[\w.-]+\.(amazonaws\.com(\.cn)?|api\.aws)(:\d+)?(/.*)?")
_URL = re.compile(r"https?://([^/@]+@)?([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./%~-]*)?")

_changing_variables = threading.Lock()


class BadSettings(Exception):
    """With these settings the client would crash on its first request, or contact a server that nobody has named."""


class S3Problem(NamedTuple):
    reason: str
    """The text for callers. It leaves out the addresses that the client's own message has."""
    temporary: bool = False
    denied: bool = False
    """The server accepts our keys, but they lack a permission."""


def connect(
    bucket: BucketSettings,
    *,
    connect_within: float,
    answer_within: float,
    retries: int,
    headers: dict[str, str] | None = None,
) -> S3Store:
    """Creates a client. Endpoint, keys and region each come either from `bucket` or from the AWS_ variables."""
    variables = {name: value for name, value in os.environ.items() if _applies(name, bucket)}
    declared = _declared(bucket)
    _check_spelling({**variables, **{f"its {name}": value for name, value in declared.items()}})
    endpoint = declared.get("endpoint") or next((variables[name] for name in _ENDPOINTS if name in variables), "")
    settings = {
        "checksum_algorithm": "sha256",  # A bucket with Object Lock refuses a put that has no checksum.
        "endpoint": endpoint,
        "virtual_hosted_style_request": bucket.virtual_hosted,
        "region": declared.get("region"),
        "access_key_id": declared.get("access-key"),
        "secret_access_key": declared.get("secret-key"),
        "metadata_endpoint": "access-key" not in declared and _metadata_service(variables, endpoint),
    }
    config: Any = {name: value for name, value in settings.items() if value}
    options: Any = {
        "allow_http": endpoint.startswith("http://"),
        "connect_timeout": timedelta(seconds=connect_within),
        "read_timeout": timedelta(seconds=answer_within),
        "timeout": timedelta(days=1),
        "default_headers": headers or {},
    }
    if proxy := declared.get("proxy") or variables.get("AWS_PROXY_URL"):
        options |= {"proxy_url": proxy, "proxy_excludes": _METADATA_ADDRESSES}
    ambient = {name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")}
    try:
        with _hidden(ambient - variables.keys()):
            return S3Store(
                bucket.bucket,
                prefix=bucket.prefix.strip("/") or None,
                config=config,
                client_options=options,
                retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=10)},
            )
    except (BaseError, ValueError) as error:
        raise BadSettings(f"its settings are wrong: {str(error).splitlines()[0]}") from None


def explain(error: Exception) -> S3Problem:
    """Works out the cause of an error. The client reports the server's answer only inside its message."""
    text = str(error)
    status, code, message = (
        next(iter(re.findall(pattern, text)), "")
        for pattern in (r"status code: (\d{3})", r"<Code>(\w+)</Code>", r"<Message>([^<]+)</Message>")
    )
    if "redirect without LOCATION" in text or code in ("PermanentRedirect", "IllegalLocationConstraintException"):
        return S3Problem("the bucket is in another region than the one that is set")
    if code == "AccessDenied" or (not code and isinstance(error, PermissionDeniedError | UnauthenticatedError)):
        return S3Problem("access is denied", denied=True)
    if status == "400" and not code:  # The answer to a HEAD has no body.
        return S3Problem("HTTP 400, as for a wrong region or expired keys")
    if status:
        reason = ": ".join(filter(None, (code or f"HTTP {status}", message.rstrip("."))))
        return S3Problem(reason, temporary=is_transient_status(int(status)) or code == "RequestTimeout")
    if "InvalidCertificate" in text:
        return S3Problem("its certificate is not trusted, has expired or is for another name")
    if "/latest/api/token" in text:
        return S3Problem("it has no keys, and the machine's metadata service does not answer", temporary=True)
    return S3Problem("no answer", temporary=True)


def _declared(bucket: BucketSettings) -> dict[str, str]:
    settings = {
        "bucket": bucket.bucket,
        "endpoint": bucket.endpoint,
        "region": bucket.region,
        "access-key": bucket.access_key,
        "secret-key": bucket.secret_key,
        "proxy": bucket.proxy,
    }
    declared = {name: value.strip() for name, value in settings.items() if value is not None}
    if empty := [name for name, value in declared.items() if not value]:  # The host's value must not be used instead.
        raise BadSettings(f"its {empty[0]} is empty")
    return declared


def _applies(variable: str, bucket: BucketSettings) -> bool:
    if _REGION.fullmatch(variable):
        return bucket.region is None
    if _CREDENTIALS.fullmatch(variable):
        return bucket.access_key is None
    return variable.startswith("AWS_") and bucket.endpoint is None  # All others describe the host's server.


def _check_spelling(settings: Mapping[str, str]) -> None:
    for name, value in settings.items():
        if re.search(r"(?i)(endpoint\w*|key|key_id|token|region|bucket)$", name) and re.search("[^!-~]", value):
            raise BadSettings(f"{name} has a space, a line end or a character that is not ASCII in it")
        if name in (*_ENDPOINTS, "AWS_PROXY_URL", "its endpoint", "its proxy") and not _URL.fullmatch(value):
            raise BadSettings(f"{name} is not a URL that begins with https:// or http://")


def _metadata_service(variables: Mapping[str, str], endpoint: str) -> str | None:
    """Returns the metadata service's address, if one is set. Raises if the machine's role must not be used."""
    if any(all(name in variables for name in names) for names in _SOURCES_OF_KEYS):
        return None
    if variables.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise BadSettings("it has no keys, and AWS_EC2_METADATA_DISABLED rules out the machine's role")
    address = variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") or variables.get("AWS_METADATA_ENDPOINT")
    if endpoint and not (address or _AMAZON.fullmatch(endpoint)):
        raise BadSettings("it has no keys, and the machine's role is only for Amazon's servers")
    return address and address.rstrip("/")


@contextmanager
def _hidden(names: Iterable[str]) -> Generator[None]:
    """Hides environment variables from native code. `os.environ` keeps them, so other threads are not affected."""
    with _changing_variables:
        values = {name: os.environ[name] for name in names}
        try:
            for name in values:
                os.unsetenv(name)
            yield
        finally:
            for name, value in values.items():
                os.putenv(name, value)
