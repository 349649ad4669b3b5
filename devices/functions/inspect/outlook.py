# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The message and the attachments of an Outlook .msg file."""

import re
import struct
from collections.abc import Iterator
from email.utils import format_datetime
from pathlib import Path
from typing import Any

import extract_msg
import olefile
from extract_msg.enums import DeencapType, ErrorBehavior
from extract_msg.exceptions import ExMsgBaseException

from ....model.document import Document
from ....model.failure import Fault
from ....model.function import Work
from . import InspectParams
from .faults import damaged
from .letterhead import as_html, as_rtf, plain_to_html, shown_in
from .part import Part
from .text import decode, encoding_of

_HTML_BODY = "__substg1.0_10130102"
_CODE_PAGE = "3FFD0003"


def parts(container: Document, params: InspectParams, work: Work) -> list[Part]:
    try:
        with _open(work.path(container.file)) as message:
            return _parts(message, container.name)
    except (ExMsgBaseException, OSError, ValueError, struct.error) as error:
        raise damaged(container.name, "Outlook message", error) from None


def _open(path: Path) -> Any:
    options: dict[str, Any] = {"errorBehavior": ErrorBehavior.SUPPRESS_ALL, "strict": False}
    with extract_msg.MSGFile(str(path), delayAttachments=True, errorBehavior=ErrorBehavior.SUPPRESS_ALL) as bare:
        unstated = not bare.areStringsUnicode and _CODE_PAGE not in bare.props
    if unstated:
        with olefile.OleFileIO(str(path)) as storage:
            strings = [storage.openstream(entry).read() for entry in storage.listdir() if entry[-1].endswith("001E")]
        options["overrideEncoding"] = encoding_of(
            b"\n".join(text.rstrip(b"\0") for text in strings if not text.isascii())
        )
    message = extract_msg.openMsg(str(path), **options)
    if not isinstance(message, extract_msg.msg_classes.MessageBase):
        message.close()
        return extract_msg.Message(str(path), **options)
    return message


def _parts(message: Any, name: str) -> list[Part]:
    html, rtf = message.getStream(_HTML_BODY), message.rtfBody or b""
    if not html and rb"\fromhtml" in rtf[:200]:
        html = message.deencapsulateBody(rtf, DeencapType.HTML)
        body = html.decode(errors="replace") if html else ""
    else:
        body = decode(html) if html else ""
    shown = shown_in(body)
    assets: dict[str, bytes] = {}
    attachments: list[Part] = []
    for number, attachment in enumerate(message.attachments, 1):
        part = _attachment(attachment, number)
        address = f"cid:{getattr(attachment, 'cid', '')}"
        if address in shown and isinstance(part.content, bytes):
            assets[address] = part.content
        else:
            attachments.append(part)
    headers = {
        "From": message.sender,
        "To": message.to,
        "Cc": message.cc,
        "Bcc": message.bcc,
        "Date": message.date and format_datetime(message.date),
        "Subject": message.subject,
        "Start": getattr(message, "startDate", None),
        "End": getattr(message, "endDate", None),
        "Location": getattr(message, "location", None),
        "Attachments": ", ".join(attachment.name for attachment in attachments),
    }
    headers = {label: str(value or "").rstrip("\0") for label, value in headers.items()}
    if rtf and not body and not re.search(rb"\\from(text|html)", rtf[:200]):
        return [as_rtf(name, headers, rtf.rstrip(b"\0")), *attachments]
    body = body or plain_to_html((message.body or "").replace("\r\n", "\n"))
    return [as_html(name, headers, body, assets), *attachments]


def _attachment(attachment: Any, number: int) -> Part:
    name = str(attachment.name or getattr(attachment, "displayName", None) or f"attachment-{number}").rstrip("\0")
    try:
        data = attachment.data
    except NotImplementedError:
        data = None
    if isinstance(data, extract_msg.MSGFile):
        return Part(f"{name.removesuffix('.msg')}.msg", data.exportBytes())
    return Part(name, data if isinstance(data, bytes) else _absent(name))


def _absent(name: str) -> Iterator[bytes]:
    yield from ()
    raise Fault("unsupported-type", f"'{name}' is a link or an embedded object, and not a file.")
