# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Sets up WeasyPrint for web pages and SVG: what it may load, its fonts, and its tolerance of damaged input.

The last function replaces one of WeasyPrint's own, for lack of a public API. Its version therefore has an upper bound.
"""

import re
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from functools import cache
from typing import Any

from PIL import Image, ImageFile
from weasyprint import images
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from ...formats.html.assets import PageAssets

BASE_URL = "file:///assets/"
_IMPORT = re.compile(r"""@import\s*(url\([^()]*\)|"[^"]*"|'[^']*')[^;{}@]*;?""")

ImageFile.LOAD_TRUNCATED_IMAGES = False  # Importing WeasyPrint has set it for the whole process.


class AssetFetcher(URLFetcher):
    """Answers from the page's assets and from `data:` addresses, and records all other requests as refused."""

    def __init__(self, assets: PageAssets) -> None:
        super().__init__(allowed_protocols={"data"})
        self._assets = assets

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        if url.lower().startswith("data:"):
            return super().fetch(url, headers)
        address = url.removeprefix(BASE_URL)
        # An address such as `../a.css` resolves to one outside BASE_URL.
        if (content := self._assets.read(address) or self._assets.read(address.removeprefix("file:///"))) is None:
            # The answer is an empty file, which WeasyPrint skips. An exception for a colour profile would stop it.
            self._assets.refuse(address)
        # WeasyPrint uses a style sheet only if it has this type. It recognises images and fonts by their content.
        return URLFetcherResponse(url, content or b"", {"Content-Type": "text/css"})


def drop_imports(styles: Iterable[Any], assets: PageAssets) -> None:
    """Removes `@import` from an SVG's styles. Drawing tools use it for web fonts, and WeasyPrint then draws nothing."""
    for style in styles:
        for address in _IMPORT.findall(style.text or ""):
            assets.refuse(address.removeprefix("url").strip("()'\" "))
        style.text = _IMPORT.sub("", style.text or "")


@contextmanager
def browser_tolerance() -> Generator[None]:
    """Accepts what a browser accepts: an image that is cut short, and elements that are nested hundreds deep."""
    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)  # Layout takes about ten calls for each level.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
        sys.setrecursionlimit(depth)


@cache
def shared_fonts() -> FontConfiguration:
    """Returns the fonts for pages that have no `@font-face`. Such pages leave nothing in the configuration."""
    return FontConfiguration()


def _rotate_and_keep_transparency(image: Image.Image, orientation: object) -> Image.Image:
    """WeasyPrint does not see the transparency of a PNG with a palette, and would give every emoji a background.

    An emoji's image comes from its font, so there is no earlier place to convert it.
    """
    if image.mode == "P" and image.has_transparency_data:
        image = image.convert("RGBA")
    return _rotate(image, orientation)


_rotate, images.rotate_pillow_image = images.rotate_pillow_image, _rotate_and_keep_transparency
