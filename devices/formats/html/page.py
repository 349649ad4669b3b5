"""Reads the HTML of a page, and that of its header and footer."""

import re

from ....model.document import Document, Finding
from ....model.failure import Fault, suggest
from ....model.function import Work
from ..encodings import Decoder
from ..media_types import MARKDOWN
from ..plain_text import read_text
from .markdown import markdown_to_html

POINTS_PER_PIXEL = 0.75
HEADER_FONT = "9pt sans-serif"
HEADER_SPACING = 34
"""The space, in points, that a margin needs in addition to the height of its header or footer."""

_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b([^<>]*)/>", re.I)


def read_html(document: Document, encoding: str, work: Work) -> tuple[str, list[Finding]]:
    text, findings = read_text(document, encoding, work)
    if document.media_type == MARKDOWN:
        text = markdown_to_html(text)
    elif "http://www.w3.org/1999/xhtml" in text[:2000]:
        # XHTML may write `<title/>`. An HTML parser would take the rest of the page for that element's content.
        text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
    return text, findings


def read_header(value: str, work: Work) -> str:
    """Returns the HTML of a header or a footer. The parameter's value is either that HTML or the name of an asset."""
    if file := work.assets.get(value):
        return Decoder(value).decode(work.path(file).read_bytes())
    if re.fullmatch(r"[\w./-]+\.html?", value, re.I):
        message = f"The header or footer '{value}' was not sent as an asset."
        raise Fault("missing-asset", message, suggest(value, work.assets))
    return value


def scripts_not_run(name: str, reason: str = "it came in a mail") -> Finding:
    return Finding("scripts-not-run", f"The scripts of '{name}' did not run, since {reason}.")
