"""Answers the requests of a page from its assets, and refuses all others."""

import base64
import io
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from urllib.parse import quote, urlsplit

from PIL import Image

from ...formats.html.assets import PageAssets
from .devtools import Message

MAX_FILE_BYTES = 64 << 20
"""Chromium closes the connection at a message of 100 MB, and files travel in it as base64."""

_REFERENCE = re.compile(
    r"""((?:\b(?:src|background|poster)\s*=|url\(|<link\b[^<>]{0,999}href\s*=)\s*+(?:["']|&quot;)?)([^"'\s<>)&]{1,999}+)""",
    re.I,
)
_TYPES_BY_USE = {"Stylesheet": "text/css", "Script": "text/javascript"}
_OTHER_SCHEME = re.compile(r"(?!https?:|data:)[a-z]+:", re.I)


def with_loadable_addresses(html: str, assets: PageAssets, base: str) -> str:
    """Moves the `cid:` and `file:` addresses of a mail's images below `base`, since Chromium does not request those."""

    def moved(address: str) -> str | None:
        return f"{base}{quote(address, safe='%')}" if _OTHER_SCHEME.match(address) and assets.find(address) else None

    lower = html.lower()
    return _replace_references(html, moved) if "cid:" in lower or "file:" in lower else html


def with_assets_inlined(html: str, assets: PageAssets) -> str:
    """Turns images and fonts into `data:` addresses, because Chromium loads nothing for a header or a footer."""

    def inlined(address: str) -> str | None:
        if (content := assets.read(address)) is not None:
            return f"data:{_media_type(address, content)};base64,{base64.b64encode(content).decode()}"
        if not address.startswith(("data:", "#")):
            assets.refuse(address)
        return None

    return _replace_references(html, inlined)


def response_to(request: Message, assets: PageAssets, base: str) -> Message | None:
    """Returns the parameters of `Fetch.fulfillRequest`, or None if the page may not have what it asks for."""
    url: str = request["request"]["url"]
    address = url.removeprefix(base)
    file = assets.find(address)
    if not file or file.size > MAX_FILE_BYTES:
        return None
    content = assets.read(address) or b""
    if request["resourceType"] == "Image" and content.startswith((b"II*\0", b"MM\0*")):
        content = _tiff_as_png(content)
    headers = {
        "Content-Type": _TYPES_BY_USE.get(request["resourceType"]) or _media_type(address, content),
        "Access-Control-Allow-Origin": "*",
    }
    if not url.startswith(base):  # Another job could use the same origin, so a frame from it gets no storage.
        headers["Content-Security-Policy"] = "sandbox allow-scripts"
    return response(content, headers)


def is_optional(request: Message, base: str) -> bool:
    """Returns whether the page looks the same without an answer, as it does for its icon, a prefetch or a beacon."""
    unseen = ("Other", "Ping", "Prefetch", "Manifest", "CSPViolationReport")
    return request["resourceType"] in unseen or request["request"]["url"] == base


def response(content: bytes, headers: dict[str, str]) -> Message:
    listed = [{"name": name, "value": value} for name, value in (headers | {"Cache-Control": "no-store"}).items()]
    return {"responseCode": 200, "responseHeaders": listed, "body": content}


EMPTY_IMAGE = response(
    b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>', {"Content-Type": "image/svg+xml"}
)


def _replace_references(html: str, replacement: Callable[[str], str | None]) -> str:
    return _REFERENCE.sub(lambda found: found[1] + (replacement(unescape(found[2])) or found[2]), html)


def _media_type(address: str, content: bytes) -> str:
    """Guesses a type. Chromium recognises images and fonts by their content, except SVG."""
    if named := mimetypes.guess_type(urlsplit(address).path)[0]:
        return named
    return "image/svg+xml" if b"<svg" in content[:2000] else "application/octet-stream"


def _tiff_as_png(content: bytes) -> bytes:
    """Converts a TIFF, which Chromium cannot draw. Apple Mail sends pasted pictures in that format."""
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(io.BytesIO(content)) as image:
        image.convert("RGBA").save(png := io.BytesIO(), "PNG", compress_level=1)
        return png.getvalue()
    return content
