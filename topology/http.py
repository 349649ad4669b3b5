"""The topology's `http` section, which says how callers reach a controller that runs behind a reverse proxy."""

import re
from ipaddress import ip_network
from typing import NamedTuple, Self

from .sections import Section

_URL = re.compile(r"(https?)://((?:[\w.-]+|\[[\da-f:.]+])(?::\d{1,5})?)((?:/[\w~-][\w.~-]*)*)/?", re.ASCII | re.I)


class BaseUrl(NamedTuple):
    """The URL that all of the controller's routes begin with."""

    scheme: str
    host: str
    """The host name, with the port if there is one."""
    prefix: str
    """A path that does not end with a slash. It may be empty."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses a URL. No part of the result needs escaping in a header, a page or a cookie."""
        if not (match := _URL.fullmatch(text)):
            raise ValueError(f"'{text}' is not an address like https://example.com or https://example.com:8443/oakgall")
        return cls(match[1].lower(), match[2], match[3])

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.prefix}"


class HttpSection(Section, frozen=True):
    url: str = ""
    """The address that callers use, with its path prefix if it has one."""
    trusted_proxies: tuple[str, ...] = ()
    """The IP addresses or networks whose forwarding headers are trusted."""

    def __post_init__(self) -> None:
        if self.url:
            BaseUrl.parse(self.url)
        for proxy in self.trusted_proxies:
            try:
                ip_network(proxy, strict=False)
            except ValueError:
                raise ValueError(f"'{proxy}' is not an IP address, or a network like 10.0.0.0/8") from None

    @property
    def base_url(self) -> str:
        """The prefix for links that are not part of a response, such as those in callbacks. It may be empty."""
        return str(BaseUrl.parse(self.url)) if self.url else ""
