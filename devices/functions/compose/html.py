# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""HTML and Markdown through WeasyPrint, for hosts without Chromium. It runs no script and fetches nothing."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import weasyprint
from weasyprint.formatting_structure.boxes import ReplacedBox, TableBox, TextBox
from weasyprint.text.fonts import FontConfiguration

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ....model.paper import A4, PageSetup, Sides, Size
from ...formats.declarations import ComposeParams
from ...formats.html.page import (
    AROUND_HEADER,
    HEADER_FONT,
    IN_MAIL,
    PageAssets,
    read_header,
    read_html,
    scripts_not_run,
)
from ...formats.media_types import MARKDOWN
from ...formats.text_check import STYLE_TOLERANCE
from .conversion import Conversion
from .weasyprint_setup import BASE, AssetFetcher, as_tolerant_as_a_browser, drop_imports, new_fonts, system_fonts

_PIXEL, _MARGIN = 0.75, 45  # In points.
_WIDEST = 10
"""How many times the page's width content may have, and still be shrunk to fit."""
_UNSEEN = {"head", "title", "script", "style", "template", "select", "datalist", "desc", "metadata", "object", "xml"}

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
_PAGE_NUMBERS = ".pageNumber::after { content: counter(page) } .totalPages::after { content: counter(pages) }"
_RUNNING_HEADERS = f"""
oakgall-header {{ display: block; font: {HEADER_FONT}; color: black; {_PAGE_NUMBERS} }}
oakgall-header[side=top] {{ position: running(oakgall-top) }}
oakgall-header[side=bottom] {{ position: running(oakgall-bottom) }}
@page {{ @top-center {{ content: element(oakgall-top); width: 100%; text-align: left }}
  @bottom-center {{ content: element(oakgall-bottom); width: 100%; text-align: left }} }}
"""


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    assets, source = PageAssets(document, work), read_html(document, params, work)
    headers = {"top": read_header(params.header, work), "bottom": read_header(params.footer, work)}
    fonts = new_fonts() if "@font-face" in source.text else system_fonts()
    try:
        with as_tolerant_as_a_browser():
            html = weasyprint.HTML(string=source.text, base_url=BASE, url_fetcher=AssetFetcher(assets))
            root = html.etree_element
            text = "\n".join(_text(root))
            _drop_what_cannot_load(root, assets)
            margins = _add_headers(html, headers, fonts, params.page_setup.margins)
            _print(html, fonts, params.page_setup, margins, target)
    except RecursionError:
        message = f"The elements of '{document.name}' are nested too deeply to be laid out."
        raise Fault("limit-exceeded", message, "Close its tags, or print it to PDF in a browser.") from None
    for frame in (*root.iterfind(".//frame[@src]"), *root.iterfind(".//iframe[@src]")):
        assets.refuse(frame.attrib["src"])
    scripts = list(_scripts(root, document, params))
    if scripts and not text.strip():
        scripts.append(Finding("text-missing", f"'{document.name}' has no text but what its scripts would write."))
    return Conversion(text, [*source.findings, *assets.findings(), *scripts], STYLE_TOLERANCE)


def _drop_what_cannot_load(root: Element, assets: PageAssets) -> None:
    for drawing in root.iterfind(".//{*}svg"):
        drop_imports(drawing.iterfind(".//{*}style"), assets)
    for link in root.iterfind(".//*[@rel][@href]"):
        address = link.attrib["href"]
        if "attachment" in link.attrib["rel"].lower() and not (address.startswith("data:") or assets.find(address)):
            del link.attrib["rel"]  # It would be attached to the PDF as an empty file.
            assets.refuse(address)


def _scripts(root: Element, document: Document, params: ComposeParams) -> Iterator[Finding]:
    has_scripts = root.find(".//*[@onload]") is not None or any(
        "json" not in script.get("type", "") for script in root.iterfind(".//{*}script")
    )
    if document.facts.get("in_mail"):
        if has_scripts:
            yield scripts_not_run(document.name, IN_MAIL)
    elif has_scripts or (params.wait_for and document.media_type != MARKDOWN):
        ignored = ", so 'wait-for' had no effect" if params.wait_for else ""
        yield scripts_not_run(document.name, f"it was converted without Chromium{ignored}")


def _add_headers(
    html: weasyprint.HTML, headers: Mapping[str, str], fonts: FontConfiguration, given: Sides | None
) -> dict[str, float]:
    """Adds each as a running element, and returns the margins that overrule the document's, in points."""
    margins = given._asdict() if given else {}
    if not any(headers.values()) or (body := html.etree_element.find("body")) is None:
        return margins
    title = html.etree_element.findtext(".//title", "")
    for side, markup in headers.items():
        if not markup:
            continue
        header = weasyprint.HTML(string=markup, base_url=BASE, url_fetcher=html.url_fetcher)
        for name, value in ("title", title), ("date", time.strftime("%x %H:%M")):
            for field in header.wrapper_element.query_all(f".{name}"):
                field.etree_element.text = value
        alone = weasyprint.CSS(string=f"html {{ font: {HEADER_FONT} }} body {{ margin: 0 }} {_PAGE_NUMBERS}")
        height = header.render(font_config=fonts, stylesheets=[alone]).pages[0]._page_box.children[0].height
        margins[side] = max(margins.get(side, 0), height * _PIXEL + AROUND_HEADER)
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
    """Content that is too wide is laid out again on a larger page, which is then shrunk to the paper."""

    def lay_out(size: Size, forces_size: bool = False, scale: float = 1) -> Any:
        sides = dict.fromkeys(Sides._fields, _MARGIN) | dict(margins)
        rules = [f"size: {size.width * scale}pt {size.height * scale}pt {'!important' * forces_size}"]
        for side, length in sides.items():
            rules.append(f"margin-{side}: {length * scale}pt {'!important' * (side in margins or scale > 1)}")
        style = weasyprint.CSS(string=f"@page {{ {'; '.join(rules)} }} {_DEFAULTS} {_UNCLIP} {_RUNNING_HEADERS}")
        return html.render(font_config=fonts, stylesheets=[style], presentational_hints=True)

    pages = lay_out(setup.size(A4))
    sizes = [Size(page.width * _PIXEL, page.height * _PIXEL) for page in pages.pages]
    paper = setup.size(sizes[0])
    if any(math.dist(size, setup.size(size)) > 1 for size in sizes):
        pages = lay_out(paper, forces_size=True)
    if (scale := min(_overflow(pages), _WIDEST)) > 1.02:
        lay_out(paper, forces_size=True, scale=scale).write_pdf(target, zoom=1 / scale)
    else:
        pages.write_pdf(target)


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
