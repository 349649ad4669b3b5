"""Reads a mail in any of its formats: MIME (.eml), Outlook's .msg and winmail.dat.

A mail may carry its real content in a wrapper, which is a winmail.dat or an S/MIME signature. Wrappers are opened here,
so that the printout shows the mail as its recipient saw it.
"""

import re
from dataclasses import replace
from pathlib import Path

from ....model.failure import Fault
from ..encodings import Decoder
from ..faults import signature_removed
from ..media_types import OUTLOOK, TNEF, TNEF_SIGNATURE
from ..signed_files import signed_content
from .alternatives import merge_alternatives
from .message import MailAttachment, MailContent
from .mime_parts import read_mime
from .outlook.conversion import convert_item
from .outlook.msg import read_msg
from .outlook.tnef import read_tnef

_MIME_HEADER = re.compile(rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:")


def read_mail(path: Path, media_type: str, name: str, decoder: Decoder, max_depth: int) -> MailContent:
    if media_type == OUTLOOK:
        message = convert_item(read_msg(path, name), name, decoder)
    elif media_type == TNEF:
        message = convert_item(read_tnef(path.read_bytes(), name), name, decoder)
    else:
        message = read_mime(path.read_bytes(), name, decoder)
    return _unwrap(message, name, decoder, max_depth)


def _unwrap(message: MailContent, name: str, decoder: Decoder, levels: int) -> MailContent:
    """Replaces each wrapper among the attachments with its content, at most `levels` deep."""
    attachments: list[MailAttachment] = []
    contents: list[MailContent] = []
    for attachment in message.attachments:
        inner = _open_wrapper(attachment, name, decoder) if levels else None
        # Content with a subject of its own is another mail, which someone has attached to this one.
        if inner and inner.fields.get("Subject", "") in message.fields.get("Subject", ""):
            contents.append(_unwrap(inner, name, decoder, levels - 1))
        else:
            attachments.append(attachment)
    return merge_alternatives([replace(message, attachments=attachments), *contents]) if contents else message


def _open_wrapper(attachment: MailAttachment, name: str, decoder: Decoder) -> MailContent | None:
    try:
        if attachment.content.startswith(TNEF_SIGNATURE):
            return convert_item(read_tnef(attachment.content, name), name, decoder)
        if attachment.media_type == "multipart/signed":  # This is how Outlook stores a clear-signed mail.
            return read_mime(attachment.content, name, decoder)
        if attachment.name.lower() == "smime.p7m" or (not attachment.name and "pkcs7-mime" in attachment.media_type):
            content = signed_content(attachment.content, name)
            if _MIME_HEADER.match(content[: 1 << 16]):
                message = read_mime(content, name, decoder)
                return replace(message, findings=[signature_removed(name), *message.findings])
    except Fault:
        pass  # It stays an attachment. Unpacking that fails in the same way, and gives it a page with the reason.
    return None
