"""Puts a mail's headers above its body, as a mail program prints it."""

import re
from collections.abc import Mapping
from html import escape, unescape
from urllib.parse import unquote

from .part import Part

_TABLE = "border-collapse:collapse;width:100%;margin:0 0 12pt;border-bottom:1pt solid #888;background:white"
_CELL = "font:9.5pt/1.35 sans-serif;color:black;text-align:left;vertical-align:top;border:0;padding:0 8pt 3pt 0"
_ONE_FLOW = "<style>* { page: auto !important }</style>"  # Outlook's named pages would part the body from the headers.


def plain_to_html(text: str) -> str:
    style = "white-space:pre-wrap;overflow-wrap:anywhere;font:9.5pt/1.35 monospace"
    return "".join(f'<div style="{style}">{escape(piece)}</div>' for piece in re.split(r"(?<=\n\n)", text))


def shown_in(html: str) -> set[str]:
    """The addresses of the images and styles that a body shows, among which are its inline attachments'."""
    visible = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", html)
    pattern = r"""(?:src=|background=|url\(|<link\b[^<>]*href=)\s*["']?([^"'\s>)]+)"""
    return {unquote(unescape(address)) for address in re.findall(pattern, visible, re.IGNORECASE)}


def is_drawable(content: bytes) -> bool:
    """Whether an inline attachment is sure to appear in the body. Any other gets its own page too."""
    return content.startswith((b"\xff\xd8", b"\x89PNG", b"GIF8"))


def as_html(name: str, headers: Mapping[str, str], body: str, assets: Mapping[str, bytes]) -> Part:
    rows = "".join(
        f'<tr><td style="{_CELL};font-weight:bold;width:1%;white-space:nowrap">{label}</td>'
        f'<td style="{_CELL};overflow-wrap:anywhere">{escape(value)}</td></tr>'
        for label, value in headers.items()
        if value
    )
    # Parsers fold the body's own <html> and <head> into this page, and the BOM overrules a charset that it names.
    page = f'<title>{escape(headers["Subject"])}</title>{_ONE_FLOW}<table style="{_TABLE}">{rows}</table>{body}'
    return Part(name, page.encode("utf-8-sig", "replace"), own_type="text/html", assets=assets)


def as_rtf(name: str, headers: Mapping[str, str], body: bytes) -> Part:
    rows = "".join(rf"{{\b {label}}}\tab {_rtf(value)}\par " for label, value in headers.items() if value)
    head = rf"{{\pard\plain\uc1\fs19\li1400\fi-1400\tx1400 {rows}\pard\brdrb\brdrs\sa240\par}}".encode()
    # LibreOffice would read Outlook's bullet in the mail's code page, where it may be half a character.
    body = body.replace(rb"\pntxtb\'B7", rb"\pntxtb\u-3913?")
    start = _first_paragraph(body)
    return Part(name, body[:start] + head + body[start:], own_type="text/rtf")


def _rtf(text: str) -> str:
    units = memoryview(text.encode("utf-16-le", "replace")).cast("h")
    return "".join(rf"\u{unit}?" for unit in units)


def _first_paragraph(rtf: bytes) -> int:
    """Where the tables of fonts, colours and styles end."""
    depth = 0
    for token in re.finditer(rb"\\(?:pard|trowd|plain)\b|\\.|[{}]", rtf):
        depth += {b"{": 1, b"}": -1}.get(token[0], 0)
        if depth == 0 or (depth == 1 and len(token[0]) > 2):
            return token.start()
    return len(rtf)
