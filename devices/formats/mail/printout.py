"""Lays a mail out as a mail program prints it: the headers above the body, and then each attachment."""

import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape, unescape
from urllib.parse import unquote

from ..container_part import ContainerPart
from ..rtf import TOKEN, escape_text
from .message import MailAttachment, MailBody, MailContent
from .styles import confine_css, confine_html, page_style

_CSS = "text/css"
_TEXT_BLOCK = re.compile(r"(?s).{1,2000}(?:\Z|\n)|.{1,2000}, |.{1,2000}\s|.{1,2000}")
"""Text is divided into blocks, because WeasyPrint takes quadratic time for a long one."""
_RTF_FONT = r"\f30000"  # A number that no font of the body has.
_ADDRESS = r"""\s*+(?:"([^"<>]+)"|'([^'<>]+)'|([^"'\s>)(]+))"""
_IMAGE = re.compile(rf"(?i)(?:<(?:img|input)\b[^<>]*?\ssrc\s*=|\sbackground\s*=|url\(){_ADDRESS}")
_STYLE_SHEET = re.compile(rf"(?i)(?:<link\b[^<>]*?\shref\s*=|@import\s*+(?:url\()?){_ADDRESS}")
_END_OF_BODY = "<!-- --></title></style></script></textarea></xmp></noscript></iframe></select></template><hr>"
"""Closes whatever a body has left open that would hide the next one."""
_DRAWABLE = re.compile(rb"(?s)\xff\xd8|\x89PNG|GIF8|RIFF....WEBP|wOF[F2]")
"""The signatures of the images and fonts that a body can always show. Any other file gets its own page too."""


def lay_out_mail(name: str, message: MailContent) -> Iterator[ContainerPart]:
    pages = [body for body in message.bodies if not body.rtf]
    html = _END_OF_BODY.join(map(_body_as_html, pages))
    assets, attachments = _sort_attachments(message.attachments, html)
    fields = dict(message.fields)
    if attachments and (fields or message.bodies):
        fields["Attachments"] = ", ".join(attachment.name for attachment in attachments)
    for body in message.bodies:
        if body.rtf:
            yield _rtf_page(name, fields, body.rtf)
            fields = {}
    if fields or pages or not (message.bodies or attachments):
        yield _html_page(name, fields, html, assets)
    yield from attachments


def _sort_attachments(attachments: Sequence[MailAttachment], html: str) -> tuple[dict[str, bytes], list[ContainerPart]]:
    """Returns the files that the body shows, by their addresses, and the files that need pages of their own."""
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
            assets[address] = confine_css(each.content.decode(errors="replace")).encode() if is_sheet else each.content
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


def _body_as_html(body: MailBody) -> str:
    if body.is_html:
        return confine_html(body.text)
    blocks = "".join(f"<div>{escape(block)}</div>" for block in _TEXT_BLOCK.findall(body.text))
    return f"<mail-text>{blocks}</mail-text>"


def _html_page(name: str, fields: Mapping[str, str], body: str, assets: Mapping[str, bytes]) -> ContainerPart:
    sheets = (content.decode("latin-1") for content in assets.values() if not _DRAWABLE.match(content))
    style = page_style([_without_comments(body), *sheets])
    doctype = "".join(re.findall(r"(?i)<!doctype [^<>]*>", body[:1000])[:1])
    head = f"{doctype}<title>{escape(fields.get('Subject', ''))}</title><style>{style}</style>"
    page = f"{head}<mail-headers>{''.join(_html_fields(fields))}</mail-headers>{body}" if fields else head + body
    # The byte order mark overrules a charset that the body names.
    return ContainerPart(name, page.encode("utf-8-sig", "replace"), own_type="text/html", assets=assets)


def _html_fields(fields: Mapping[str, str]) -> Iterator[str]:
    width = _label_width(fields)
    for label, value in fields.items():
        first, *rest = map(escape, _TEXT_BLOCK.findall(value))
        name = f'<b style="display:inline-block;width:{width}pt;margin-left:-{width}pt">{label} </b>'
        blocks = "".join(f"<div>{block}</div>" for block in [name + first, *rest])
        yield f'<div style="padding:0 0 3pt {width}pt">{blocks}</div>'


def _label_width(fields: Mapping[str, str]) -> int:
    """Returns the width of the column of labels, in points."""
    return 14 + 6 * max(map(len, fields), default=0)


def _rtf_page(name: str, fields: Mapping[str, str], body: bytes) -> ContainerPart:
    rows = "".join(rf"{{\b {label}}}\tab {escape_text(value)}\par " for label, value in fields.items())
    indent = 20 * _label_width(fields)
    style = rf"\pard\plain\uc1{_RTF_FONT}\fs19\li{indent}\fi-{indent}\tx{indent}"
    head = rf"{{{style} {rows}\pard\brdrb\brdrs\sa240\par}}".encode() if fields else b""
    # LibreOffice would read Outlook's bullet in the mail's code page, where it may be half a character.
    body = body.replace(rb"\pntxtb\'B7", rb"\pntxtb\u-3913?")
    body = body.replace(rb"{\fonttbl", rf"{{\fonttbl{{{_RTF_FONT}\fswiss\fcharset0 Liberation Sans;}}".encode(), 1)
    start = _first_paragraph(body)
    return ContainerPart(name, body[:start] + head + body[start:], own_type="text/rtf")


def _first_paragraph(rtf: bytes) -> int:
    """Returns the position after the tables of fonts, colours and styles."""
    depth = 0
    for token in TOKEN.finditer(rtf):
        depth += {b"{": 1, b"}": -1}.get(token[0], 0)
        if not token[3] and (depth == 0 or (depth == 1 and token[1] in (b"pard", b"trowd", b"plain"))):
            return token.start()
    return len(rtf)
