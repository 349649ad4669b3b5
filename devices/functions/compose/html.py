# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Prints HTML and Markdown with WeasyPrint, for hosts without Chromium. It runs no script and fetches nothing."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import weasyprint
from weasyprint.text.fonts import FontConfiguration

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.paper import A4, PageSetup, Sides, Size
from ...formats.declarations import ComposeParams
from ...formats.html.assets import PageAssets
from ...formats.html.page import HEADER_FONT, HEADER_SPACING, POINTS_PER_PIXEL, read_header, read_html, scripts_not_run
from ...formats.media_types import MARKDOWN
from ...formats.text_check import STYLE_TOLERANCE
from .conversion import Conversion
from .overflow import OverflowMeter, write_pdf
from .weasyprint_setup import BASE_URL, AssetFetcher, browser_tolerance, drop_imports, shared_fonts

_MARGIN = 45  # In points.
_MAX_SHRINKING = 10
"""Content is shrunk to fit the page, but by no more than this factor."""
_HIDDEN = {"head", "title", "script", "style", "template", "select", "datalist", "desc", "metadata", "object", "xml"}

_DEFAULTS = """
html { font-family: sans-serif; font-size: 14px; overflow-wrap: break-word }
body { margin: 0 }
pre { white-space: pre-wrap }
img { image-orientation: from-image }
"""
# What scrolls on a screen would be cut off on paper.
_UNCLIP = """
html, body { height: auto !important; overflow: visible !important }
[style*="overflow"][style*="auto"], [style*="overflow"][style*="scroll"] {
  height: auto !important; max-height: none !important; overflow: visible !important }
"""
_PAGE_NUMBERS = ".pageNumber::after { content: counter(page) } .totalPages::after { content: counter(pages) }"
_RUNNING_HEADERS = f"""
oakgall-header {{ display: block; font: {HEADER_FONT}; color: black; {_PAGE_NUMBERS} }}
oakgall-header[side=top] {{ position: running(oakgall-top) }}
oakgall-header[side=bottom] {{ position: running(oakgall-bottom) }}
@page {{ @top-center {{ content: element(oakgall-top); width: 100%; text-align: left }}
  @bottom-center {{ content: element(oakgall-bottom); width: 100%; text-align: left }} }}
"""


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    assets = PageAssets(document, work)
    markup, findings = read_html(document, params.encoding, work)
    headers = {"top": read_header(params.header, work), "bottom": read_header(params.footer, work)}
    fonts = FontConfiguration() if "@font-face" in markup else shared_fonts()
    try:
        with browser_tolerance():
            html = weasyprint.HTML(string=markup, base_url=BASE_URL, url_fetcher=AssetFetcher(assets))
            root = html.etree_element
            text = "\n".join(_visible_text(root))
            _drop_what_cannot_load(root, assets)
            margins = _add_headers(html, headers, fonts, params.page_setup.margins)
            _print(html, fonts, params.page_setup, margins, target)
    except RecursionError:
        message = f"The elements of '{document.name}' are nested too deeply to be laid out."
        raise Fault("limit-exceeded", message, "Close its tags, or print it to PDF in a browser.") from None
    for frame in (*root.iterfind(".//frame[@src]"), *root.iterfind(".//iframe[@src]")):
        assets.refuse(frame.attrib["src"])
    scripts = list(_script_findings(root, document, params))
    if scripts and not text.strip():
        scripts.append(Finding("text-missing", f"'{document.name}' has no text but what its scripts would write."))
    return Conversion(text, [*findings, *assets.findings(), *scripts], STYLE_TOLERANCE)


def _drop_what_cannot_load(root: Element, assets: PageAssets) -> None:
    for drawing in root.iterfind(".//{*}svg"):
        drop_imports(drawing.iterfind(".//{*}style"), assets)
    for link in root.iterfind(".//*[@rel][@href]"):
        address = link.attrib["href"]
        if "attachment" in link.attrib["rel"].lower() and not (address.startswith("data:") or assets.find(address)):
            del link.attrib["rel"]  # It would be attached to the PDF as an empty file.
            assets.refuse(address)


