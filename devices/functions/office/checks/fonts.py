# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Finds out which fonts LibreOffice used in place of those that a file asks for."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pymupdf

from .....model.document import Finding
from .....model.failure import listed
from ....formats.fonts import colour_fonts, family_key, have_same_metrics, installed_families

FontUse = dict[str, set[str]]
"""For each font that the text asks for, the installed families that drew it."""

_GENERIC = {"", "serif", "sans", "sansserif", "monospace", "mono", "system", "default"}
_SYMBOLS = "OpenSymbol"
"""LibreOffice's own font for the bullets and signs of Symbol and Wingdings, which it translates one by one."""
_MAX_LISTED = 20


@contextmanager
def recording_font_use(toolkit: Any, use: FontUse) -> Generator[None]:
    """Records the fonts of the text that LibreOffice lays out in the block. It ignores fonts that are only listed."""
    toolkit.startTrackingFontMappingUse()
    yield
    for item in toolkit.finishTrackingFontMappingUse():
        # Each name is a family, which may be followed by a slash and a style.
        wanted, *used = (name.partition("/")[0] for name in (item.originalFont, *item.usedFonts))
        use.setdefault(wanted, set()).update(used)


def check_substitutions(use: FontUse, pdf: pymupdf.Document, name: str) -> Iterator[Finding]:
    """Reports the fonts whose replacement changes the look of the pages."""
    replaced = {wanted: used for wanted, used in use.items() if _is_replaced(wanted, used)}
    # LibreOffice also measures spaces and empty paragraphs, so a substitute counts only if it drew something.
    visible = _visible_families(pdf, {family for used in replaced.values() for family in used})
    pairs = [f"{font} by {' and '.join(sorted(used & visible))}" for font, used in replaced.items() if used & visible]
    if pairs:
        message = f"'{name}' uses fonts that are not installed, which were replaced"
        yield Finding("font-substituted", f"{message}: {listed(sorted(pairs), _MAX_LISTED)}.")


def uses_colour_font(use: FontUse) -> bool:
    return any(family_key(family) in colour_fonts() for used in use.values() for family in used)


def fonts_in(pdf: pymupdf.Document) -> list[Any]:
    """Returns the fonts as `Page.get_fonts` does, but reads the resources that pages share only once."""
    pages = {pdf.xref_get_key(pdf.page_xref(number), "Resources"): number for number in range(len(pdf))}
    return [font for number in pages.values() for font in pdf.get_page_fonts(number)]


def _is_replaced(wanted: str, used: set[str]) -> bool:
    # `wanted` may be a list of alternatives, such as `Albany;Arial`.
    choices = re.split("[;,]", wanted.lstrip("@"))
    if _SYMBOLS in used or any(have_same_metrics(choice, family) for choice in choices for family in used):
        return False
    return not any(key in _GENERIC or key in installed_families() for key in map(family_key, choices))


def _visible_families(pdf: pymupdf.Document, families: set[str]) -> set[str]:
    """Returns those of the families in which some page shows more than spaces."""
    if not families:
        return set()
    embedded = {_pdf_key(font) for _, _, _, font, *_ in fonts_in(pdf)}
    unseen = candidates = {family for family in families if _pdf_key(family) in embedded}
    for page in pdf:
        if not unseen:
            break
        spans = (span for span in page.get_texttrace() if any(not chr(each[0]).isspace() for each in span["chars"]))
        drawn = set(map(_pdf_key, {span["font"] for span in spans}))
        unseen = {family for family in unseen if _pdf_key(family) not in drawn}
    return candidates - unseen


def _pdf_key(font: str) -> str:
    """Returns a key that survives in a PDF. MuPDF shortens names, and a CJK font's regional variants share one."""
    return "".join(family_key(font.partition("-")[0]).partition("cjk")[:2])[:20]
