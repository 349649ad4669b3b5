"""A web service as a source."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from email.message import EmailMessage
from urllib.parse import quote

import httpx

from ....model.sources import PLACEHOLDER, HttpSource
from .places import CHUNK, Clues, Down, Entry, Missing, Refused, as_path

_MOST_REDIRECTS = 5


class Reader:
    def __init__(self, source: HttpSource) -> None:
        self._source = source
        self._client = httpx.Client(timeout=source.timeout, headers={"Accept-Encoding": "identity"})
        self._home = PLACEHOLDER.split(source.url)[0]

    def describe(self, clues: Clues) -> Entry | None:
        with self._answer("HEAD", clues) as answer:
            return _entry(answer) if answer.is_success else None  # Many a service knows only GET.

    @contextmanager
    def open(self, clues: Clues) -> Generator[Entry]:
        with self._answer("GET", clues) as answer:
            status = answer.status_code
            if status in (404, 410):
                raise Missing
            if status not in (200, 203, 204):
                raise (Down if status >= 500 or status in (202, 408, 423, 425, 429) else Refused)(f"HTTP {status}")
            yield _entry(answer)

    @contextmanager
    def _answer(self, method: str, clues: Clues) -> Generator[httpx.Response]:
        try:
            with closing(self._follow(method, httpx.URL(self._url(clues)))) as answer:
                yield answer
        except (httpx.InvalidURL, httpx.LocalProtocolError):  # Their messages would quote the credentials.
            raise Refused("its URL or one of its headers is malformed") from None
        except httpx.RequestError as error:
            raise Down(str(error) or type(error).__name__) from None

    def _follow(self, method: str, url: httpx.URL) -> httpx.Response:
        for _ in range(1 + _MOST_REDIRECTS):
            headers = self._source.headers if _below(url, self._home) else None
            answer = self._client.send(self._client.build_request(method, url, headers=headers), stream=True)
            if not answer.has_redirect_location:
                return answer
            answer.close()
            url = url.join(answer.headers["Location"])
            if not any(_below(url, allowed) for allowed in (self._home, *self._source.redirects)):
                raise Refused(f"it redirects to {url.host}{url.path}, which is not among its 'redirects'")
        raise Refused("it redirects without end")

    def _url(self, clues: Clues) -> str:
        """A key's slashes stay slashes only where it ends the path, so that it cannot choose another route."""
        path, mark, query = self._source.url.partition("?")
        path = PLACEHOLDER.sub(lambda m: quote(as_path(clues[m[1]]), safe="/" * (m.end() == len(m.string))), path)
        return path + mark + PLACEHOLDER.sub(lambda match: quote(clues[match[1]], safe=""), query)


def _below(url: httpx.URL, prefix: str) -> bool:
    base = httpx.URL(prefix)
    same_origin = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    return same_origin and url.path.startswith(base.path) and ".." not in url.path.split("/")


def _entry(answer: httpx.Response) -> Entry:
    """Only a strong ETag is a version: a weak one, like Last-Modified, may stay while the bytes change."""
    tag, size = answer.headers.get("ETag", ""), answer.headers.get("Content-Length", "")
    disposition = EmailMessage()
    disposition["Content-Disposition"] = answer.headers.get("Content-Disposition", "inline")
    return Entry(
        "" if tag.startswith("W/") else tag.strip('"'),
        disposition.get_filename(""),
        answer.headers.get("Oakgall-Renditions", ""),
        has_file=answer.status_code != 204,
        size=int(size) if size.isdecimal() else 0,
        content=answer.iter_bytes(CHUNK),
    )
