# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""An SVG as vectors, on a page of its own size. WeasyPrint draws it, since MuPDF makes gradients black."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

import weasyprint
from lxml import etree

from ....model import xml
from ....model.document import Document, Finding
from ....model.function import Work
from ..inspect.fidelity import check_text
from . import ComposeParams
from .html import BASE, Assets, system_fonts

_PIXELS = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "mm": 96 / 25.4, "cm": 96 / 2.54, "em": 16}
_DEFAULT_SIZE = (800.0, 600.0)
_LONGEST = 19_200


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Iterator[Finding]:
    root = xml.parse(work.path(document.file).read_bytes(), f"'{document.name}'")
    width, height = _size(root)
    if "viewBox" not in root.attrib:
        root.set("viewBox", f"0 0 {width} {height}")
    scale = min(1, _LONGEST / max(width, height))
    width, height = width * scale, height * scale
    page = (
        f"<style>@page {{ size: {width}px {height}px; margin: 0 }}"
        f"img {{ position: absolute; left: 0; top: 0; width: {width}px; height: {height}px }}</style>"
        f'<img src="data:image/svg+xml;base64,{base64.b64encode(etree.tostring(root)).decode()}">'
    )
    assets = Assets(document, work)
    weasyprint.HTML(string=page, base_url=BASE, url_fetcher=assets).write_pdf(target, font_config=system_fonts())
    yield from assets.findings()
    text = " ".join("".join(element.itertext()) for element in root.iter("{*}text", "{*}foreignObject"))
    yield from check_text(text, target, document.name, tolerance=0.02)


def _size(root: xml.Element) -> tuple[float, float]:
    box = [float(number) for number in re.findall(r"[-+]?\d*\.?\d+(?:e[-+]?\d+)?", root.get("viewBox", ""))][2:]
    across, down = box if len(box) == 2 and min(box) > 0 else _DEFAULT_SIZE
    width, height = _pixels(root.get("width", "")), _pixels(root.get("height", ""))
    width = width or (height * across / down if height else across)
    return width, height or width * down / across


def _pixels(length: str) -> float:
    given = re.fullmatch(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]*)\s*", length)
    return float(given[1]) * _PIXELS.get(given[2], 0) if given else 0
