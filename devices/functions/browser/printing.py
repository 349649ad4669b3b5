# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Puts a loaded page on paper: its size, margins, scale, header and footer."""

import math
import re
from pathlib import Path

import msgspec
import pymupdf
from msgspec import Struct

from ....model.paper import A4, PageSetup, Sides, Size
from ...formats.html.page import HEADER_FONT, HEADER_SPACING, POINTS_PER_PIXEL
from .tab import Tab

_INCH, _MILLIMETRE = 72, 72 / 25.4  # In points.
_DEFAULT_MARGINS = Sides(*[10 * _MILLIMETRE] * 4)
_TOLERATED_WIDTH = 1.4
"""Chromium itself shrinks content that is up to 1.5 times as wide as the page allows, and cuts off the rest."""
_SMALLEST_SCALE = 0.1
_LANDSCAPE_RULE = re.compile(r"@page\s*\{[^{}]{0,200}\blandscape\b", re.I)


class PageLayout(Struct, rename="camel"):
    """What `prepare` in layout.js returns."""

    text: str
    """All text that is laid out. It may include text that the page hides on purpose."""
    width: float
    """The width of the content, in CSS pixels."""
    is_zoomed: bool
    """Whether layout.js has shrunk the content to the viewport."""
    not_shown: list[str]
    has_scripts: bool
    has_relative_links: bool


class Printer:
    def __init__(self, setup: PageSetup, header: str, footer: str, style: str, tags: bool) -> None:
        self._setup, self._style, self._tags = setup, style, tags
        self._paper = setup.size(A4)
        """The size of the pages for which the document sets none."""
        self._size = self._paper
        """The size of its widest page, as far as we know it."""
        self._margins = setup.margins or _DEFAULT_MARGINS
        self._forced_sides = set[str](Sides._fields if setup.margins else ())
        """The sides whose margins override those of the document."""
        self._forces_size = False
        box = f"padding: 0 {self._margins.right}pt 0 {self._margins.left}pt; width: 100%; box-sizing: border-box"
        text = f"font: {HEADER_FONT}; print-color-adjust: exact"
        given = {"top": header, "bottom": footer}
        self._headers = {side: f'<div style="{box}; {text}">{html}</div>' for side, html in given.items() if html}

    @property
    def content_size(self) -> tuple[int, int]:
        """The width and the height between the margins, in CSS pixels."""
        top, right, bottom, left = self._margins
        width, height = self._size.width - left - right, self._size.height - top - bottom
        return max(1, math.ceil(width / POINTS_PER_PIXEL)), max(1, math.ceil(height / POINTS_PER_PIXEL))

    def guess_page_size(self, html: str) -> None:
        """Looks for a landscape rule. Only the PDF shows the size for certain, but a chart's script needs it sooner."""
        if _LANDSCAPE_RULE.search(html):
            self._size = self._setup.size(Size(A4.height, A4.width))

    def prepare(self, tab: Tab) -> PageLayout:
        return msgspec.convert(tab.call_layout("prepare", self._style), PageLayout)

    def print(self, tab: Tab, page: PageLayout, target: Path) -> PageLayout:
        """Writes the PDF. A document that sets its own page size may be printed twice, as only the PDF shows that."""
        self._make_room_for_headers(tab)
        sizes = self._print(tab, page, target)
        was_too_wide = self._is_too_wide(page)
        if not all(_is_same_size(size, self._size) for size in sizes):
            self._forces_size = not all(_is_same_size(size, self._setup.size(size)) for size in sizes)
            self._size = self._setup.size(sizes[0]) if self._forces_size else max(sizes)
            tab.set_viewport(*self.content_size)
            page = self.prepare(tab)
            if self._forces_size or was_too_wide or self._is_too_wide(page):
                self._print(tab, page, target)
        if page.has_relative_links:
            _make_links_relative(target, tab.base)
        return page

    def _make_room_for_headers(self, tab: Tab) -> None:
        """Widens the margins. If one is too small, Chromium draws its header over the content or not at all."""
        for side, html in self._headers.items():
            if "<img" in html.lower():
                tab.draw_frames(True)  # Chromium decodes images only while it draws frames.
            needed = tab.call_layout("measureHeader", html) * POINTS_PER_PIXEL + HEADER_SPACING
            self._margins = self._margins._replace(**{side: max(needed, getattr(self._margins, side))})
            self._forced_sides.add(side)
        PageSetup(margins=self._margins).size(self._size)  # This fails if the margins leave no space for content.

    def _page_rule(self, page: PageLayout) -> str:
        # To fit wide content we must know the side margins. We cannot read the document's, so we override them.
        sides = self._forced_sides | ({"left", "right"} if self._is_too_wide(page) else set[str]())
        rules = [f"margin-{side}: {getattr(self._margins, side)}pt !important" for side in sides]
        if self._forces_size:
            rules.append(f"size: {self._size.width}pt {self._size.height}pt !important")
        return f"@page {{ {'; '.join(rules)} }}" if rules else ""

    def _is_too_wide(self, page: PageLayout) -> bool:
        return page.is_zoomed or page.width > self._size.width / POINTS_PER_PIXEL + 2

    def _print(self, tab: Tab, page: PageLayout, target: Path) -> list[Size]:
        """Prints the PDF once, and returns the sizes of its pages."""
        if rule := self._page_rule(page):
            tab.call_layout("setStyle", self._style + rule)
        scale = max(_SMALLEST_SCALE, min(1, _TOLERATED_WIDTH * self.content_size[0] / max(page.width, 1)))
        tab.print(
            target,
            paperWidth=self._paper.width / _INCH,
            paperHeight=self._paper.height / _INCH,
            **{f"margin{side.title()}": length / _INCH for side, length in self._margins._asdict().items()},
            preferCSSPageSize=True,
            scale=scale,
            printBackground=True,
            generateTaggedPDF=self._tags,
            generateDocumentOutline=self._tags,  # Chromium makes the bookmarks from the tags.
            displayHeaderFooter=bool(self._headers),
            # For an empty template, Chromium would print the date and the address.
            headerTemplate=self._headers.get("top", "<span></span>"),
            footerTemplate=self._headers.get("bottom", "<span></span>"),
        )
        with pymupdf.open(target) as pdf:
            boxes = map(pdf.page_cropbox, range(pdf.page_count))
            return [Size(box.width, box.height) for box in boxes]


def _is_same_size(one: Size, other: Size) -> bool:
    """Allows a small difference, because Chromium rounds a page's size to its own units."""
    return math.dist(one, other) < 2


def _make_links_relative(path: Path, base: str) -> None:
    """Removes the page's made-up address from the links, which Chromium has resolved against it."""
    with pymupdf.open(path) as pdf:
        for link, *_ in (annotation for page in pdf for annotation in page.annot_xrefs()):
            address: str = pdf.xref_get_key(link, "A/URI")[1]
            if address.startswith(base):
                pdf.xref_set_key(link, "A/URI", pymupdf.get_pdf_str(address.removeprefix(base)))
        content = pdf.tobytes(no_new_id=True)
    path.write_bytes(content)
