# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Puts a loaded page on paper: its size, margins, scale, header and footer."""

import math
import re
from pathlib import Path

import msgspec
import pymupdf
from msgspec import Struct

from ....model.paper import A4, PageSetup, Sides, Size
from ...formats.html.page import AROUND_HEADER, HEADER_FONT
from .tab import Tab

_PIXEL, _INCH, _MILLIMETRE = 0.75, 72, 72 / 25.4  # In points.
_DEFAULT_MARGINS = Sides(*[10 * _MILLIMETRE] * 4)
_TOLERATED_WIDTH = 1.4
"""Chromium itself shrinks content that is up to 1.5 times as wide as the room for it, and cuts off the rest."""
_SMALLEST_SCALE = 0.1
_LANDSCAPE_RULE = re.compile(r"@page\s*\{[^{}]{0,200}\blandscape\b", re.I)


class Page(Struct, rename="camel"):
    """What layout.js finds."""

    text: str
    """All that is laid out, including what the page hides on purpose by other means."""
    width: float
    """Of the content, in CSS pixels."""
    is_zoomed: bool
    """Whether layout.js has shrunk the content to the room that we told it."""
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
        """The margins that overrule those of the document."""
        self._forces_size = False
        box = f"padding: 0 {self._margins.right}pt 0 {self._margins.left}pt; width: 100%; box-sizing: border-box"
        text = f"font: {HEADER_FONT}; print-color-adjust: exact"
        given = {"top": header, "bottom": footer}
        self._headers = {side: f'<div style="{box}; {text}">{html}</div>' for side, html in given.items() if html}

    @property
    def room(self) -> tuple[int, int]:
        """The width and the height between the margins, in CSS pixels."""
        top, right, bottom, left = self._margins
        width, height = self._size.width - left - right, self._size.height - top - bottom
        return max(1, math.ceil(width / _PIXEL)), max(1, math.ceil(height / _PIXEL))

    def expect(self, html: str) -> None:
        """Only the PDF tells the size of the pages for certain, but a script that draws a chart needs it before."""
        if _LANDSCAPE_RULE.search(html):
            self._size = self._setup.size(Size(A4.height, A4.width))

    def prepare(self, tab: Tab) -> Page:
        return msgspec.convert(tab.lay_out("prepare", self._style), Page)

    def print(self, tab: Tab, page: Page, target: Path) -> Page:
        """Only the PDF tells what page size a document sets for itself, so such a document may be printed twice."""
        self._make_room_for_headers(tab)
        sizes = self._print(tab, page, target)
        was_too_wide = self._is_too_wide(page)
        if not all(_is_same(size, self._size) for size in sizes):
            self._forces_size = not all(_is_same(size, self._setup.size(size)) for size in sizes)
            self._size = self._setup.size(sizes[0]) if self._forces_size else max(sizes)
            tab.set_viewport(*self.room)
            page = self.prepare(tab)
            if self._forces_size or was_too_wide or self._is_too_wide(page):
                self._print(tab, page, target)
        if page.has_relative_links:
            _make_links_relative(target, tab.base)
        return page

    def _make_room_for_headers(self, tab: Tab) -> None:
        """Chromium draws a header in the margin, and over the content or not at all if the margin is too small."""
        for side, html in self._headers.items():
            if "<img" in html.lower():
                tab.draw_frames(True)  # Images are decoded only then.
            needed = tab.lay_out("measureHeader", html) * _PIXEL + AROUND_HEADER
            self._margins = self._margins._replace(**{side: max(needed, getattr(self._margins, side))})
            self._forced_sides.add(side)
        PageSetup(margins=self._margins).size(self._size)  # Fails if no room is left.

    def _page_rule(self, page: Page) -> str:
        # To fit wide content we must know the room for it, and we cannot tell what margins the document sets.
        sides = self._forced_sides | ({"left", "right"} if self._is_too_wide(page) else set[str]())
        rules = [f"margin-{side}: {getattr(self._margins, side)}pt !important" for side in sides]
        if self._forces_size:
            rules.append(f"size: {self._size.width}pt {self._size.height}pt !important")
        return f"@page {{ {'; '.join(rules)} }}" if rules else ""

    def _is_too_wide(self, page: Page) -> bool:
        return page.is_zoomed or page.width > self._size.width / _PIXEL + 2

    def _print(self, tab: Tab, page: Page, target: Path) -> list[Size]:
        """Returns the sizes of the pages."""
        if rule := self._page_rule(page):
            tab.lay_out("setStyle", self._style + rule)
        scale = max(_SMALLEST_SCALE, min(1, _TOLERATED_WIDTH * self.room[0] / max(page.width, 1)))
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
            # In place of an empty template, Chromium would print the date and the address.
            headerTemplate=self._headers.get("top", "<span></span>"),
            footerTemplate=self._headers.get("bottom", "<span></span>"),
        )
        with pymupdf.open(target) as pdf:
            boxes = map(pdf.page_cropbox, range(pdf.page_count))
            return [Size(box.width, box.height) for box in boxes]


def _is_same(one: Size, other: Size) -> bool:
    """Chromium rounds a page's size to its own units."""
    return math.dist(one, other) < 2


def _make_links_relative(path: Path, base: str) -> None:
    """Chromium has resolved them against the page's made-up address."""
    with pymupdf.open(path) as pdf:
        for link, *_ in (annotation for page in pdf for annotation in page.annot_xrefs()):
            address: str = pdf.xref_get_key(link, "A/URI")[1]
            if address.startswith(base):
                pdf.xref_set_key(link, "A/URI", pymupdf.get_pdf_str(address.removeprefix(base)))
        content = pdf.tobytes(no_new_id=True)
    path.write_bytes(content)
