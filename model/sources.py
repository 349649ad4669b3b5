"""The settings of sources and targets. The topology declares them, and callers refer to them only by name."""

import re
from pathlib import Path
from typing import Literal, NewType

from msgspec import Struct

DatabaseUrl = NewType("DatabaseUrl", str)
"""An SQLAlchemy URL. The path in an SQLite URL is relative to the topology, like every other path."""

Seconds = NewType("Seconds", float)
"""A duration, which the topology writes as `500ms`, `20s` or `5m`."""

IfExists = Literal["keep-both", "replace", "fail"]

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w*)\}")
_TIMEOUT = Seconds(30)
_LOOKUP_KEYS = ("key", "version", "sha256")
"""The keys by which an object can be looked up. The last two are known only when its text is searched for."""


class ConnectorSettings(
    Struct, frozen=True, kw_only=True, tag_field="type", rename="kebab", forbid_unknown_fields=True
):
    projects: tuple[str, ...] = ("default",)


class FolderSettings(ConnectorSettings, frozen=True, kw_only=True, tag="folder"):
    path: Path


class BucketSettings(ConnectorSettings, frozen=True, kw_only=True, tag="s3"):
    bucket: str
    prefix: str = ""
    endpoint: str | None = None
    virtual_hosted: bool = False
    """If true, the endpoint's host name includes the bucket."""
    region: str | None = None
    access_key: str | None = None
    secret_key: str | None = None
    proxy: str | None = None
    timeout: Seconds = _TIMEOUT

    def __post_init__(self) -> None:
        if (self.access_key is None) != (self.secret_key is None):
            raise ValueError("'access-key' and 'secret-key' go together, so give both or neither")


class FolderSource(FolderSettings, frozen=True, kw_only=True, tag="folder"):
    pattern: str = "{key}"

    def __post_init__(self) -> None:
        _check_lookup("pattern", PLACEHOLDER.findall(self.pattern), "{key}")


class BucketSource(BucketSettings, frozen=True, kw_only=True, tag="s3"):
    pattern: str = "{key}"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_lookup("pattern", PLACEHOLDER.findall(self.pattern), "{key}")


class HttpSource(ConnectorSettings, frozen=True, kw_only=True, tag="http"):
    url: str
    headers: dict[str, str] = {}
    redirects: tuple[str, ...] = ()
    """The URL prefixes, besides its own, to which the source may redirect."""
    proxy: str | None = None
    timeout: Seconds = _TIMEOUT

    def __post_init__(self) -> None:
        _check_lookup("url", PLACEHOLDER.findall(self.url), "{key}")
        if not re.match(r"(https?://|\$\{\w+\})(\$\{\w+\}|[^/?#{])*[/?][^#]*$", self.url):
            raise ValueError("'url' must begin with http:// or https://, and have {key} in its path or query")


class SqlSource(ConnectorSettings, frozen=True, kw_only=True, tag="sql"):
    url: DatabaseUrl
    query: str
    describe: str = ""
    """A cheaper query that returns everything but the content."""
    rows: str = ""
    """If set, the content is the rows themselves, as XML with these two elements. An example is `letters/letter`."""

    def __post_init__(self) -> None:
        for name, query in {"query": self.query, "describe": self.describe or self.query}.items():
            _check_lookup(name, re.findall(r"(?<![:\w\\']):(\w+)(?![:\w])", query), ":key, without quotes,")
        if self.rows and not re.fullmatch(r"[^\W\d][\w.-]*/[^\W\d][\w.-]*", self.rows):
            raise ValueError("'rows' must name the XML elements for all rows and for one, as in letters/letter")


class FolderTarget(FolderSettings, frozen=True, kw_only=True, tag="folder"):
    if_exists: IfExists = "keep-both"


class BucketTarget(BucketSettings, frozen=True, kw_only=True, tag="s3"):
    if_exists: IfExists = "keep-both"


Source = FolderSource | BucketSource | HttpSource | SqlSource
Target = FolderTarget | BucketTarget


def is_transient_status(status: int) -> bool:
    """Returns whether an HTTP status means that the same request may succeed later."""
    return status in (202, 408, 409, 423, 425, 429) or (status >= 500 and status != 501)


def _check_lookup(field: str, used: list[str], example: str) -> None:
    if not used:
        raise ValueError(f"'{field}' must contain {example} where the key goes")
    if unknown := [name for name in used if name not in _LOOKUP_KEYS]:
        raise ValueError(f"'{field}' uses '{unknown[0]}', which is not one of {', '.join(_LOOKUP_KEYS)}")
