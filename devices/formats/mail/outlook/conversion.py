# pyright: reportUnknownMemberType=false
"""Converts the properties of an Outlook item to the content of a mail."""

from contextlib import suppress

import compressed_rtf
import olefile

from .....model.document import Finding
from .....model.failure import Fault
from ...encodings import Decoder, code_page_label, without_filler
from ...faults import damaged
from ...office.compound_file import BROKEN_OLE, CompoundFile
from ...office.embedded.ole_objects import OfficeObjectFile, file_in_object
from ..alternatives import merge_alternatives
from ..message import MailAttachment, MailBody, MailContent
from .fields import printed_fields
from .mapi import ATTACHMENT_DATA, INTERNET_CODE_PAGE, MapiItem
from .rtf_body import read_rtf_body, rtf_encoding

_PLAIN_BODY, _REPORT_TEXT, _RTF_BODY, _HTML_BODY = 0x1000, 0x1001, 0x1009, 0x1013
_NAMES = (0x3707, 0x3704, 0x3001)
"""An attachment's long file name, its short one, and the name under its icon."""
_METHOD, _LINK, _MEDIA_TYPE, _CONTENT_ID, _LOCATION = 0x3705, 0x370D, 0x370E, 0x3712, 0x3713
_ATTACHED_MESSAGE, _OLE_OBJECT = 5, 6


def convert_item(item: MapiItem, name: str, decoder: Decoder) -> MailContent:
    rich_text = _rich_text(item, name)
    item.decode_strings(decoder, rtf_encoding(rich_text))
    plain = MailBody(item.text(_PLAIN_BODY, _REPORT_TEXT).replace("\r\n", "\n"))
    bodies = (plain, _html_body(item, decoder) or read_rtf_body(rich_text))
    message = merge_alternatives(
        [MailContent(bodies=[each]) for each in bodies if each.text.strip() or rb"\pict" in each.rtf]
    )
    message.fields = printed_fields(item, decoder)
    message.attachments = [_attachment(each) for each in item.attachments]
    if item.is_incomplete:
        message.findings.append(Finding("mail-incomplete", f"'{name}' is damaged, so parts of it may be missing."))
    return message


def _html_body(item: MapiItem, decoder: Decoder) -> MailBody | None:
    label = code_page_label(item.get(int, INTERNET_CODE_PAGE))
    html = item.text(_HTML_BODY) or decoder.decode(without_filler(item.get(bytes, _HTML_BODY) or b""), label)
    return MailBody(html, is_html=True) if html.strip() else None


def _rich_text(item: MapiItem, name: str) -> bytes:
    if not (compressed := item.get(bytes, _RTF_BODY)):
        return b""
    try:
        return compressed_rtf.decompress(compressed)
    except Exception:  # The library raises no class of its own.
        if _PLAIN_BODY not in item.values and _HTML_BODY not in item.values and not item.attachments:
            raise damaged(name, "Outlook message", "its text cannot be decompressed") from None
        item.is_incomplete = True
        return b""


def _attachment(item: MapiItem) -> MailAttachment:
    name, content = item.text(*_NAMES), item.get(bytes, ATTACHMENT_DATA)
    if content is None:
        problem = f"is only a link to {item.text(_LINK)}" if item.text(_LINK) else "has no content in this mail"
        return MailAttachment(name, b"", fault=Fault("unsupported-type", f"The attachment {problem}."))
    if name and item.get(int, _METHOD) == _ATTACHED_MESSAGE and content.startswith(olefile.MAGIC):
        name = f"{name.removesuffix('.msg')}.msg"
    if item.get(int, _METHOD) == _OLE_OBJECT and (file := _file_in_object(content)):
        name, content = f"{name}{file.name}" if file.name.startswith(".") else file.name, file.read()
    addresses = [f"cid:{item.text(_CONTENT_ID).strip('<>')}", item.text(_LOCATION)]
    return MailAttachment(name, content, item.text(_MEDIA_TYPE).lower(), addresses=addresses)


def _file_in_object(content: bytes) -> OfficeObjectFile | None:
    # A picture that is pasted into rich text is an OLE object with a bitmap in one stream.
    with suppress(*BROKEN_OLE), CompoundFile(content) as storage:
        if (bitmap := storage.read_stream("CONTENTS")).startswith(b"BM"):
            return OfficeObjectFile(".bmp", lambda: bitmap)
    return file_in_object(content, as_icon=True)
