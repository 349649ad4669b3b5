# pyright: reportUnknownMemberType=false
"""Prints an SVG as vectors, on a page of its own size. WeasyPrint draws it, since MuPDF makes gradients black."""

import base64
import re
from pathlib import Path

import weasyprint
from lxml import etree

from ....model import xml
from ....model.document import Document
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ...formats.faults import damaged
from ...formats.html.assets import PageAssets
from ...formats.text_check import STYLE_TOLERANCE
from .conversion import Conversion
from .weasyprint_setup import BASE_URL, AssetFetcher, browser_tolerance, drop_imports, shared_fonts

_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "mm": 96 / 25.4, "cm": 96 / 2.54, "em": 16}
_NUMBER = r"\d*\.?\d+(?:[eE][-+]?\d+)?"
_DEFAULT_SIZE = (800.0, 600.0)
_MAX_SIDE = 19_200  # In pixels, the longest side of a page that PDF viewers accept.


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    root = xml.parse(work.path(document.file).read_bytes(), f"'{document.name}'")
    assets = PageAssets(document, work)
    drop_imports(root.iter("{*}style"), assets)
    box = _view_box(root)
    width, height = _size(root, box)
    # The view box is always replaced, because WeasyPrint fails on an invalid one, which browsers would ignore.
    root.set("viewBox", " ".join(map(str, box or (0, 0, width, height))))
    scale = min(1, _MAX_SIDE / max(width, height))
    width, height = width * scale, height * scale
    page = (
        f"<style>@page {{ size: {width}px {height}px; margin: 0 }}"
        f"img {{ position: absolute; left: 0; top: 0; width: {width}px; height: {height}px }}</style>"
        f'<img src="data:image/svg+xml;base64,{base64.b64encode(etree.tostring(root)).decode()}">'
    )
    try:
        with browser_tolerance():
            html = weasyprint.HTML(string=page, base_url=BASE_URL, url_fetcher=AssetFetcher(assets))
            html.write_pdf(target, font_config=shared_fonts())
    except ValueError as error:
        raise damaged(document.name, "SVG file", error) from None
    text = " ".join("".join(element.itertext()) for element in root.iter("{*}text", "{*}foreignObject"))
    return Conversion(text, list(assets.findings()), tolerance=STYLE_TOLERANCE)


def _view_box(root: xml.Element) -> list[float]:
    """Returns the four numbers of the view box, or none if it is missing or invalid."""
    box = [float(number) for number in re.findall(rf"[-+]?{_NUMBER}", root.get("viewBox", ""))]
    return box if len(box) == 4 and min(box[2:]) > 0 else []


def _size(root: xml.Element, box: list[float]) -> tuple[float, float]:
    across, down = box[2:] or _DEFAULT_SIZE
    width, height = _pixels(root.get("width", "")), _pixels(root.get("height", ""))
    width = width or (height * across / down if height else across)
    return width, height or width * down / across


def _pixels(length: str) -> float:
    given = re.fullmatch(rf"\s*({_NUMBER})\s*([a-z]*)\s*", length)
    return float(given[1]) * _PIXELS_PER_UNIT.get(given[2], 0) if given else 0
