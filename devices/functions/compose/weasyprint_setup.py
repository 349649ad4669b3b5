# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Sets up WeasyPrint for web pages and drawings: what it may load, its fonts, and the repairs that it needs."""

import re
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

from PIL import Image, ImageFile
from weasyprint import images
from weasyprint.text import ffi
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from ...formats.fonts import SUBSTITUTES
from ...formats.html.page import PageAssets

BASE = "file:///assets/"
_IMPORT = re.compile(r"""@import\s*(url\([^()]*\)|"[^"]*"|'[^']*')[^;{}@]*;?""")

ImageFile.LOAD_TRUNCATED_IMAGES = False  # Importing WeasyPrint has set it for the whole process.


_fontconfig = cast(Any, ffi.fontconfig)
ffi.ffi.cdef("FcConfig *FcConfigGetCurrent(void);")
_rotate = images.rotate_pillow_image


def _rotate_and_keep_transparency(image: Image.Image, orientation: object) -> Image.Image:
    """Pillow puts the transparency of a PNG with a palette, such as an emoji, where WeasyPrint does not look."""
    if image.mode == "P" and image.has_transparency_data:
        image = image.convert("RGBA")
    return _rotate(image, orientation)


images.rotate_pillow_image = _rotate_and_keep_transparency


class AssetFetcher(URLFetcher):
    """Answers from the page's assets and from `data:` addresses, and notes what else was asked for."""

    def __init__(self, assets: PageAssets) -> None:
        super().__init__(allowed_protocols={"data"})
        self._assets = assets

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        if url.lower().startswith("data:"):
            return super().fetch(url, headers)
        address = url.removeprefix(BASE)
        # An address such as `../a.css` has left BASE.
        if (content := self._assets.read(address) or self._assets.read(address.removeprefix("file:///"))) is None:
            # WeasyPrint skips an empty file of any kind. It does not survive an exception for a colour profile.
            self._assets.refuse(address)
        # A style sheet is used only under this type. Images and fonts are told by their content.
        return URLFetcherResponse(url, content or b"", {"Content-Type": "text/css"})


def drop_imports(styles: Iterable[Any], assets: PageAssets) -> None:
    """WeasyPrint draws nothing of an SVG that imports a style sheet, as drawing tools do for web fonts."""
    for style in styles:
        for address in _IMPORT.findall(style.text or ""):
            assets.refuse(address.removeprefix("url").strip("()'\" "))
        style.text = _IMPORT.sub("", style.text or "")


@contextmanager
def as_tolerant_as_a_browser() -> Generator[None]:
    """An image that is cut short is shown as far as it goes, and elements may be nested hundreds deep."""
    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)  # Layout takes about ten calls for each level.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
        sys.setrecursionlimit(depth)


@cache
def system_fonts() -> FontConfiguration:
    """Shared by the pages that bring no fonts of their own, and so leave nothing in it."""
    return new_fonts()


def new_fonts() -> FontConfiguration:
    """With our substitutes for absent fonts. Debian's substitute for Impact and `fantasy` is a font of dingbats."""
    fonts: Any = FontConfiguration()
    _add_substitutes(fonts._config)
    return fonts


def _add_substitutes(configuration: object) -> None:
    _fontconfig.FcConfigParseAndLoadFromMemory(configuration, SUBSTITUTES.read_bytes(), True)


_add_substitutes(_fontconfig.FcConfigGetCurrent())  # Debian 12's Pango takes them from the process's configuration.
