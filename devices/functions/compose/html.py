# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""HTML through WeasyPrint. It runs no script and fetches nothing: a page has its own data and the job's assets."""

import re
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import weasyprint
from PIL import ImageFile
from weasyprint.formatting_structure.boxes import ReplacedBox, TableBox, TextBox
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ..inspect.fidelity import RESTYLED
from . import ComposeParams
from .source import Source
from .text import read

BASE = "file:///assets/"
_A4, _MARGIN = (793.7, 1122.5), 60  # In CSS pixels.
_WIDEST = 4
"""How many times the page's width content may have, and still be shrunk to fit."""
_UNSEEN = {"head", "title", "script", "style", "template", "select", "datalist", "desc", "metadata", "object", "xml"}

ImageFile.LOAD_TRUNCATED_IMAGES = False  # Importing WeasyPrint has set it for the whole process.

_DEFAULTS = """
html { font-family: sans-serif; font-size: 14px; overflow-wrap: break-word }
body { margin: 0 }
pre { white-space: pre-wrap }
img { image-orientation: from-image }
"""
# A screen scrolls where paper would cut off.
_UNCLIP = """
html, body { height: auto !important; overflow: visible !important }
[style*="overflow"][style*="auto"], [style*="overflow"][style*="scroll"] {
  height: auto !important; max-height: none !important; overflow: visible !important }
"""


class Assets(URLFetcher):
    """Answers from the mail's images, the job's assets and `data:` addresses, and notes what else was asked for."""

    def __init__(self, document: Document, work: Work) -> None:
        super().__init__(allowed_protocols={"data"})
        self._document, self._work = document, work
        self._refused: dict[str, None] = {}

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        if url.lower().startswith("data:"):
            return super().fetch(url, headers)
        address = unquote(url.removeprefix(BASE))
        if file := self._document.annexes.get(f"assets/{address}") or self._work.assets.get(address):
            # A style sheet is used only under this type. Images and fonts are told by their content.
            return URLFetcherResponse(url, self._work.path(file).read_bytes(), {"Content-Type": "text/css"})
        self.refuse(address)
        raise ValueError("Nothing is fetched.")

    def refuse(self, address: str) -> None:
        self._refused[address[:200]] = None

    def findings(self) -> Iterator[Finding]:
        if self._refused:
            listed = ", ".join(list(self._refused)[:5]) + (" and more" if len(self._refused) > 5 else "")
            yield Finding("link-not-fetched", f"'{self._document.name}' links to files that are not shown: {listed}.")


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Source:
    assets = Assets(document, work)
    source = read(document, params, work)
    fonts = FontConfiguration() if "@font-face" in source.text else system_fonts()
    try:
        with as_tolerant_as_a_browser():
            html = weasyprint.HTML(string=source.text, base_url=BASE, url_fetcher=assets)
            _print(html, fonts, target)
    except RecursionError:
        message = f"The elements of '{document.name}' are nested too deeply to be laid out."
        raise Fault("limit-exceeded", message, "Close its tags, or print it to PDF in a browser.") from None
    root = html.etree_element
    for frame in (*root.iterfind(".//frame[@src]"), *root.iterfind(".//iframe[@src]")):
        assets.refuse(frame.attrib["src"])
    findings = [*source.findings, *assets.findings()]
    text = " ".join(_text(root))
    if not text.strip() and root.find(".//script") is not None:
        message = f"'{document.name}' has no text but what its scripts would write; none is run."
        findings.append(Finding("text-missing", message))
    return Source(text, findings, tolerance=RESTYLED)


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
    return FontConfiguration()


def _print(html: weasyprint.HTML, fonts: FontConfiguration, target: Path) -> None:
    """Content that is too wide is laid out again on a larger page, which is then shrunk to A4."""

    def lay_out(page_rule: str) -> Any:
        style = weasyprint.CSS(string=page_rule + _DEFAULTS + _UNCLIP)
        return html.render(font_config=fonts, stylesheets=[style], presentational_hints=True)

    pages = lay_out(_page_rule())
    if (scale := min(_overflow(pages), _WIDEST)) > 1.02:
        lay_out(_page_rule(scale, priority="!important")).write_pdf(target, zoom=1 / scale)
    else:
        pages.write_pdf(target)


def _page_rule(scale: float = 1, priority: str = "") -> str:
    width, height = (side * scale for side in _A4)
    return f"@page {{ size: {width}px {height}px {priority}; margin: {_MARGIN * scale}px {priority} }}"


def _overflow(pages: Any) -> float:
    """By how much the widest content is wider than its page. Mail is often laid out for a wide screen."""
    ratios = [1.0]
    for page in (page._page_box for page in pages.pages):
        shown = (box for box in page.descendants() if isinstance(box, (TextBox, ReplacedBox, TableBox)))
        edge = max((box.border_box_x() + box.border_width() for box in shown), default=0)
        if edge > page.margin_width() - page.margin_right / 2:
            ratios.append((edge - page.margin_left) / page.width)
    return max(ratios)


def _text(root: Element) -> Iterator[str]:
    """What a browser would show, in no particular order."""
    pending = [root]
    while pending:
        element = pending.pop()
        hidden = "hidden" in element.attrib or re.search(r"display:\s*none", element.get("style", ""))
        tag: object = element.tag  # A comment's is not a string.
        if isinstance(tag, str) and tag.rpartition("}")[2] not in _UNSEEN and not hidden:  # pyright: ignore[reportUnnecessaryIsInstance]
            yield element.text or ""
            yield from (child.tail or "" for child in element)
            pending += reversed(element)
