"""A web service as a source."""

import re
from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from email import policy
from email.message import Message
from typing import cast
from urllib.parse import quote

import httpx

from ...model.charsets import find_codec
from ...model.sources import PLACEHOLDER, HttpSource, is_transient_status
from .connector import CHUNK, Lookup, ObjectMissing, Refused, SourceObject, Unavailable, as_path

_MAX_REDIRECTS = 5

_Parameter = str | tuple[str | None, str | None, str]
"""A plain value, or one with its character set and language."""


class HttpReader:
    def __init__(self, source: HttpSource) -> None:
        self._source = source
        try:
            transport = httpx.HTTPTransport(proxy=source.proxy)  # This makes the client ignore HTTP_PROXY.
        except (httpx.InvalidURL, ValueError, ImportError):
            raise Refused("its 'proxy' is not an http:// or https:// URL") from None
        self._client = httpx.Client(
            transport=transport, timeout=source.timeout, headers={"Accept-Encoding": "identity"}
        )
        self._base_url = PLACEHOLDER.split(source.url)[0]

    def describe(self, lookup: Lookup) -> SourceObject | None:
        with self._request("HEAD", lookup) as response:
            return _describe(response) if response.is_success else None  # Many services support only GET.

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[SourceObject]:
        with self._request("GET", lookup) as response:
            status = response.status_code
            if status in (404, 410):
                raise ObjectMissing
            if status not in (200, 203, 204):
                raise (Unavailable if is_transient_status(status) else Refused)(f"HTTP {status}")
            yield _describe(response)

    @contextmanager
    def _request(self, method: str, lookup: Lookup) -> Generator[httpx.Response]:
        try:
            with closing(self._follow(method, httpx.URL(self._url(lookup)))) as response:
                yield response
        except (httpx.InvalidURL, httpx.LocalProtocolError):  # Their messages would quote the credentials.
            raise Refused("its URL or one of its headers is malformed") from None
        except httpx.RequestError as error:
            raise Unavailable(str(error) or type(error).__name__) from None

    def _follow(self, method: str, url: httpx.URL) -> httpx.Response:
        for _ in range(1 + _MAX_REDIRECTS):
            headers = self._source.headers if _is_below(url, self._base_url) else None
            response = self._client.send(self._client.build_request(method, url, headers=headers), stream=True)
            if not response.has_redirect_location:
                return response
            response.close()
            url = url.join(response.headers["Location"])
            if not any(_is_below(url, allowed) for allowed in (self._base_url, *self._source.redirects)):
                raise Refused(f"it redirects to {url.host}{url.path}, which is not among its 'redirects'")
        raise Refused("it redirects without end")

    def _url(self, lookup: Lookup) -> str:
        """Fills in the URL. A key's slashes are escaped unless it ends the path, so it cannot select another route."""
        path, mark, query = self._source.url.partition("?")

        def in_path(match: re.Match[str]) -> str:
            return quote(as_path(lookup[match[1]]), safe="/" if match.end() == len(path) else "")

        def in_query(match: re.Match[str]) -> str:
            return quote(lookup[match[1]], safe="")

        return PLACEHOLDER.sub(in_path, path) + mark + PLACEHOLDER.sub(in_query, query)


def _is_below(url: httpx.URL, prefix: str) -> bool:
    base = httpx.URL(prefix)
    same_origin = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    return same_origin and url.path.startswith(base.path) and ".." not in url.path.split("/")


def _describe(response: httpx.Response) -> SourceObject:
    """Describes an object. Only a strong ETag is a version: a weak one or Last-Modified may survive a change."""
    tag, size = response.headers.get("ETag", ""), response.headers.get("Content-Length", "")
    return SourceObject(
        version="" if tag.startswith("W/") else tag.strip('"'),
        name=_file_name(response.headers.get("Content-Disposition", "")),
        wanted=response.headers.get("Oakgall-Renditions", ""),
        has_file=response.status_code != 204,
        size=int(size) if size.isdecimal() else 0,
        content=response.iter_bytes(CHUNK),
    )


def _file_name(disposition: str) -> str:
    """Returns the file name of a Content-Disposition header. A readable `filename*` wins (RFC 6266)."""
    headers = Message()
    headers["Content-Disposition"] = disposition
    plain = ""
    with suppress(TypeError, ValueError):  # The library raises these for a malformed header, which names no file.
        for name, value in cast(list[tuple[str, _Parameter]], headers.get_params([], "Content-Disposition")):
            match name.lower(), value:
                case "filename", (str(charset), _, str(text)) if text and (codec := find_codec(charset)):
                    with suppress(UnicodeError):
                        return text.encode("latin-1").decode(codec)
                case "filename", str(text):
                    plain = plain or text
                case _:
                    pass
        return str(policy.default.header_factory("Name", plain))  # Some services encode it as mail does.
    return ""