def _script_findings(root: Element, document: Document, params: ComposeParams) -> Iterator[Finding]:
    has_scripts = root.find(".//*[@onload]") is not None or any(
        "json" not in script.get("type", "") for script in root.iterfind(".//{*}script")
    )
    if document.facts.get("in_mail"):
        if has_scripts:
            yield scripts_not_run(document.name)
    elif has_scripts or (params.wait_for and document.media_type != MARKDOWN):
        ignored = ", so 'wait-for' had no effect" if params.wait_for else ""
        yield scripts_not_run(document.name, f"it was converted without Chromium{ignored}")


def _add_headers(
    html: weasyprint.HTML, headers: Mapping[str, str], fonts: FontConfiguration, given: Sides | None
) -> dict[str, float]:
    """Adds the header and footer as running elements. Returns the margins, in points, that override the document's."""
    margins = given._asdict() if given else {}
    if not any(headers.values()) or (body := html.etree_element.find("body")) is None:
        return margins
    values = {"title": html.etree_element.findtext(".//title", ""), "date": time.strftime("%x %H:%M")}
    for side, markup in headers.items():
        if not markup:
            continue
        header = weasyprint.HTML(string=markup, base_url=BASE_URL, url_fetcher=html.url_fetcher)
        for field in header.etree_element.iterfind(".//*[@class]"):
            for name in values.keys() & field.attrib["class"].split():
                field.text = values[name]
        header.etree_element.set("id", "oakgall-header")  # WeasyPrint reports the rectangle of an element with an id.
        alone = weasyprint.CSS(string=f"html {{ font: {HEADER_FONT} }} body {{ margin: 0 }} {_PAGE_NUMBERS}")
        _, top, _, bottom = header.render(font_config=fonts, stylesheets=[alone]).pages[0].anchors["oakgall-header"]
        margins[side] = max(margins.get(side, 0), (bottom - top) * POINTS_PER_PIXEL + HEADER_SPACING)
        running = Element("oakgall-header", side=side)
        content = header.etree_element.find("body")
        if content is not None:
            running.text, running[:] = content.text, list(content)
        running.tail, body.text = body.text, None
        body.insert(0, running)
    return margins


def _print(
    html: weasyprint.HTML, fonts: FontConfiguration, setup: PageSetup, margins: Mapping[str, float], target: Path
) -> None:
    """Writes the PDF. Content that is too wide, as a mail often is, is laid out again on a larger page and shrunk."""
    sides = dict.fromkeys(Sides._fields, _MARGIN) | dict(margins)
    meter = OverflowMeter(html.etree_element)

    def lay_out(size: Size, forces_size: bool = False, forces_margins: bool = False, scale: float = 1) -> Any:
        rules = [f"size: {size.width * scale}pt {size.height * scale}pt {'!important' * forces_size}"]
        for side, length in sides.items():
            rules.append(f"margin-{side}: {length * scale}pt {'!important' * (forces_margins or side in margins)}")
        style = weasyprint.CSS(string=f"@page {{ {'; '.join(rules)} }} {_DEFAULTS} {_UNCLIP} {_RUNNING_HEADERS}")
        return html.render(font_config=fonts, stylesheets=[style], presentational_hints=True)

    pages = lay_out(setup.size(A4))
    sizes = [Size(page.width * POINTS_PER_PIXEL, page.height * POINTS_PER_PIXEL) for page in pages.pages]
    paper = setup.size(sizes[0])
    if any(math.dist(size, setup.size(size)) > 1 for size in sizes):
        pages = lay_out(paper, forces_size=True)
    if needed := meter.write_and_measure(pages, target):
        scale = min(max(1, needed / max(1, paper.width - sides["left"] - sides["right"])), _MAX_SHRINKING)
        write_pdf(lay_out(paper, forces_size=True, forces_margins=True, scale=scale), target, zoom=1 / scale)


def _visible_text(root: Element) -> Iterator[str]:
    """Yields the text that a browser would show, in no particular order."""
    pending = [root]
    while pending:
        element = pending.pop()
        hidden = "hidden" in element.attrib or re.search(r"display:\s*none", element.get("style", ""))
        tag: object = element.tag  # The tag of a comment is not a string.
        if isinstance(tag, str) and tag.rpartition("}")[2] not in _HIDDEN and not hidden:  # pyright: ignore[reportUnnecessaryIsInstance]
            yield element.text or ""
            yield from (child.tail or "" for child in element)
            pending += reversed(element)
