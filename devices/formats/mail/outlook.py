# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false
"""Makes a `Message` of the properties of an Outlook item, from a .msg file or a winmail.dat."""

import io
from contextlib import suppress

import compressed_rtf
import olefile

from ....model.document import Finding
from ....model.failure import Fault
from ..encodings import Decoder, code_page_label, without_filler
from ..faults import damaged
from ..office.ole import BROKEN_OLE, EmbeddedFile, file_in_object
from . import rtf
from .alternatives import merged_alternatives
from .mapi import ATTACHMENT_DATA, INTERNET_CODE_PAGE, Item
from .message import Attachment, Body, Message
from .outlook_fields import fields_of

_PLAIN_BODY, _REPORT_TEXT, _RTF_BODY, _HTML_BODY = 0x1000, 0x1001, 0x1009, 0x1013
_NAMES = (0x3707, 0x3704, 0x3001)
"""An attachment's long file name, its short one, and the name under its icon."""
_METHOD, _LINK, _MEDIA_TYPE, _CONTENT_ID, _LOCATION = 0x3705, 0x370D, 0x370E, 0x3712, 0x3713
_ATTACHED_MESSAGE, _OLE_OBJECT = 5, 6


def message_of(item: Item, name: str, decoder: Decoder) -> Message:
    rich_text = _rich_text(item, name)
    item.decode_strings(decoder, rtf.encoding_of(rich_text))
    plain = Body(item.text(_PLAIN_BODY, _REPORT_TEXT).replace("\r\n", "\n"))
    bodies = (plain, _html_body(item, decoder) or rtf.body_of(rich_text))
    message = merged_alternatives(
        [Message(bodies=[each]) for each in bodies if each.text.strip() or rb"\pict" in each.rtf]
    )
    message.fields = fields_of(item, decoder)
    message.attachments = [_attachment(each) for each in item.attachments]
    if item.is_incomplete:
        message.findings.append(Finding("mail-incomplete", f"'{name}' is damaged, so that parts of it may be missing."))
    return message


def _html_body(item: Item, decoder: Decoder) -> Body | None:
    label = code_page_label(item.get(int, INTERNET_CODE_PAGE))
    html = item.text(_HTML_BODY) or decoder.decode(without_filler(item.get(bytes, _HTML_BODY) or b""), label)
    return Body(html, is_html=True) if html.strip() else None


def _rich_text(item: Item, name: str) -> bytes:
    if not (compressed := item.get(bytes, _RTF_BODY)):
        return b""
    try:
        return compressed_rtf.decompress(compressed)
    except Exception:  # The library raises no class of its own.
        if _PLAIN_BODY not in item.values and _HTML_BODY not in item.values and not item.attachments:
            raise damaged(name, "Outlook message", "its text cannot be decompressed") from None
        item.is_incomplete = True
        return b""


def _attachment(item: Item) -> Attachment:
    name, content = item.text(*_NAMES), item.get(bytes, ATTACHMENT_DATA)
    if content is None:
        problem = f"is only a link to {item.text(_LINK)}" if item.text(_LINK) else "has no content in this mail"
        return Attachment(name, b"", fault=Fault("unsupported-type", f"The attachment {problem}."))
    if name and item.get(int, _METHOD) == _ATTACHED_MESSAGE and content.startswith(olefile.MAGIC):
        name = f"{name.removesuffix('.msg')}.msg"
    if item.get(int, _METHOD) == _OLE_OBJECT and (file := _file_in_object(content)):
        name, content = f"{name}{file.name}" if file.name.startswith(".") else file.name, file.read()
    addresses = [f"cid:{item.text(_CONTENT_ID).strip('<>')}", item.text(_LOCATION)]
    return Attachment(name, content, item.text(_MEDIA_TYPE).lower(), addresses=addresses)


def _file_in_object(content: bytes) -> EmbeddedFile | None:
    """A picture that is pasted into rich text is an OLE object with a bitmap in one stream."""
    with suppress(*BROKEN_OLE), olefile.OleFileIO(io.BytesIO(content)) as storage:
        if (bitmap := storage.openstream("CONTENTS").read()).startswith(b"BM"):
            return EmbeddedFile(".bmp", lambda: bitmap)
    return file_in_object(content, as_icon=True)
