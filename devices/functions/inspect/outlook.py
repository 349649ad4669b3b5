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

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from . import InspectParams
from .faults import damaged
from .part import Part
from .printout import as_html, as_rtf, is_drawable, plain_to_html, shown_in
from .text import Decoder, without_filler

_HTML_BODY = "__substg1.0_10130102"
_CODE_PAGE = "3FFD0003"
_STRING_8 = "001E"  # The type of a property whose text is in a code page.


def parts(container: Document, params: InspectParams, work: Work) -> list[Part | Finding]:
    decoder = Decoder(container.name, params.encoding)
    try:
        with _open(work.path(container.file), decoder) as message:
            return [*_parts(message, container.name, decoder), *decoder.findings]
    except (ExMsgBaseException, OSError, ValueError, struct.error) as error:
        raise damaged(container.name, "Outlook message", error) from None


def _open(path: Path, decoder: Decoder) -> Any:
    options: dict[str, Any] = {"errorBehavior": ErrorBehavior.SUPPRESS_ALL, "strict": False}
    with extract_msg.MSGFile(str(path), delayAttachments=True, errorBehavior=ErrorBehavior.SUPPRESS_ALL) as bare:
        if not bare.areStringsUnicode and _CODE_PAGE not in bare.props:
            options["overrideEncoding"] = decoder.encoding_of(_non_ascii_strings(path))
    message = extract_msg.openMsg(str(path), **options)
    if not isinstance(message, extract_msg.msg_classes.MessageBase):
        message.close()
        return extract_msg.Message(str(path), **options)
    return message


def _non_ascii_strings(path: Path) -> bytes:
    with olefile.OleFileIO(str(path)) as storage:
        strings = [storage.openstream(entry).read() for entry in storage.listdir() if entry[-1].endswith(_STRING_8)]
    return b"\n".join(text.rstrip(b"\0") for text in strings if not text.isascii())


def _parts(message: Any, name: str, decoder: Decoder) -> list[Part]:
    rtf = message.rtfBody or b""
    body = _html(message, rtf, decoder)
    shown = shown_in(body)
    assets: dict[str, bytes] = {}
    attachments: list[Part] = []
    for number, attachment in enumerate(message.attachments, 1):
        part = _attachment(attachment, number)
        address = f"cid:{getattr(attachment, 'cid', '')}"
        if address in shown and isinstance(part.content, bytes) and is_drawable(part.content):
            assets[address] = part.content
        else:
            attachments.append(part)
    headers = _headers(message) | {"Attachments": ", ".join(attachment.name for attachment in attachments)}
    if rtf and not body and not re.search(rb"\\from(text|html)", rtf[:200]):
        return [as_rtf(name, headers, rtf.rstrip(b"\0")), *attachments]
    body = body or plain_to_html((message.body or "").replace("\r\n", "\n"))
    return [as_html(name, headers, body, assets), *attachments]


def _html(message: Any, rtf: bytes, decoder: Decoder) -> str:
    """Outlook stores it as it is, or wrapped in RTF. Empty for a message in plain or rich text."""
    if html := message.getStream(_HTML_BODY):
        return decoder.decode(without_filler(html))
    if rb"\fromhtml" in rtf[:200] and (html := message.deencapsulateBody(rtf, DeencapType.HTML)):
        return html.decode(errors="replace")
    return ""


def _headers(message: Any) -> dict[str, str]:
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
    }
    return {label: str(value or "").rstrip("\0") for label, value in headers.items()}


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
    """A stream that fails when it is read, so that the part gets a page that says why."""
    yield from ()
    raise Fault("unsupported-type", f"'{name}' is a link or an embedded object, and not a file.")
