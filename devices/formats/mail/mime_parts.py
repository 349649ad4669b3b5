"""Reads an Internet mail: sorts its tree of MIME parts into bodies and attachments."""

import binascii
import re
import struct
from contextlib import suppress
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message as MimePart
from urllib.parse import unquote

from ....model.document import Finding
from ...functions.inspect.signed import encrypted
from ..encodings import Decoder
from ..faults import damaged, signature_removed
from .alternatives import merged_alternatives
from .message import Attachment, Body, Message, joined
from .mime import Mail, charset, children, content, media_type

_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Newsgroups", "Date", "Subject")
_HTML = ("text/html", "text/x-amp-html", "text/watch-html")
_REPORT = re.compile(
    r"text/rfc822-headers|message/(global-)?(delivery-status|disposition-notification|feedback-report|headers"
    r"|external-body)"
)
"""Parts that consist of header lines, all of which matter."""
_SIGNATURE = re.compile(r"application/(x-)?(pkcs7|pgp)-signature")
_NOTE_ON_MIME = re.compile(r"(?i)\bMIME\b|multi-?part|signed message")
_PGP_MESSAGE = b"-----BEGIN PGP MESSAGE-----"
_UUENCODED = re.compile(r"(?m)^begin [0-7]{3,4} (.+)\n((?:[ -`]*\n)++)end$")
_APPLE_SINGLE, _DATA_FORK = b"\0\x05\x16\0", 1


def read(data: bytes, name: str, decoder: Decoder) -> Message:
    try:
        mail = Mail(data, decoder)
        message = _read_part(mail, mail.root, name)
    except RecursionError:
        raise damaged(name, "mail", "its parts are nested hundreds deep") from None
    except TypeError:  # Python's answer to a parameter that is given both whole and in numbered pieces.
        raise damaged(name, "mail", "a header gives one parameter twice") from None
    message.fields = {label: value for label in _HEADERS if (value := mail.header(label))}
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in mail.root.defects):
        message.findings.append(
            Finding("mail-incomplete", f"'{name}' ends early, so that its last parts may be missing.")
        )
    return message


def _read_part(mail: Mail, part: MimePart, name: str) -> Message:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        return _read_leaf(mail, part, name)
    kind, parts = part.get_content_subtype(), children(part)
    if kind == "signed":
        signed = (_read_part(mail, child, name) for child in parts if not _SIGNATURE.fullmatch(media_type(child)))
        return joined([*signed, Message(findings=[signature_removed(name)])])
    if kind == "appledouble" and len(parts) == 2:
        return _read_part(mail, parts[1], name)  # The first part has the file's icon and its settings in the Finder.
    messages = [_read_part(mail, child, name) for child in parts]
    message = merged_alternatives(messages) if kind == "alternative" else joined(messages)
    return joined([_stray_text(mail, part.preamble), message, _stray_text(mail, part.epilogue)])


def _stray_text(mail: Mail, raw: str | None) -> Message:
    """Gateways and scripts put text before or after the parts. The usual note for programs without MIME is dropped."""
    if not raw or len(raw.split()) < 3 or (len(raw) < 1000 and _NOTE_ON_MIME.search(raw)):
        return Message()
    return _read_body(mail.decode(raw.encode("utf-8", "surrogateescape")), is_html=False)


def _read_leaf(mail: Mail, part: MimePart, name: str) -> Message:
    kind, file_name, data = media_type(part), mail.file_name(part), content(part)
    if data.lstrip().startswith(_PGP_MESSAGE):
        return Message(attachments=[Attachment(file_name or "encrypted.asc", data, fault=encrypted(name, "OpenPGP"))])
    if kind == "application/pgp-encrypted" and data.strip() == b"Version: 1":
        return Message()
    # Mailing lists and gateways move a signature out of its multipart/signed.
    if file_name.lower() == "smime.p7s" or (_SIGNATURE.fullmatch(kind) and file_name in ("", "signature.asc")):
        return Message(findings=[signature_removed(name)])
    if _is_body(mail, part):
        return _read_body(mail.text(part), is_html=kind in _HTML)
    addresses = [unquote("".join(part.get("Content-Location", "").split()))]
    addresses.append(f"cid:{unquote(part.get('Content-ID', '').strip().strip('<>'))}")
    data = _data_fork(data) if data.startswith(_APPLE_SINGLE) else data
    label = charset(data, part.get_content_charset())
    return Message(attachments=[Attachment(file_name, data, kind, label, addresses)])


def _is_body(mail: Mail, part: MimePart) -> bool:
    kind = media_type(part)
    if _REPORT.fullmatch(kind):
        return True
    # A multipart whose boundary is missing has no parts, and is shown as the text that it is.
    is_text = kind in ("text/plain", *_HTML) or part.get_content_maintype() == "multipart"
    return is_text and part.get_content_disposition() != "attachment" and not mail.file_name(part)


def _read_body(text: str, is_html: bool) -> Message:
    """Mail from before MIME, and from many a shell script today, has its files uuencoded in the text."""
    attachments: list[Attachment] = []

    def take_out(block: re.Match[str]) -> str:
        try:
            data = b"".join(binascii.a2b_uu(line) for line in block[2].splitlines() if line)
        except binascii.Error:
            return block[0]
        attachments.append(Attachment(block[1].strip(), data))
        return ""

    text = text if is_html else _UUENCODED.sub(take_out, text)
    return Message(bodies=[Body(text, is_html)] if text.strip() else [], attachments=attachments)


def _data_fork(data: bytes) -> bytes:
    """The file itself, out of the AppleSingle format in which old Macintosh programs send it."""
    with suppress(struct.error):
        (count,) = struct.unpack_from(">H", data, 24)
        for kind, start, size in struct.iter_unpack(">III", data[26 : 26 + 12 * count]):
            if kind == _DATA_FORK:
                return data[start : start + size]
    return data
