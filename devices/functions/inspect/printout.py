"""Lays a mail out as a mail program prints it: the headers above the body, and then each attachment."""

import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape, unescape
from urllib.parse import unquote

from ...formats.mail.message import Attachment, Body, Message
from ...formats.mail.styles import confined_css, confined_html, style_for
from .part import ContainerPart

_CSS = "text/css"
_BLOCK = re.compile(r"(?s).{1,2000}(?:\Z|\n)|.{1,2000}, |.{1,2000}\s|.{1,2000}")
"""Text is divided into blocks, because WeasyPrint takes quadratic time for a long one."""
_RTF_FONT = r"\f30000"  # A number that no font of the body has.
_ADDRESS = r"""\s*+(?:"([^"<>]+)"|'([^'<>]+)'|([^"'\s>)(]+))"""
_IMAGE = re.compile(rf"(?i)(?:<(?:img|input)\b[^<>]*?\ssrc\s*=|\sbackground\s*=|url\(){_ADDRESS}")
_STYLE_SHEET = re.compile(rf"(?i)(?:<link\b[^<>]*?\shref\s*=|@import\s*+(?:url\()?){_ADDRESS}")
_END_OF_BODY = "<!-- --></title></style></script></textarea></xmp></noscript></iframe></select></template><hr>"
"""Closes whatever a body has left open that would hide the next one."""
_DRAWABLE = re.compile(rb"(?s)\xff\xd8|\x89PNG|GIF8|RIFF....WEBP|wOF[F2]")
"""How the images and fonts start that are sure to appear in the body. Any other file gets its own page too."""


def printout(name: str, message: Message) -> Iterator[ContainerPart]:
    pages = [body for body in message.bodies if not body.rtf]
    html = _END_OF_BODY.join(map(_html, pages))
    assets, attachments = _sort_attachments(message.attachments, html)
    fields = dict(message.fields)
    if attachments and (fields or message.bodies):
        fields["Attachments"] = ", ".join(attachment.name for attachment in attachments)
    for body in message.bodies:
        if body.rtf:
            yield _as_rtf(name, fields, body.rtf)
            fields = {}
    if fields or pages or not (message.bodies or attachments):
        yield _as_html(name, fields, html, assets)
    yield from attachments


def _sort_attachments(attachments: Sequence[Attachment], html: str) -> tuple[dict[str, bytes], list[ContainerPart]]:
    """The files that the body shows, by their addresses, and the files that need pages of their own."""
    html = " ".join([html, *(each.content.decode(errors="replace") for each in attachments if each.media_type == _CSS)])
    sheets = _references(_STYLE_SHEET, html)
    wanted = sheets | _references(_IMAGE, html)
    assets: dict[str, bytes] = {}
    parts: list[ContainerPart] = []
    seen: set[bytes] = set()
    for each in attachments:
        addresses = wanted & {*each.addresses, each.name, f"cid:{each.name}"} - {"", "cid:"}
        wanted -= addresses  # If two files have one address, the second gets a page.
        for address in addresses:
            is_sheet = address in sheets
            assets[address] = confined_css(each.content.decode(errors="replace")).encode() if is_sheet else each.content
        if addresses and (each.media_type == _CSS or _DRAWABLE.match(each.content)):
            continue
        # An invitation often comes twice: as a version of the text, and as a file.
        if each.content.startswith(b"BEGIN:VCALENDAR"):
            if (words := b"".join(each.content.split())) in seen:
                continue
            seen.add(words)
        name = each.name or f"attachment-{len(parts) + 1}{mimetypes.guess_extension(each.media_type) or ''}"
        parts.append(ContainerPart(name, each.content, charset=each.charset, fault=each.fault))
    return assets, parts


def _references(pattern: re.Pattern[str], html: str) -> set[str]:
    return {unquote(unescape("".join(address)).strip()) for address in pattern.findall(_without_comments(html))}


def _without_comments(html: str) -> str:
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", html)


def _html(body: Body) -> str:
    if body.is_html:
        return confined_html(body.text)
    blocks = "".join(f"<div>{escape(block)}</div>" for block in _BLOCK.findall(body.text))
    return f"<mail-text>{blocks}</mail-text>"


def _as_html(name: str, fields: Mapping[str, str], body: str, assets: Mapping[str, bytes]) -> ContainerPart:
    sheets = (content.decode("latin-1") for content in assets.values() if not _DRAWABLE.match(content))
    style = style_for([_without_comments(body), *sheets])
    doctype = "".join(re.findall(r"(?i)<!doctype [^<>]*>", body[:1000])[:1])
    head = f"{doctype}<title>{escape(fields.get('Subject', ''))}</title><style>{style}</style>"
    page = f"{head}<mail-headers>{''.join(_html_fields(fields))}</mail-headers>{body}" if fields else head + body
    # The byte order mark overrules a charset that the body names.
    return ContainerPart(name, page.encode("utf-8-sig", "replace"), own_type="text/html", assets=assets)


def _html_fields(fields: Mapping[str, str]) -> Iterator[str]:
    width = _label_width(fields)
    for label, value in fields.items():
        first, *rest = map(escape, _BLOCK.findall(value))
        name = f'<b style="display:inline-block;width:{width}pt;margin-left:-{width}pt">{label} </b>'
        blocks = "".join(f"<div>{block}</div>" for block in [name + first, *rest])
        yield f'<div style="padding:0 0 3pt {width}pt">{blocks}</div>'


def _label_width(fields: Mapping[str, str]) -> int:
    """In points."""
    return 14 + 6 * max(map(len, fields), default=0)


def _as_rtf(name: str, fields: Mapping[str, str], body: bytes) -> ContainerPart:
    rows = "".join(rf"{{\b {label}}}\tab {_rtf(value)}\par " for label, value in fields.items())
    indent = 20 * _label_width(fields)
    style = rf"\pard\plain\uc1{_RTF_FONT}\fs19\li{indent}\fi-{indent}\tx{indent}"
    head = rf"{{{style} {rows}\pard\brdrb\brdrs\sa240\par}}".encode() if fields else b""
    # LibreOffice would read Outlook's bullet in the mail's code page, where it may be half a character.
    body = body.replace(rb"\pntxtb\'B7", rb"\pntxtb\u-3913?")
    body = body.replace(rb"{\fonttbl", rf"{{\fonttbl{{{_RTF_FONT}\fswiss\fcharset0 Liberation Sans;}}".encode(), 1)
    start = _first_paragraph(body)
    return ContainerPart(name, body[:start] + head + body[start:], own_type="text/rtf")


def _rtf(text: str) -> str:
    def escaped(characters: re.Match[str]) -> str:
        return "".join(rf"\u{unit}?" for unit in memoryview(characters[0].encode("utf-16-le", "replace")).cast("h"))

    return r"\line ".join(re.sub(r"[^ -~]+|[\\{}]", escaped, line) for line in text.splitlines())


def _first_paragraph(rtf: bytes) -> int:
    """Where the tables of fonts, colours and styles end."""
    depth = 0
    for token in re.finditer(rb"\\(?:pard|trowd|plain)\b|\\.|[{}]", rtf):
        depth += {b"{": 1, b"}": -1}.get(token[0], 0)
        if depth == 0 or (depth == 1 and len(token[0]) > 2):
            return token.start()
    return len(rtf)
