"""The message and the attachments of a mail: an .eml, Outlook's .msg and winmail.dat.

Each format is read into a `Message`. Any of them may carry its real content in a wrapper, which is a winmail.dat or an
S/MIME signature. Wrappers are opened here, so that the printout shows the mail as its recipient saw it.
"""

import re
from dataclasses import replace

from ....model.document import Document, Finding
from ....model.failure import Fault
from ....model.function import Work
from ...formats.encodings import Decoder
from ...formats.faults import signature_removed
from ...formats.mail import mime_parts, msg, outlook, tnef
from ...formats.mail.alternatives import merged_alternatives
from ...formats.mail.message import Attachment, Message
from ...formats.media_types import OUTLOOK, TNEF, TNEF_SIGNATURE
from . import InspectParams
from .part import ContainerPart
from .printout import printout
from .signed import signed_content

_MIME_HEADER = re.compile(rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:")


def parts(container: Document, params: InspectParams, work: Work) -> list[ContainerPart | Finding]:
    name, path = container.name, work.path(container.file)
    decoder = Decoder(name, params.encoding)
    if container.media_type == OUTLOOK:
        message = outlook.message_of(msg.read(path, name), name, decoder)
    elif container.media_type == TNEF:
        message = outlook.message_of(tnef.read(path.read_bytes(), name), name, decoder)
    else:
        message = mime_parts.read(path.read_bytes(), name, decoder)
    message = _unwrapped(message, name, decoder, work.limits.archive_depth)
    return [*printout(name, message), *message.findings, *decoder.findings]


def _unwrapped(message: Message, name: str, decoder: Decoder, levels: int) -> Message:
    """Replaces each wrapper among the attachments with its content, down to that many levels."""
    attachments: list[Attachment] = []
    contents: list[Message] = []
    for attachment in message.attachments:
        inner = _wrapped_in(attachment, name, decoder) if levels else None
        # With a subject of its own it is another mail, which someone has attached to this one.
        if inner and inner.fields.get("Subject", "") in message.fields.get("Subject", ""):
            contents.append(_unwrapped(inner, name, decoder, levels - 1))
        else:
            attachments.append(attachment)
    return merged_alternatives([replace(message, attachments=attachments), *contents]) if contents else message


def _wrapped_in(attachment: Attachment, name: str, decoder: Decoder) -> Message | None:
    try:
        if attachment.content.startswith(TNEF_SIGNATURE):
            return outlook.message_of(tnef.read(attachment.content, name), name, decoder)
        if attachment.media_type == "multipart/signed":  # This is how Outlook stores a clear-signed mail.
            return mime_parts.read(attachment.content, name, decoder)
        if attachment.name.lower() == "smime.p7m" or (not attachment.name and "pkcs7-mime" in attachment.media_type):
            content = signed_content(attachment.content, name)
            if _MIME_HEADER.match(content[: 1 << 16]):
                message = mime_parts.read(content, name, decoder)
                return replace(message, findings=[signature_removed(name), *message.findings])
    except Fault:
        pass  # It stays an attachment. Unpacking that fails in the same way, and gives it a page with the reason.
    return None
